"""The papers' scores (the ash paper, eq. 12 to 17), and the uncertainty of a difference between two.

Forecast and truth have one shape, with a path's steps along the last axis. A pair with NaN on either side
is left out, and a score of no pairs is NaN.
"""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.special import stdtrit

from softgauge_models.arrays import Floats

Verdict = Literal["better", "worse", "unclear"]

TREND_STEPS = 3
MOST_BATCHES = 20
FEWEST_BATCHES = 4
NEGLIGIBLE = 0.5
"""A change of fewer percent gets no verdict, however steady: another seed can give as much."""


def mean(values: Floats) -> float:
    """Average the values that are known."""
    known = values[np.isfinite(values)]
    return float(known.mean()) if len(known) else math.nan


def error(forecast: Floats, truth: Floats) -> Floats:
    return forecast - truth


def absolute_error(forecast: Floats, truth: Floats) -> Floats:
    return np.abs(error(forecast, truth))


def rmse(forecast: Floats, truth: Floats) -> float:
    return math.sqrt(mean(error(forecast, truth) ** 2))


def mae(forecast: Floats, truth: Floats) -> float:
    return mean(absolute_error(forecast, truth))


def mape(forecast: Floats, truth: Floats) -> float:
    """Give the mean absolute error in percent of the truth. A truth of zero is left out."""
    return 100 * mean(absolute_error(forecast, truth) / np.abs(np.where(truth == 0, np.nan, truth)))


def _trend(path: Floats) -> Floats:
    return path[..., TREND_STEPS:] - path[..., :-TREND_STEPS]


def direction(forecast: Floats, truth: Floats) -> Floats:
    """Give 1 for each three-step change that goes the truth's way, and -1 for each that does not.

    The paper leaves a change of zero undefined. Here level is a direction, which matches only itself.
    """
    agreement: Floats = 1 - 2 * np.abs(np.sign(_trend(forecast)) - np.sign(_trend(truth))).clip(max=1)
    return agreement


def nsd(forecast: Floats, truth: Floats) -> int:
    """Count the three-step changes that go the truth's way: at most 13 in a path of 16."""
    return int((direction(forecast, truth) > 0).sum())


def vvrd(forecast: Floats, truth: Floats) -> Floats:
    """Give eq. 17 as printed: the angle from each three-step trend of the truth to the forecast's (rad).

    The angle has a sign of its own, so read agreement from `direction`. Both paths are normalised by the
    truth's range, or by the forecast's if the truth is flat.
    """
    true_range, forecast_range = (
        np.fmax.reduce(path, axis=-1, keepdims=True) - np.fmin.reduce(path, axis=-1, keepdims=True)
        for path in (truth, forecast)
    )
    run = TREND_STEPS * np.where(true_range > 0, true_range, forecast_range)
    angle: Floats = np.arctan2(_trend(forecast), run) - np.arctan2(_trend(truth), run)
    return direction(forecast, truth) * angle


@dataclass(frozen=True)
class Change:
    """How one MAE differs from another, in percent of the other, with a 95 % interval if data allows one."""

    percent: float
    lower: float = math.nan
    upper: float = math.nan
    verdict: Verdict = "unclear"

    def __str__(self) -> str:
        if math.isnan(self.percent):
            return "undefined"
        interval = "no interval" if math.isnan(self.lower) else f"{self.lower:+z.1f} to {self.upper:+z.1f}"
        return f"{self.percent:+z.1f} % ({interval})"


def change(forecast: Floats, other: Floats, truth: Floats, memory: int) -> Change:
    """Compare two forecasters' paths, shape (origins, steps), oldest origin first.

    Neighbouring origins share their truth, so they are far from independent. The interval is Student's, on
    the means of a few long batches of at least `memory` origins each, with the ratio linearised.
    """
    known = np.isfinite(forecast + other + truth)
    ours, theirs = (
        np.where(known, absolute_error(each, truth), np.nan)[known.any(axis=1)] for each in (forecast, other)
    )
    scale = mean(theirs) or math.nan
    ratio, count = mean(ours) / scale, min(MOST_BATCHES, len(ours) // memory)
    percent = 100 * (ratio - 1)
    if count < FEWEST_BATCHES:
        return Change(percent)
    means = [100 * mean(batch) / scale for batch in np.array_split(ours - ratio * theirs, count)]
    margin = float(stdtrit(count - 1, 0.975) * np.std(means, ddof=1) / math.sqrt(count))
    least = max(margin, NEGLIGIBLE)
    verdict: Verdict = "better" if percent < -least else "worse" if percent > least else "unclear"
    return Change(percent, percent - margin, percent + margin, verdict)
