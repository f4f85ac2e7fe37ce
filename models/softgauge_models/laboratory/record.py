"""How well each of the newest results was foretold from those before it."""

import math
from collections import deque
from dataclasses import fields

import numpy as np

from softgauge_models.ensemble.scoreboard import LiveScores

WINDOW = 200
FEWEST = 10
"""Results before there is a skill."""
_MISS, _SCALED, _COVERED, _WITHOUT_INPUTS, _CHANGE = range(5)


class Record:
    def __init__(self) -> None:
        self._rows: deque[tuple[float, ...]] = deque(maxlen=WINDOW)
        self._table = np.empty((5, 0))
        self.reach = 4.0
        """The half-width of a 90 % interval, in units of the spread."""

    def __deepcopy__(self, _memo: object) -> "Record":
        other = Record()
        other._rows, other._table, other.reach = self._rows.copy(), self._table, self.reach
        return other

    def add(self, miss: float, spread: float, without_inputs: float, change: float) -> None:
        """Take the result less its estimate, less the estimate with no inputs, and less the last result."""
        scaled = abs(miss) / spread
        self._rows.append((miss, scaled, scaled <= self.reach, without_inputs, change))
        self._table = np.array(self._rows).T
        if (count := len(self._rows)) >= FEWEST:
            self.reach = max(float(np.sort(self._table[_SCALED])[math.ceil(0.9 * (count + 1)) - 1]), 1.0)

    def scores(self, tolerance: float | None) -> LiveScores:
        if not (count := len(self._rows)):
            return LiveScores(**{field.name: math.nan for field in fields(LiveScores)} | {"count": 0})
        errors = np.abs(self._table[_MISS])
        return LiveScores(
            error=float(errors.mean()),
            last_value_error=float(np.abs(self._table[_CHANGE]).mean()),
            skill=self._gain(_CHANGE)[0],
            coverage=float(self._table[_COVERED].mean()),
            direction=math.nan,
            within_tolerance=float((errors <= tolerance).mean()) if tolerance else math.nan,
            drift=float(self._table[_MISS, -20:].mean()),
            count=count,
        )

    @property
    def over_last_result(self) -> tuple[float, float]:
        """By what share the error is lower than the last result's, and the standard error of that."""
        return self._gain(_CHANGE)

    @property
    def from_inputs(self) -> tuple[float, float]:
        """The same, beside the estimate from past results alone."""
        return self._gain(_WITHOUT_INPUTS)

    def _gain(self, row: int) -> tuple[float, float]:
        other = np.abs(self._table[row])
        if len(other) < FEWEST or not other.any():
            return math.nan, math.nan
        saved = (other - np.abs(self._table[_MISS])) / other.mean()
        return float(saved.mean()), float(saved.std() / math.sqrt(len(saved)))
