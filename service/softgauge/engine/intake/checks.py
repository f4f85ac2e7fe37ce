"""The checks that need a tag's past: spikes and frozen values. They run on rows, while the plant runs."""

from collections.abc import Sequence

import numpy as np

from softgauge.config.tag import TagSettings
from softgauge.engine.intake.grid import GridRows
from softgauge.reasons import Reason
from softgauge_models.arrays import Bools, Floats, Ints, kernel

SPIKE_SIZE = 7.0
"""A spike, in mean changes from one reading to the next: 8 standard deviations of Gaussian noise."""
FLICKER = 0.05
"""A change of this share of the quiet mean change is a repeat: a dead meter's input still flickers."""
THAW = 0.5
"""The change that ends a freeze."""
USUAL_RUNS, LONGEST_RUN = 8, 120.0
"""A meter is frozen after this many of its usual runs of repeats, or this many rows if that is fewer."""
SCATTERS, EVEN_SCATTER = 24, 0.5
"""A coarse meter's runs vary widely, so it is allowed this many times their scatter beyond an even meter's,
up to `LONGEST_RUN` rows more."""
RUN_RATE, SCATTER_RATE, CHANGE_RATE = 0.05, 0.02, 0.02
"""How fast the usual run, its scatter and the mean change follow the meter: over 20 to 50 of each."""
LEVEL_RATE = 0.3
"""Of the recent level that a spike must also be far from, so that the return from one is no spike."""
NOISIER = 1.05
"""Each spike raises the mean change by this factor, so a meter that has become noisy is soon believed."""
QUIET_RISE, QUIET_AFTER = 1.0002, 50
"""The quiet mean change rises this slowly after its first readings. Otherwise, after a noisy spell, the
mended meter's changes would all pass for flicker."""
STEP_READINGS = 4
"""A step is reported for the reading that confirms it and the next two."""

_FROZEN, _SPIKE, _STEP = Reason.FROZEN.value, Reason.SPIKE.value, Reason.STEP.value
_LEARNED = -1.0
_KNOWN = 10
"""Changes from which their mean is believed."""
_RAW, _RUN, _USUAL_RUN, _SCATTER, _CHANGE, _QUIET, _CHANGES, _LAST, _LEVEL, _JUMP, _STEPPED, _UNSEEN = range(
    12
)


class Checks:
    """By default only the first tag, the target, is checked: steady and jumpy inputs are both normal."""

    def __init__(self, tags: Sequence[TagSettings], period: int, memory: int) -> None:
        """After `memory` rows without a value, the next one is not compared with the last."""
        self._memory = memory
        self._rules = np.zeros((len(tags), 2))
        for column, tag in enumerate(tags):
            spike = column == 0 if tag.spike is None else tag.spike
            frozen = column == 0 if tag.frozen is None else tag.frozen
            self._rules[column, 0] = SPIKE_SIZE if spike is True else spike
            self._rules[column, 1] = _LEARNED if frozen is True else frozen and max(1, frozen // period) + 1
        self._state = np.zeros((len(tags), _UNSEEN + 1))
        self._state[:, [_RAW, _USUAL_RUN, _UNSEEN]] = np.nan, 1, np.inf

    def apply(self, cells: GridRows, running: Bools) -> Bools:
        """Mask faulty cells in place. Give the rows whose target may be starting to freeze."""
        suspect = np.zeros(len(running), np.bool_)
        _check(cells.table, cells.faults, running, self._rules, self._memory, self._state, suspect)
        return suspect


@kernel
def _check(
    table: Floats, faults: Ints, running: Bools, rules: Floats, memory: int, states: Floats, suspect: Bools
) -> None:
    for column in range(len(rules)):
        size, limit, state = rules[column, 0], rules[column, 1], states[column]
        for row in range(len(table) if size or limit else 0):
            value = table[row, column]
            state[_UNSEEN] += 1
            if np.isnan(value) or not running[row]:
                continue
            fault = _FROZEN if _freezes(value, limit, state) else _jump(value, size, memory, state)
            if fault:
                faults[row, column] = fault
            if fault in (_FROZEN, _SPIKE):
                table[row, column] = np.nan
            if column == 0 and limit:
                suspect[row] = state[_RUN] > max(2.0, _believed_run(state) / 2 - 3)


@kernel
def _believed_run(state: Floats) -> float:
    """Give the longest run of repeats that a live meter is believed to have."""
    return float(
        min(USUAL_RUNS * state[_USUAL_RUN], LONGEST_RUN)
        + min(SCATTERS * max(state[_SCATTER] - EVEN_SCATTER, 0.0), LONGEST_RUN)
    )


@kernel
def _freezes(value: float, limit: float, state: Floats) -> bool:
    """Count the run of repeats. A run that ends teaches what is usual, up to the length that was believed."""
    learned = _believed_run(state)
    longest = learned if limit == _LEARNED else limit or np.inf
    share = THAW if state[_RUN] >= longest else FLICKER
    if abs(value - state[_RAW]) <= (share * state[_QUIET] if state[_CHANGES] >= _KNOWN else 0):
        state[_RUN] += 1
    else:
        if state[_RUN]:
            surprise = min(state[_RUN], learned) - state[_USUAL_RUN]
            state[_USUAL_RUN] += RUN_RATE * surprise
            state[_SCATTER] += SCATTER_RATE * (abs(surprise) - state[_SCATTER])
        state[_RAW], state[_RUN] = value, 1
    return bool(state[_RUN] >= longest)


@kernel
def _jump(value: float, size: float, memory: int, state: Floats) -> int:
    """A jump is a spike until a new value lies on the same side; then it is a step."""
    change, far, new = value - state[_LAST], size * state[_CHANGE], state[_RUN] == 1
    if state[_UNSEEN] > memory + 1:
        state[_LEVEL], state[_STEPPED] = value, STEP_READINGS if state[_JUMP] else 0
    elif size and state[_CHANGES] >= _KNOWN and abs(change) > far and abs(value - state[_LEVEL]) > far:
        confirmed, state[_JUMP] = new and change * state[_JUMP] > 0, change
        if new:
            state[_CHANGE] *= NOISIER
        if not confirmed:
            return _SPIKE
        state[_LEVEL], state[_STEPPED] = value, STEP_READINGS
    elif new:
        state[_CHANGES] += 1
        state[_CHANGE] += (abs(change) - state[_CHANGE]) * max(CHANGE_RATE, 1 / state[_CHANGES])
        state[_QUIET] = min(
            state[_CHANGE], QUIET_RISE * state[_QUIET] if state[_CHANGES] > QUIET_AFTER else np.inf
        )
    state[_LAST], state[_JUMP], state[_UNSEEN] = value, 0, 0
    state[_LEVEL] += LEVEL_RATE * (value - state[_LEVEL])
    if new or state[_RUN] > LONGEST_RUN:
        state[_STEPPED] -= 1
    return _STEP if state[_STEPPED] > 0 else 0
