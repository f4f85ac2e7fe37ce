"""Score the published forecast at its full horizon, over the newest origins whose truth has arrived."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from softgauge_models.arrays import Bools, Floats, Ints, kernel
from softgauge_models.ensemble.interval import Bounds
from softgauge_models.ensemble.ledger import Arrivals
from softgauge_models.state import State

WINDOW = 720
FEWEST = 30
"""Origins before there is a skill."""
LASTING = 240
"""Origins before the forecast can be called failing."""
FAILING = -0.05
"""The skill below which it is. Above this, half a day of origins cannot tell a loss from chance."""
ERROR, CHANGE, COVERED, TREND = range(4)


@dataclass(frozen=True)
class LiveScores:
    """NaN is unknown. Errors are in the target's unit, and shares run from 0 to 1."""

    error: float
    """The mean absolute error."""
    last_value_error: float
    skill: float
    """1 - error / last_value_error."""
    coverage: float
    """The share of readings inside their interval."""
    direction: float
    """The share of trends other than steady that came true."""
    within_tolerance: float
    drift: float
    """The mean of reading less forecast: what the forecast is lately missing in one direction."""
    count: float
    """How many origins these scores are over."""
    skill_over_simple: float = np.nan
    """As `skill`, but over the best of the `simple_forecasts`. The sensor fills it in."""


class Scoreboard:
    def __init__(self, horizon: int, tolerance: float | None) -> None:
        self._tolerance = tolerance
        self.waiting = np.full((horizon, 4), np.nan)
        self.record = np.zeros((4, WINDOW))
        self.count = np.zeros(1, np.int64)
        self.skill = np.full(1, np.nan)

    def advance(
        self, value: Floats, bounds: Bounds, trend: NDArray[np.int8], arrivals: Arrivals
    ) -> tuple[Floats, Bools]:
        """Give the skill at each row, and whether the forecast is failing there."""
        skill, failing = np.empty(len(value)), np.empty(len(value), np.bool_)
        _advance(
            value, bounds.lower, bounds.upper, trend, arrivals.clock, arrivals.readings, arrivals.measured,
            self.waiting, self.record, self.count, self.skill, skill, failing,
        )  # fmt: skip
        return skill, failing

    def state(self) -> State:
        return {"waiting": self.waiting, "record": self.record, "count": self.count, "skill": self.skill}

    def scores(self) -> LiveScores:
        errors, changes, covered, trends = self.record[:, : self.count[0]]
        sizes = np.abs(errors)
        return LiveScores(
            error=_mean(sizes),
            last_value_error=_mean(np.abs(changes)),
            skill=float(self.skill[0]),
            coverage=_mean(covered),
            direction=_mean((trends * changes > 0)[trends != 0]),
            within_tolerance=np.nan if self._tolerance is None else _mean(sizes <= self._tolerance),
            drift=_mean(errors),
            count=float(len(errors)),
        )


def _mean(values: Floats | Bools) -> float:
    return float(values.sum() / len(values)) if len(values) else np.nan


@kernel
def _advance(
    value: Floats, lower: Floats, upper: Floats, trend: NDArray[np.int8], clock: int, readings: Floats,
    measured: Bools, waiting: Floats, record: Floats, count: Ints, latest: Floats, skill: Floats,
    failing: Bools,
) -> None:  # fmt: skip
    horizon = len(waiting)
    for i in range(len(value)):
        predicted, reading = waiting[(clock + i) % horizon], readings[horizon + i]
        if measured[horizon + i] and np.isfinite(reading) and np.isfinite(readings[i]):
            place = count[0] % WINDOW
            count[0] += 1
            record[ERROR, place], record[CHANGE, place] = reading - predicted[0], reading - readings[i]
            record[COVERED, place], record[TREND, place] = (
                predicted[1] <= reading <= predicted[2],
                predicted[3],
            )
            ours = theirs = 0.0
            for k in range(WINDOW):
                ours += abs(record[ERROR, k])
                theirs += abs(record[CHANGE, k])
            latest[0] = 1 - ours / theirs if count[0] >= FEWEST and theirs > 0 else np.nan
        predicted[0], predicted[1], predicted[2], predicted[3] = (
            value[i, -1],
            lower[i, -1],
            upper[i, -1],
            trend[i],
        )
        skill[i], failing[i] = latest[0], count[0] >= LASTING and latest[0] < FAILING
