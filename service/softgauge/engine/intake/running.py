"""Whether the plant runs, and whether it has settled."""

from dataclasses import dataclass

import numpy as np

from softgauge.config.sensor import Condition, SensorSettings
from softgauge_models.arrays import Bools, Floats, Ints, kernel

BRIDGE, SETTLE, CARRY_ON = 3, 15, 15

RUNNING, UNKNOWN, PAUSED, STOPPED, LOST = range(5)
"""The plant's states. *Paused* is a stop short enough to bridge. *Unknown* is a fault in a condition's tag
while the plant ran, and becomes *lost* when that outlasts `carry_on`."""

_SINCE_STOP = 2**40
"""Added to the count of rows without a target, while there has been none since a stop."""


@dataclass(frozen=True)
class Phases:
    state: Ints
    culprit: Ints
    """The column of the condition that fails, where the state is not `RUNNING`."""
    running_for: Ints
    """Rows since the last stop that was too long to bridge."""


class Running:
    def __init__(self, settings: SensorSettings, columns: tuple[str, ...]) -> None:
        self.carry_on = settings.rows(settings.carry_on, CARRY_ON)
        self._bridge = settings.rows(settings.bridge, BRIDGE)
        self.settle = settings.rows(settings.settle, SETTLE)
        rules = [(columns.index(c.tag), *_limits(c), settings.rows(c.delay)) for c in settings.running]
        self._rules = np.array(rules, dtype=np.float64).reshape(-1, 5)
        self._held = np.zeros(len(rules), np.int64)
        self._counts = np.zeros(4, np.int64)
        self._meter = np.array([_SINCE_STOP // 2, 0, 0])

    def phases(self, table: Floats) -> Phases:
        out = np.empty((3, len(table)), np.int64)
        _phases(table, self._rules, self._bridge, self.carry_on, self._held, self._counts, out)
        return Phases(*out)

    def settling(self, table: Floats, state: Ints) -> tuple[Bools, Bools]:
        """Given checked rows, mark those that can be forecast from, and those that have not settled."""
        out = np.empty((2, len(table)), np.bool_)
        _settling(table, state, self.carry_on, self.settle, self._meter, out)
        return out[0], out[1]


def _limits(condition: Condition) -> tuple[float, float, float]:
    """Give the open interval that the tag must be in, and a value that it must not have."""
    if condition.equals is not None:
        margin = 1e-6 * max(1, abs(condition.equals))
        return condition.equals - margin, condition.equals + margin, np.nan
    above = -np.inf if condition.above is None else condition.above
    below = np.inf if condition.below is None else condition.below
    return above, below, 0 if (condition.above, condition.below) == (None, None) else np.nan


@kernel
def _phases(
    table: Floats, rules: Floats, bridge: int, carry_on: int, held: Ints, counts: Ints, out: Ints
) -> None:
    stopped, unknown, running_for, culprit = counts[0], counts[1], counts[2], counts[3]
    for row in range(len(table)):
        failing, input_missing = -1, -1
        for rule in range(len(rules)):
            column = int(rules[rule, 0])
            value = table[row, column]
            if np.isnan(value):
                input_missing = column
                continue
            holds = rules[rule, 1] < value < rules[rule, 2] and value != rules[rule, 3]
            held[rule] = held[rule] + 1 if holds else 0
            if not holds or (stopped > bridge and held[rule] <= rules[rule, 4]):
                failing = column
        unknown = unknown + 1 if input_missing >= 0 and failing < 0 else 0
        stopped = stopped + 1 if failing >= 0 or (unknown and stopped) else 0
        culprit = failing if failing >= 0 else input_missing
        state = RUNNING
        if unknown:
            state = LOST if unknown > carry_on or stopped > bridge else UNKNOWN
        elif stopped:
            state = STOPPED if stopped > bridge else PAUSED
        running_for = 0 if state >= STOPPED else running_for + 1
        out[0, row], out[1, row], out[2, row] = state, culprit, running_for
    counts[0], counts[1], counts[2], counts[3] = stopped, unknown, running_for, culprit


@kernel
def _settling(table: Floats, state: Ints, carry_on: int, settle: int, meter: Ints, out: Bools) -> None:
    """Rows that a started plant runs before its meter reads count as settling, up to two thirds of it."""
    absent, values, head_start = meter[0], meter[1], meter[2]
    for row in range(len(table)):
        if state[row] >= STOPPED:
            absent, head_start = _SINCE_STOP, 0
        elif np.isnan(table[row, 0]):
            head_start = head_start + 1 if absent >= _SINCE_STOP else 0 if absent >= carry_on else head_start
            absent += 1
        else:
            absent, values = 0, values + 1
        if absent > carry_on:
            values = 0
        out[0, row], out[1, row] = absent <= carry_on, values <= max(settle - head_start, settle // 3)
    meter[0], meter[1], meter[2] = absent, values, head_start
