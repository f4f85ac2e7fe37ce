"""Which windows a network may learn from, and the examples that are made of them."""

from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from softgauge_models.arrays import Bools, Floats, Ints
from softgauge_models.history import History
from softgauge_models.networks import modes
from softgauge_models.networks.features import Features, cut_windows, extract
from softgauge_models.networks.settings import METER_OUT, Design

VALIDATION_EVERY = 7
"""One block of rows in this many is for validation. Seven does not divide a day, so they move round it."""
FAULT_SHARE = 0.06
"""The share of training windows that is given each kind of fault."""
CHUNK = 512
"""The most windows that are worked on at once, which bounds memory."""


@dataclass(frozen=True)
class Samples:
    steps: Tensor
    """Shape (examples, steps, channels)."""
    truth: Tensor
    """Shape (examples, parts, horizon): the change from the level, in target scales. NaN where unknown."""
    faulty: Tensor | None = None
    """Which of them were given a fault."""

    def __len__(self) -> int:
        return len(self.steps)

    def __getitem__(self, chosen: slice | Tensor) -> "Samples":
        return Samples(self.steps[chosen], self.truth[chosen])

    @property
    def intact(self) -> "Samples":
        return self if self.faulty is None else self[~self.faulty]

    def to(self, device: str) -> "Samples":
        return Samples(self.steps.to(device), self.truth.to(device))


def in_validation_set(stamps: Ints, horizon: int) -> Bools:
    """Mark the rows that are never trained on, as origin or truth. The stamp alone decides."""
    block = min(max(2 * horizon, 40), 180)
    marked: Bools = stamps // block % VALIDATION_EVERY == 0
    return marked


def origins_within(history: History, horizon: int) -> Ints:
    """Give the usable rows that have a truth within the horizon."""
    rows, truths = np.flatnonzero(history.usable), np.flatnonzero(history.truths)
    following = np.append(truths, len(history) + horizon + 1)[truths.searchsorted(rows, side="right")]
    origins: Ints = rows[following - rows <= horizon]
    return origins


def spread(origins: Ints, most: int) -> Ints:
    """Thin the origins evenly."""
    return origins[np.linspace(0, len(origins) - 1, min(most, len(origins))).astype(np.int64)]


def mostly_recent(origins: Ints, places: Floats, fade: float) -> Ints:
    """Pick an origin for each place from 0 to 1. Those `fade` back lie half as densely as the newest."""
    ages = fade * ((1 + len(origins) / fade) ** places - 1)
    return np.unique(origins[::-1].take(ages.astype(np.int64), mode="clip"))


def measure_scales(rows: Floats, allowed: Bools, horizon: int) -> Floats:
    """Give each signal's usual change over the horizon, or infinity if it never changes."""
    running = rows[allowed]
    lag = min(horizon, len(running) // 2)
    scales = np.full(rows.shape[1], np.inf)
    for signal, values in enumerate(running.T):
        changes = np.abs(values[lag:] - values[:-lag])
        moves = changes[changes > 1e-12 * np.abs(values[lag:])]
        if len(moves):
            # Wild readings count as large moves. A setpoint that seldom moves is scaled by its moves.
            large = np.quantile(moves, 0.95)
            scales[signal] = max(np.nanmean(np.minimum(changes, large)), large / 4)
    return scales


def measure_levels(rows: Floats, allowed: Bools) -> Floats:
    """Give each signal's median and its mean distance from that, or infinity if it never changes."""
    levels = np.array([[0.0], [np.inf]]).repeat(rows.shape[1], axis=1)
    for signal, values in enumerate(rows[allowed].T):
        if len(values := values[np.isfinite(values)]):
            distances = np.abs(values - (median := np.median(values)))
            if len(away := distances[distances > 1e-12 * abs(median)]):
                far = np.quantile(away, 0.95)
                levels[:, signal] = median, max(np.minimum(distances, far).mean(), far / 4)
    return levels


def add_faults(windows: Floats, random: np.random.Generator) -> Bools:
    """Blank and mark some windows as a plant does: a fresh start, the meter out, an input out or dead."""
    count, signals, length = windows.shape
    age = np.arange(length)[::-1]
    start, meter, dropout, dead = (np.flatnonzero(random.random(count) < FAULT_SHARE) for _ in range(4))
    for each, rows in zip(start, length ** random.random(len(start)), strict=True):
        windows[each, : random.choice([1, signals]), age >= rows] = np.nan
    for each in np.setdiff1d(meter, start):
        windows[each, 0, age < random.integers(1, METER_OUT + 1)] = np.nan
    if signals > 1:
        for each in dropout:
            windows[each, random.integers(1, signals), age < length ** random.random()] = np.nan
        windows[dead, random.integers(1, signals, len(dead))] = np.nan
    return np.isin(np.arange(count), np.concatenate([start, meter, dropout, dead]))


@dataclass(frozen=True)
class Framing:
    """How one network sees a history."""

    design: Design
    horizon: int
    scales: Floats
    levels: Floats | None = None
    """From `measure_levels`, if the design reads them."""

    @classmethod
    def of(cls, design: Design, horizon: int, history: History) -> "Framing":
        rows, allowed = history.rows, history.usable
        levels = measure_levels(rows, allowed) if design.context else None
        return cls(design, horizon, measure_scales(rows, allowed, horizon), levels)

    def with_new_inputs(self, history: History) -> "Framing":
        """Start to read any input that was flat or absent in training, and has since moved."""
        if not (unread := np.isinf(self.scales)).any():
            return self
        fresh = Framing.of(self.design, self.horizon, history)
        levels = (
            None
            if self.levels is None or fresh.levels is None
            else np.where(unread, fresh.levels, self.levels)
        )
        return replace(self, scales=np.where(unread, fresh.scales, self.scales), levels=levels)

    def features(self, windows: Floats, cycles: Floats) -> Features:
        return extract(
            windows, self.design, self.scales, None if self.levels is None else (self.levels, cycles)
        )

    def examples(
        self, history: History, origins: Ints, teaching: np.random.Generator | None = None
    ) -> Samples:
        """Give an example for each origin, in order.

        Examples for `teaching` get faults, drawn from that generator, and a truth for each part of the
        forecast. Others are as the network is served, with the reading as their one truth.
        """
        target = np.where(history.truths, history.rows[:, 0], np.nan)[:, None]
        steps, truth, faulty = [], [], []
        for chunk in np.split(origins, range(CHUNK, len(origins), CHUNK)):
            windows = cut_windows(history.rows, chunk, self.design.lookback)
            faulty.append(add_faults(windows, teaching) if teaching else np.zeros(len(chunk), np.bool_))
            features = self.features(windows, history.cycles[chunk])
            later = cut_windows(target, chunk + self.horizon, self.horizon)
            if teaching and self.design.lstm_per_mode:
                later = self._later_modes(windows[:, 0], later[:, 0])
            later[:, -1] -= features.level[:, None]
            steps.append(features.steps)
            truth.append((later / self.scales[0]).astype(np.float32))
        return Samples(*(torch.from_numpy(np.concatenate(each)) for each in (steps, truth, faulty)))

    def _later_modes(self, past: Floats, later: Floats) -> Floats:
        """Give each mode's own truth, by decomposing the window together with what followed it."""
        whole = np.concatenate([past, later], axis=1)
        return modes.split(whole, self.design, self.scales[0])[..., -self.horizon :]
