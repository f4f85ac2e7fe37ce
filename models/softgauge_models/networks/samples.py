"""Which windows a network may learn from, and the examples that are made of them."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from softgauge_models.arrays import Bools, Floats, Ints
from softgauge_models.history import History
from softgauge_models.networks import modes
from softgauge_models.networks.features import cut_windows, extract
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

    def __len__(self) -> int:
        return len(self.steps)

    def __getitem__(self, chosen: slice | Tensor) -> "Samples":
        return Samples(self.steps[chosen], self.truth[chosen])

    def to(self, device: str) -> "Samples":
        return Samples(self.steps.to(device), self.truth.to(device))


def usable(history: History) -> Bools:
    """Mark the rows that can be an origin or a truth."""
    return history.learnable & np.isfinite(history.rows[:, 0])


def in_validation_set(stamps: Ints, horizon: int) -> Bools:
    """Mark the rows that are never trained on, as origin or truth. The stamp alone decides."""
    block = min(max(2 * horizon, 40), 180)
    marked: Bools = stamps // block % VALIDATION_EVERY == 0
    return marked


def origins_within(allowed: Bools, horizon: int) -> Ints:
    """Give the allowed rows that have another within the horizon, to be their truth."""
    rows = np.flatnonzero(allowed)
    return rows[:-1][np.diff(rows) <= horizon]


def spread(origins: Ints, most: int) -> Ints:
    """Thin the origins evenly."""
    return origins[np.linspace(0, len(origins) - 1, min(most, len(origins))).astype(np.int64)]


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


def add_faults(windows: Floats, random: np.random.Generator) -> None:
    """Blank parts of some windows as a plant does: a fresh start, the meter out, an input out or dead."""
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


@dataclass(frozen=True)
class Framing:
    """How one network sees a history."""

    design: Design
    horizon: int
    scales: Floats

    def examples(
        self, rows: Floats, origins: Ints, truths: Bools, teaching: np.random.Generator | None = None
    ) -> Samples:
        """Give an example for each origin, in order, with truth only from the rows that `truths` marks.

        Examples for `teaching` get faults, drawn from that generator, and a truth for each part of the
        forecast. Others are as the network is served, with the reading as their one truth.
        """
        target = np.where(truths, rows[:, 0], np.nan)[:, None]
        steps, truth = [], []
        for chunk in np.split(origins, range(CHUNK, len(origins), CHUNK)):
            windows = cut_windows(rows, chunk, self.design.lookback)
            if teaching:
                add_faults(windows, teaching)
            features = extract(windows, self.design, self.scales)
            later = cut_windows(target, chunk + self.horizon, self.horizon)
            if teaching and self.design.lstm_per_mode:
                later = self._later_modes(windows[:, 0], later[:, 0])
            later[:, -1] -= features.level[:, None]
            steps.append(features.steps)
            truth.append((later / self.scales[0]).astype(np.float32))
        return Samples(torch.from_numpy(np.concatenate(steps)), torch.from_numpy(np.concatenate(truth)))

    def _later_modes(self, past: Floats, later: Floats) -> Floats:
        """Give each mode's own truth, by decomposing the window together with what followed it."""
        whole = np.concatenate([past, later], axis=1)
        return modes.split(whole, self.design, self.scales[0])[..., -self.horizon :]
