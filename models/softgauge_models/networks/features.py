"""From windows of rows to the short sequences that a network reads.

A *window* holds the rows up to one origin, shape (signals, lookback). A *step* is the mean of a run of its
rows, after each signal's moving average. The newest steps are single rows and older ones grow wider, so a
few of them reach far back. Every signal is taken relative to its own recent level.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray

from softgauge_models.arrays import Floats, Ints
from softgauge_models.networks import modes
from softgauge_models.networks.settings import Design

Singles = NDArray[np.float32]

LEVEL_MEMORY = 0.8
"""A signal's level is its exponential mean, in which each row weighs this much of the next."""
LIMIT = 8.0
"""Features are cut off this many scales from the level, so that no reading can fling a forecast far."""
ABSURD = 50.0
"""An input this many scales from its window's median is taken as missing: it would swamp the level."""


@dataclass(frozen=True)
class Features:
    steps: Singles
    """Shape (origins, steps, channels), oldest step first. The channels are the target or its kept modes,
    each input, and then the share of each signal's rows that is missing."""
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


def channels(design: Design, signals: int) -> int:
    return len(modes.kept(design)) + 2 * signals - 1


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


def extract(windows: Floats, design: Design, scales: Floats) -> Features:
    """Give the features of each window. `scales` has each signal's usual change; infinity mutes one."""
    weights = row_weights(design, len(scales))
    means, share = _means(_credible(windows, scales), weights)
    level, target = means[0, :, -1], means[:1].copy()
    if design.decomposes:
        target, _ = _means(modes.split(windows[:, 0], design, scales[0]), weights[0])
    target[-1] -= level[:, None]
    inputs = (means[1:] - means[1:, :, -1:]) / scales[1:, None, None]
    missing = (1 - share) * np.isfinite(scales)[:, None, None]
    stacked = np.concatenate([target / scales[0], inputs, missing])[..., :-1].transpose(1, 2, 0)
    steps = np.where(np.isnan(stacked), 0.0, stacked).clip(-LIMIT, LIMIT)
    return Features(np.ascontiguousarray(steps, dtype=np.float32), level)
