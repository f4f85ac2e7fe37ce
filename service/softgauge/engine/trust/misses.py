"""Notice when the interval is plainly missing, as after an abrupt change, until it holds again."""

import numpy as np

from softgauge_models.arrays import Bools, Floats, kernel
from softgauge_models.ensemble import EnsembleForecast
from softgauge_models.state import State, copy_into

EXCESS, WORST, ALARM = 2.0, 4.0, 4.0
"""A CUSUM of each miss, in half-widths of its interval, less the first and up to the second. The last is its
limit, which one wild reading cannot reach. One reading in ten misses by design, and seldom by so much."""
HOLDS = 2
"""Readings in a row inside their interval that end the alarm."""

_SUM, _INSIDE, _ALARMED = range(3)


class Misses:
    """It judges the forecasts for a quarter of the horizon, since those for all of it are known too late."""

    def __init__(self, horizon: int) -> None:
        self._issued = np.full((-(-horizon // 4), 3), np.nan)
        self._alarm = np.zeros(3)

    def advance(self, truths: Floats, predicted: EnsembleForecast, vouched: Bools) -> Bools:
        """Take each row's measurement or NaN, and its forecast. Only those `vouched` for are judged."""
        step = len(self._issued) - 1
        new = np.column_stack([predicted.lower[:, step], predicted.value[:, step], predicted.upper[:, step]])
        new[~vouched] = np.nan
        issued, missing = np.concatenate([self._issued, new]), np.empty(len(truths), np.bool_)
        _advance(truths, issued, self._alarm, missing)
        self._issued = issued[len(truths) :]
        return missing

    def state(self) -> State:
        return {"issued": self._issued, "alarm": self._alarm}

    def restore(self, state: State) -> None:
        copy_into(self.state(), state)


@kernel
def _advance(truths: Floats, issued: Floats, alarm: Floats, missing: Bools) -> None:
    for row in range(len(truths)):
        lower, value, upper = issued[row, 0], issued[row, 1], issued[row, 2]
        miss = (truths[row] - value) / ((upper if truths[row] > value else lower) - value)
        if np.isfinite(miss):
            alarm[_SUM] = max(alarm[_SUM] + min(miss, WORST) - EXCESS, 0.0)
            alarm[_INSIDE] = alarm[_INSIDE] + 1 if miss <= 1 else 0
            if alarm[_INSIDE] >= HOLDS:
                alarm[_SUM] = alarm[_ALARMED] = 0.0
            elif alarm[_SUM] > ALARM:
                alarm[_ALARMED] = 1.0
        missing[row] = alarm[_ALARMED] > 0
