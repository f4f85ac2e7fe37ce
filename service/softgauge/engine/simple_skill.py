"""The live forecast beside the simple forecasts, which `skill` over the last reading says nothing of."""

import numpy as np

from softgauge_models.arrays import Bools, Floats, kernel
from softgauge_models.simple_forecasts import COUNT, LEVELS, levels, new_state, simple_forecasts
from softgauge_models.state import State, copy_into

MEMORY = 720
"""Scored forecasts over which old errors fade."""
FEWEST = 30

_MIXES = simple_forecasts(np.eye(LEVELS))


class SimpleSkill:
    def __init__(self, steps: int) -> None:
        self._smoothers = new_state()
        self._waiting = np.full((steps, 1 + LEVELS), np.nan)
        """The forecast and the smoothers at the newest origins, oldest first."""
        self._errors = np.zeros(COUNT + 2)
        """Of each simple forecast, then of ours, and how many were scored."""

    def warm(self, readings: Floats) -> None:
        """Take in rows that nothing is forecast from."""
        levels(readings, self._smoothers)
        self._waiting[:] = np.nan

    def advance(self, readings: Floats, forecasts: Floats, truths: Bools) -> None:
        """Take the next rows: the target, the forecast at the full horizon or NaN, and which are truths."""
        said = np.concatenate(
            [self._waiting, np.column_stack([forecasts, levels(readings, self._smoothers)])]
        )
        _score(said, np.where(truths, readings, np.nan), _MIXES, self._errors)
        self._waiting[:] = said[len(readings) :]

    def skill(self) -> float:
        """Give 1 - error / the best simple forecast's error, or NaN."""
        best, ours, count = self._errors[:COUNT].min(), *self._errors[COUNT:]
        return float(1 - ours / best) if count >= FEWEST and best > 0 else np.nan

    def state(self) -> State:
        return {"smoothers": self._smoothers, "waiting": self._waiting, "errors": self._errors}

    def restore(self, state: State) -> None:
        if state:
            copy_into(self.state(), state)


@kernel
def _score(said: Floats, truths: Floats, mixes: Floats, errors: Floats) -> None:
    for row in range(len(truths)):
        if np.isfinite(truths[row] + said[row, 0] + said[row, 1]):
            errors[-1] += 1
            for k in range(len(errors) - 1):
                forecast = said[row, 0]
                if k < mixes.shape[1]:
                    forecast = 0.0
                    for level in range(len(mixes)):
                        forecast += mixes[level, k] * said[row, 1 + level]
                errors[k] += abs(forecast - truths[row]) - errors[k] / MEMORY
