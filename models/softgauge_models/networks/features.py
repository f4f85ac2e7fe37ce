"""From windows of rows to the short sequences that a network reads.

A *window* holds the rows up to one origin, shape (signals, lookback). A *step* is the mean of a run of its
rows, after each signal's moving average. The newest steps are single rows and older ones grow wider, so a
few of them reach far back. Every signal is taken relative to its own recent level.

A design with `context` also reads where each signal stands, and the target's cycles. These belong to no
step, and are packed into further channels, so that an example stays one array.
"""

from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from softgauge_models.arrays import Floats, Ints
from softgauge_models.members.cycles import ECHOES, SIZE
from softgauge_models.networks import modes
from softgauge_models.networks.settings import Design

Singles = NDArray[np.float32]

LEVEL_MEMORY = 0.8
"""A signal's level is its exponential mean, in which each row weighs this much of the next."""
LIMIT = 8.0
"""Features are cut off this many scales from the level, so that no reading can fling a forecast far."""
ABSURD = 50.0
"""An input this many scales from its window's median is taken as missing: it would swamp the level."""
FURTHEST_LEVEL = 3.0
"""In mean distances from a signal's usual level."""


@dataclass(frozen=True)
class Layout:
    """Where each feature lies among the channels.

    First come those that the LSTM reads: the target or its kept modes, each input, and the share of each
    signal's rows that is missing. With context, the target's own steps and the changes between them follow,
    and then the packed levels and cycles.
    """

    design: Design
    signals: int

    @cached_property
    def sequence(self) -> int:
        """Count the channels that the LSTM reads."""
        return len(modes.kept(self.design)) + 2 * self.signals - 1

    @property
    def context_size(self) -> int:
        return (self.signals + SIZE) * self.design.context

    @cached_property
    def groups(self) -> Ints:
        """Number the features of `flat` by the signal that they describe."""
        context = np.repeat([1, 2, 3], [self.signals, ECHOES, SIZE - ECHOES])
        return np.append(np.tile(np.arange(self.signals + 1), self.design.window), self.signals + context)

    def context(self, steps: Tensor) -> Tensor:
        return steps[..., self.sequence + 2 :].flatten(1)[:, : self.context_size]

    def flat(self, steps: Tensor) -> Tensor:
        """Give what a solved shortcut reads. Its target keeps every mode, since IMF1 may be no noise."""
        masks = self.sequence - self.signals
        own, inputs = (
            steps[..., self.sequence : self.sequence + 2],
            steps[..., masks + 1 - self.signals : masks],
        )
        return torch.cat([torch.cat([own, inputs], dim=2).flatten(1), self.context(steps)], dim=1)


@dataclass(frozen=True)
class Features:
    steps: Singles
    """Shape (origins, steps, channels), oldest step first, as `Layout` has them."""
    level: Floats
    """What the forecast change is added to, in the target's unit. NaN where no target was seen."""


def cut_windows(rows: Floats, origins: Ints, length: int) -> Floats:
    """Give the `length` rows that end at each origin, shape (origins, signals, length)."""
    index = origins[:, None] + np.arange(1 - length, 1)
    windows = rows.take(index, axis=0, mode="clip")
    windows[(index < 0) | (index >= len(rows))] = np.nan
    return np.ascontiguousarray(windows.transpose(0, 2, 1), dtype=np.float64)


def step_widths(window: int, reach: int) -> Ints:
    """Give the rows in each step, newest first: one each, and the rest of `reach` mostly to the oldest.

    >>> step_widths(6, 30).tolist()
    [1, 2, 3, 5, 8, 11]
    """
    edges = np.rint(max(reach - window, 0) * np.linspace(0, 1, window + 1) ** 3).astype(np.int64)
    return 1 + np.diff(edges)


@cache
def row_weights(design: Design, signals: int) -> Floats:
    """Give each row's weight in each step, and last in the level: shape (signals, lookback, steps + 1)."""
    weights = np.zeros((signals, design.lookback, design.window + 1))
    for signal in range(signals):
        length = design.filters[min(signal, len(design.filters) - 1)]
        age = 0
        for step, width in enumerate(step_widths(design.window, design.reach)):
            spread = np.convolve(np.ones(width) / width, np.ones(length) / length)
            weights[signal, age : age + len(spread), design.window - 1 - step] = spread
            age += width
    weights[:, :, -1] = LEVEL_MEMORY ** np.arange(design.lookback)
    return weights[:, ::-1].copy()


def _credible(windows: Floats, scales: Floats) -> Floats:
    """Blank the inputs' absurd readings, such as an error code in a tag that has no range."""
    ordered = np.sort(windows[..., ::-4])  # NaN sorts last
    median = np.take_along_axis(ordered, np.isfinite(ordered).sum(axis=2, keepdims=True) // 2, axis=2)
    absurd = np.abs(windows - median) > ABSURD * scales[:, None]
    absurd[:, 0] = False
    return np.where(absurd, np.nan, windows)


def _means(series: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Give each step's mean over the rows that are there, and their share: (series, origins, steps + 1)."""
    series = series.transpose(1, 0, 2)
    seen = np.isfinite(series)
    share = seen.astype(np.float64) @ weights
    with np.errstate(invalid="ignore"):
        return np.where(seen, series, 0.0) @ weights / share, share


def extract(
    windows: Floats, design: Design, scales: Floats, context: tuple[Floats, Floats] | None = None
) -> Features:
    """Give the features of each window. `scales` has each signal's usual change; infinity mutes one.

    `context` is the signals' usual levels with their mean distances from them, and the windows' cycles.
    """
    weights = row_weights(design, len(scales))
    means, share = _means(_credible(windows, scales), weights)
    level, target = means[0, :, -1], means[:1].copy()
    if design.decomposes:
        target, _ = _means(modes.split(windows[:, 0], design, scales[0]), weights[0])
    target[-1] -= level[:, None]
    moves = (means - means[..., -1:]) / scales[:, None, None]
    missing = (1 - share) * np.isfinite(scales)[:, None, None]
    stacked = np.concatenate([target / scales[0], moves[1:], missing])[..., :-1].transpose(1, 2, 0)
    if context:
        (usual, distance), cycles = context
        levels = ((means[..., -1].T - usual) / distance).clip(-FURTHEST_LEVEL, FURTHEST_LEVEL)
        packed = np.zeros((len(windows), -(-(len(scales) + SIZE) // design.window) * design.window))
        packed[:, : len(scales) + SIZE] = np.c_[
            levels, cycles[:, :ECHOES] / (2 * scales[0]), cycles[:, ECHOES:]
        ]
        own = _held(moves[0, :, :-1])
        parts = [own, np.diff(own, prepend=own[:, :1]), packed]
        stacked = np.concatenate(
            [stacked, *(each.reshape(len(own), design.window, -1) for each in parts)], axis=2
        )
    steps = np.where(np.isnan(stacked), 0.0, stacked).clip(-LIMIT, LIMIT)
    return Features(np.ascontiguousarray(steps, dtype=np.float32), level)


def _held(steps: Floats) -> Floats:
    """Let an empty step repeat the one before it, so that a gap is not read as a move."""
    newest = np.maximum.accumulate(np.isfinite(steps) * np.arange(steps.shape[1]), axis=1)
    return np.take_along_axis(steps, newest, axis=1)
