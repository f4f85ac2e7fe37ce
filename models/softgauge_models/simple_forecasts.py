"""What anyone could forecast from the target alone, with no model: the yardstick that a sensor must beat.

Beating the last reading proves little, since on a noisy or wandering signal any smoother does. A *simple
forecast* is the last reading or a smoother of it, drawn some way back toward the long-run level.
"""

import numpy as np

from softgauge_models.arrays import Floats, kernel

MEAN_RATES = np.array([1.0, 0.6, 0.35, 0.2, 0.1, 0.05, 0.02, 0.005])
"""Of the exponential means. The first is the last reading."""
MEDIAN_RATES = np.array([0.3, 0.1, 0.03, 0.01, 0.0005])
"""Of the running medians, which suit spikes and skewed noise. The last is the long-run level."""
PULLS = np.array([0.0, 0.15, 0.3, 0.5, 0.7, 0.85])
"""Shares of the way from a smoother to the long-run level."""
LEVELS = len(MEAN_RATES) + len(MEDIAN_RATES)
COUNT = (LEVELS - 1) * len(PULLS) + 1
"""How many simple forecasts there are. The last reading comes first, and the long-run level last."""
_STATE = LEVELS + len(MEDIAN_RATES) + 1


def new_state() -> Floats:
    return np.zeros(_STATE)


def levels(readings: Floats, state: Floats | None = None) -> Floats:
    """Give the smoothers after each reading, (readings, LEVELS). NaN is no reading. `state` is carried on."""
    out = np.empty((len(readings), LEVELS))
    state = new_state() if state is None else state
    _follow(np.ascontiguousarray(readings, np.float64), MEAN_RATES, MEDIAN_RATES, state, out)
    return out


def simple_forecasts(levels: Floats) -> Floats:
    """Give every simple forecast from each row of `levels`, (rows, COUNT). Each holds at any horizon."""
    smoothers, long_run = levels[:, :-1, None], levels[:, -1:]
    pulled = smoothers + PULLS * (long_run[:, None] - smoothers)
    return np.concatenate([pulled.reshape(len(levels), COUNT - 1), long_run], axis=1)


def best_simple(levels: Floats, truth: Floats) -> Floats:
    """Give the one simple forecast that comes nearest to `truth`, where that is known.

    It is picked with hindsight, which can only flatter the yardstick and never a sensor.
    """
    known = np.flatnonzero(np.isfinite(truth + levels[:, 0]))
    errors = np.zeros(COUNT)
    for start in range(0, len(known), 8192):
        rows = known[start : start + 8192]
        errors += np.abs(simple_forecasts(levels[rows]) - truth[rows, None]).sum(axis=0)
    best: Floats = levels @ simple_forecasts(np.eye(LEVELS))[:, errors.argmin()]
    return best


@kernel
def _follow(readings: Floats, mean_rates: Floats, median_rates: Floats, state: Floats, out: Floats) -> None:
    """`state` holds the levels, each median's mean distance from the readings, and their count."""
    means, count = len(mean_rates), out.shape[1]
    for row in range(len(readings)):
        if np.isfinite(readings[row]):
            state[-1] += 1
            for k in range(count):
                miss = readings[row] - state[k]
                rate = max(mean_rates[k] if k < means else median_rates[k - means], 1 / state[-1])
                if k >= means and state[-1] > 1:
                    spread = count + k - means
                    state[spread] += max(0.02, 1 / (state[-1] - 1)) * (abs(miss) - state[spread])
                    miss = np.sign(miss) * state[spread]
                state[k] += rate * miss
        for k in range(count):
            out[row, k] = state[k] if state[-1] else np.nan
