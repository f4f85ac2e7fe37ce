"""The papers' scores (the ash paper, eq. 12 to 17), and the uncertainty of a difference between two.

Forecast and truth have one shape, with a path's steps along the last axis. A pair with NaN on either side
is left out, and a score of no pairs is NaN.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from softgauge_models.arrays import Floats

TREND_STEPS = 3
MOST_BATCHES = 20
FEWEST_BATCHES = 4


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
class Difference:
    """A mean difference and its 95 % interval, whose ends are NaN where there is too little data for one."""

    value: float
    lower: float
    upper: float


def difference(losses: Floats, reference: Floats, memory: int) -> Difference:
    """Compare two forecasters' losses, shape (origins, steps), oldest origin first. Negative is better.

    Neighbouring origins share their truth, so they are far from independent. The interval is Student's, on
    the means of a few long batches of at least `memory` origins each.
    """
    gaps = losses - reference
    gaps = gaps[np.isfinite(gaps).any(axis=1)]
    value, count = mean(gaps), min(MOST_BATCHES, len(gaps) // memory)
    if count < FEWEST_BATCHES:
        return Difference(value, math.nan, math.nan)
    means = [mean(batch) for batch in np.array_split(gaps, count)]
    margin = float(stdtrit(count - 1, 0.975) * np.std(means, ddof=1) / math.sqrt(count))
    return Difference(value, value - margin, value + margin)
