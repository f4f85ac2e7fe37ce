"""A small simulated plant whose right answer is known, for the tests of members."""

import numpy as np
from scipy.signal import lfilter

from softgauge_models.history import History

DEAD_TIME = 16
NOISE = 0.08


def lagged_plant(length, seed=0, gain=1.0):
    """Give a target that follows one input after a dead time, under drift and noise, and an idle input.

    The first input is trimmed about every 25 rows. `gain` may have a value for each row.
    """
    moves, sizes, drift, noise, idle = np.random.default_rng(seed).spawn(5)
    trims = np.where(moves.random(length + DEAD_TIME) < 0.04, sizes.normal(0, 0.2, length + DEAD_TIME), 0)
    lever = lfilter([1], [1, -0.99], trims)
    target = 10 + gain * lever[:length] + lfilter([1], [1, -0.995], drift.normal(0, 0.012, length))
    rows = np.c_[target + noise.normal(0, NOISE, length), lever[DEAD_TIME:], idle.normal(size=length)]
    return history_of(rows, 29_000_000 + 37 * seed)


def history_of(rows, first_stamp=29_000_000):
    return History(rows, np.isfinite(rows[:, 0]), first_stamp + np.arange(len(rows)))


def mean_error(member, history, count=1000):
    """Give the mean absolute error of the last `count` forecasts that have a truth, at the full horizon."""
    horizon = member.horizon
    paths = member.forecast(history.rows[:-horizon], count)
    return np.abs(paths[:, -1] - history.rows[-count:, 0]).mean()
