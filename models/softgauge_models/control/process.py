"""What the identified responses say about the rows ahead.

A *table* has the target in column 0, and `lookback - 1` rows before the first of the `count` that are asked
about. *Paths* are forecasts made with the control input held, shape (count, horizon).
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from softgauge_models.arrays import Bools, Floats
from softgauge_models.control.response import Response

_RECOVERY = 10
"""Rows that a forecast takes to follow a step in its target."""
_MISSING = 5


@dataclass(frozen=True)
class InputFilter:
    """An input's column, the range that it works in, and the largest change in a row that is believed."""

    column: int
    low: float
    high: float
    jump: float

    def values(self, table: Floats) -> Floats:
        """Give the column, less what a linear response must not be applied to.

        That is a jump, until the next row bears it out; a value far outside the range; and any value outside
        it while there is no target, such as a stopped pump's 0.
        """
        values = table[:, self.column]
        outside = np.maximum(self.low - values, values - self.high)
        doubted = outside > np.where(np.isnan(table[:, 0]), 0.0, (self.high - self.low) / 2)
        doubted[1:] |= np.abs(values[1:] - values[:-1]) > self.jump
        return np.where(doubted, np.nan, values)


@dataclass(frozen=True)
class InputModel:
    """An input that acts on the target. It has no effect while it rests at `neutral`."""

    gauge: InputFilter
    response: Response
    neutral: float

    @property
    def lookback(self) -> int:
        return self.response.lookback + 1

    def values(self, table: Floats, count: int) -> Floats:
        return self.gauge.values(table[-count - 1 :])[1:]

    def effect(self, table: Floats, count: int, steps: int) -> Floats:
        values = self.values(table, self.response.lookback - 1 + count)
        return self.response.effect(values, count, steps, self.neutral)


@dataclass(frozen=True)
class Process:
    control: InputModel
    others: tuple[InputModel, ...]

    @cached_property
    def lookback(self) -> int:
        return max(cause.lookback for cause in (self.control, *self.others))

    @cached_property
    def aim(self) -> int:
        """The step at which advice means the target to be at its setpoint.

        That is one lag after the dead time, or half of a long one: waiting for a slow response to settle
        would leave each disturbance standing for hours.
        """
        dead_time, lag = self.control.response.dead_time, self.control.response.lag
        return dead_time + 1 + math.ceil(min(lag, max(lag / 2, dead_time)))

    @cached_property
    def step_gain(self) -> float:
        """What one unit of the input has done to the target by the step `aim`."""
        return float(self.control.response.step(self.aim)[-1])

    def input_missing(self, table: Floats, count: int) -> Bools:
        """Mark rows at which the input has been missing for moves of it to have gone unseen."""
        reach = self.control.response.dead_time + _MISSING + _RECOVERY
        missing = np.isnan(self.control.values(table, reach - 1 + count))
        return np.asarray(np.convolve(missing, np.ones(reach), "valid") > _MISSING)

    def extend(self, table: Floats, paths: Floats, steps: int) -> Floats:
        """Carry paths on to `steps`, with what the inputs have set going and has not yet arrived."""
        count, horizon = paths.shape
        if steps <= horizon:
            return paths[:, :steps]
        known = self.control.effect(table, count, steps)
        for cause in self.others:
            known += cause.effect(table, count, steps)
        return np.hstack([paths, paths[:, -1:] + known[:, horizon + 1 :] - known[:, horizon, None]])

    def what_if(self, table: Floats, path: Floats, held: float, plan: Floats) -> Floats:
        """Give the path when the input leaves `held` for `plan`, until its last value has had its effect."""
        response = self.control.response
        steps = max(len(path), len(plan) + response.settling)
        moves = np.convolve(np.diff(plan, prepend=held), response.step(steps))[:steps]
        return np.asarray(self.extend(table, path[None], steps)[0] + moves)
