"""The checks that need a tag's past: spikes and frozen values. They run on rows, while the plant runs."""

from collections.abc import Mapping

import numpy as np

from softgauge.config.sensor import SensorSettings
from softgauge.config.tag import TagSettings
from softgauge.engine.intake.causes import explains, new_causes, note_inputs, note_target
from softgauge.engine.intake.frozen import (
    AS_INPUT,
    AS_METER,
    LONGEST_RUN,
    RUN,
    believed_run,
    count_repeat,
    is_measurement,
    new_habits,
)
from softgauge.engine.intake.grid import GridRows
from softgauge.reasons import Reason
from softgauge_models.arrays import Bools, Floats, Ints, kernel

SPIKE_SIZE = 7.0
"""A spike, in mean changes from one reading to the next: 8 standard deviations of Gaussian noise."""
CHANGE_RATE = 0.02
"""The mean change follows the last fifty or so."""
LEVEL_RATE = 0.3
"""Of the recent level that a spike must also be far from, so that the return from one is no spike."""
NOISIER = 1.05
"""Each spike raises the mean change by this factor, so a meter that has become noisy is soon believed."""
QUIET_RISE, QUIET_AFTER = 1.0002, 50
"""The quiet mean change rises this slowly after its first readings. Otherwise, after a noisy spell, the
mended meter's changes would all pass for flicker."""
STEP_READINGS = 4
"""A step is reported for the reading that confirms it and the next two."""
STAYING, JUMP_MEMORY = 0.5, 10
"""A meter's jumps are followed at once, as steps, while over this share of its last few have stayed."""
SPARSEST = 30
"""A target that is measured less often than this many rows, and than every two horizons, is a series of
samples. Nothing is learned from it, since no forecast of its held value could ever be checked."""

_FROZEN, _SPIKE, _STEP = Reason.FROZEN.value, Reason.SPIKE.value, Reason.STEP.value
_KNOWN = 10
"""Changes from which their mean is believed."""
_CHANGE, _QUIET, _CHANGES, _LAST, _LEVEL, _JUMP, _STEPPED, _FROM, _TO, _STAYED, _UNSEEN = range(11)


class Checks:
    """By default the target has both checks. Inputs jump in normal work, and have only the frozen one."""

    def __init__(
        self,
        settings: SensorSettings,
        tags: Mapping[str, TagSettings],
        memory: int,
        ingredients: tuple[str, ...],
    ) -> None:
        """After `memory` rows without a value, the next one is not compared with the last.

        The `ingredients` of its formulas are checked as inputs: one that froze would not show in the result.
        """
        self._memory, control = memory, settings.control
        watched = {*settings.inputs, *ingredients, control and control.input} - {
            control and control.input_setpoint
        }
        self._rules = np.zeros((len(tags), 2))
        for column, (name, tag) in enumerate(tags.items()):
            spike = column == 0 if tag.spike is None else tag.spike
            self._rules[column, 0] = SPIKE_SIZE if spike is True else spike
            if tag.frozen is None:
                self._rules[column, 1] = AS_METER if column == 0 else AS_INPUT if name in watched else 0
            elif tag.frozen:
                self._rules[column, 1] = (
                    AS_METER if tag.frozen is True else max(1, settings.rows(tag.frozen)) + 1
                )
        self._states, self._habits = np.zeros((len(tags), _UNSEEN + 1)), new_habits(len(tags))
        self._states[:, [_TO, _UNSEEN]] = np.nan, np.inf
        self._gaps = np.array([0, 0, max(SPARSEST, 2 * settings.steps)])
        """Running rows since the last measurement, those between the last two, and the most of either."""
        self._causes = new_causes(len(settings.inputs), settings.steps)

    def apply(self, rows: GridRows, running: Bools) -> tuple[Bools, Bools]:
        """Mask faulty cells in place. Mark where the target is a measurement, and where it is suspect."""
        out = np.zeros((2, len(running)), np.bool_)
        _check(
            rows.table, rows.faults, rows.read, running, self._rules, self._memory, self._states,
            self._habits, *self._causes, self._gaps, out,
        )  # fmt: skip
        return out[0], out[1]


@kernel
def _check(
    table: Floats, faults: Ints, read: Bools, running: Bools, rules: Floats, memory: int, states: Floats,
    habits: Floats, causes: Floats, scales: Floats, gaps: Ints, out: Bools,
) -> None:  # fmt: skip
    for row in range(len(table)):
        for column in range(len(rules) - 1, -1, -1):  # the target last, since the inputs may explain it
            size, rule, state, habit = rules[column, 0], rules[column, 1], states[column], habits[column]
            value, fresh = table[row, column], read[row, column]
            if column == 0:
                note_inputs(table[row, 1:], causes, scales)
            state[_UNSEEN] += 1
            if np.isnan(value) or not running[row] or not (size or rule or column == 0):
                continue
            if fresh or rule > 0:
                count_repeat(value, rule, state[_QUIET] if state[_CHANGES] >= _KNOWN else 0.0, habit)
            fault = _FROZEN
            if habit[RUN] < believed_run(rule, habit):
                new = fresh and habit[RUN] == 1
                fault = _jump(value, new, size, memory, state, causes[: 0 if column else len(causes)])
                if habit[RUN] > LONGEST_RUN:
                    state[_STEPPED] -= 1
            if fault:
                faults[row, column] = fault
            if fault in (_FROZEN, _SPIKE):
                table[row, column] = np.nan
            if column == 0:
                out[0, row] = fresh and is_measurement(value, habit) and fault != _FROZEN
                gaps[0] += 1
                if out[0, row]:
                    gaps[0], gaps[1] = 0, gaps[0]
                freezing = rule != 0 and habit[RUN] > max(2.0, believed_run(AS_METER, habit) / 2 - 3)
                out[1, row] = freezing or max(gaps[0], gaps[1]) > gaps[2]


@kernel
def _jump(value: float, new: bool, size: float, memory: int, state: Floats, causes: Floats) -> int:
    """A jump that no input explains is a spike until a new value lies on the same side; then it is a step."""
    change, far = value - state[_LAST], size * state[_CHANGE]
    known = state[_CHANGES] >= _KNOWN and state[_CHANGE] > 0
    if known and new and state[_UNSEEN] <= 1:
        note_target(change / state[_CHANGE], causes)
    came_back = new and _note_outcome(value, state)
    if state[_UNSEEN] > memory + 1:
        state[_LEVEL], state[_STEPPED] = value, STEP_READINGS if state[_JUMP] else 0
    elif size and known and abs(change) > far and abs(value - state[_LEVEL]) > far:
        if not (new and explains(change / state[_CHANGE], causes)):
            confirmed, state[_JUMP] = new and change * state[_JUMP] > 0, change
            if new:
                state[_CHANGE] *= NOISIER
            if new and not (confirmed or came_back):
                state[_FROM], state[_TO] = state[_LAST], value
            if not (confirmed or (new and state[_STAYED] > STAYING)):
                return _SPIKE
            state[_STEPPED] = STEP_READINGS
        state[_LEVEL] = value
    elif new:
        state[_CHANGES] += 1
        state[_CHANGE] += (abs(change) - state[_CHANGE]) * max(CHANGE_RATE, 1 / state[_CHANGES])
        risen = QUIET_RISE * state[_QUIET] if state[_CHANGES] > QUIET_AFTER else np.inf
        state[_QUIET] = min(state[_CHANGE], risen)
    state[_LAST], state[_JUMP], state[_UNSEEN] = value, 0, 0
    state[_LEVEL] += LEVEL_RATE * (value - state[_LEVEL])
    if new:
        state[_STEPPED] -= 1
    return _STEP if state[_STEPPED] > 0 else 0


@kernel
def _note_outcome(value: float, state: Floats) -> bool:
    """Learn from the reading after a jump whether this meter's jumps stay. Say if this one came back."""
    if np.isnan(state[_TO]):
        return False
    stayed = abs(value - state[_TO]) < abs(value - state[_FROM])
    state[_STAYED] += (stayed - state[_STAYED]) / JUMP_MEMORY
    state[_TO] = np.nan
    return not stayed
