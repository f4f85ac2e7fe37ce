"""The frozen check, and telling a measurement from a held value. Both learn from each tag's own repeats.

A *run* is a series of readings with the same value. Unless the config gives a time, only readings count:
a row that merely repeats the last one says nothing about the instrument.
"""

import numpy as np

from softgauge_models.arrays import Floats, kernel

AS_METER, AS_INPUT = -1.0, -2.0
"""Rules that learn their limit. A positive rule is a count of rows, and 0 is no check."""

FLICKER = 0.05
"""A change of this share of the quiet mean change is a repeat: a dead meter's input still flickers."""
INPUT_FLICKER = 0.005
"""The same for an input, which is often so smooth that it hardly moves at a turning point."""
THAW = 0.5
"""The change that ends a freeze."""
USUAL_RUNS, LONGEST_RUN = 8, 120.0
"""A meter is frozen after this many of its usual runs, or this many readings if that is fewer."""
SCATTERS, EVEN_SCATTER = 24, 0.5
"""A coarse meter's runs vary widely, so it is allowed this many times their scatter beyond an even meter's,
up to `LONGEST_RUN` more."""
RUN_RATE, SLOW_RATE = 0.05, 0.02
"""How fast the usual run, and the other habits, follow the tag: over 20 and 50 runs."""
LIVE_AGAIN = 12
"""So many changes in a row show that the long runs before them were a historian's, and not the meter's."""
LIVELY_RUN, LIVELY_AFTER = 3.0, 100
"""An input is checked once it has had this many runs, and only while they are usually this short. So a
setpoint or a flag is never frozen."""
INPUT_RUNS, SHORTEST_INPUT_RUN, INPUT_MEMORY = 2.0, 10.0, 20_000
"""It is frozen after twice its longest run, which fades over this many runs."""
ON_LATTICE, SINGLES = 0.5, 0.15
"""A meter is coarse, and its repeats are measurements, if this share of its changes is a few whole quanta
and this share of its runs is one reading long. A slow meter has no such runs, and a deadband no quanta."""

VALUE, RUN, USUAL_RUN, SCATTER, LONGEST, RUNS, STREAK, QUANTUM, LATTICE, SINGLE, EXACT = range(11)


def new_habits(tags: int) -> Floats:
    habits = np.zeros((tags, EXACT + 1))
    habits[:, [VALUE, USUAL_RUN, QUANTUM, EXACT]] = np.nan, 1, np.inf, np.nan
    return habits


@kernel
def believed_run(rule: float, habits: Floats) -> float:
    """Give the run at which the tag is frozen."""
    if rule == AS_METER:
        usual = min(USUAL_RUNS * habits[USUAL_RUN], LONGEST_RUN)
        return float(usual + min(SCATTERS * max(habits[SCATTER] - EVEN_SCATTER, 0.0), LONGEST_RUN))
    if rule == AS_INPUT:
        lively = habits[RUNS] >= LIVELY_AFTER and habits[USUAL_RUN] < LIVELY_RUN
        # A pump that is off reads exactly 0.
        return max(INPUT_RUNS * habits[LONGEST], SHORTEST_INPUT_RUN) if lively and habits[VALUE] else np.inf
    return rule or np.inf


@kernel
def count_repeat(value: float, rule: float, quiet_change: float, habits: Floats) -> None:
    """Take a value. A run that ends teaches what is usual, up to the length that was believed."""
    believed, change = believed_run(rule, habits), abs(value - habits[VALUE])
    share = THAW if habits[RUN] >= believed else INPUT_FLICKER if rule == AS_INPUT else FLICKER
    if change <= share * quiet_change:
        habits[RUN] += 1
        return
    if habits[RUN]:
        _learn(min(habits[RUN], believed), change, habits)
    habits[VALUE], habits[RUN] = value, 1


@kernel
def is_measurement(value: float, habits: Floats) -> bool:
    """Tell a new reading from one that a DCS or a historian has repeated."""
    repeated, habits[EXACT] = value == habits[EXACT], value
    return bool(not repeated or (habits[LATTICE] > ON_LATTICE and habits[SINGLE] > SINGLES))


@kernel
def _learn(run: float, change: float, habits: Floats) -> None:
    habits[RUNS] += 1
    excess, rate = run - habits[USUAL_RUN], max(SLOW_RATE, 1 / habits[RUNS])
    habits[USUAL_RUN] += RUN_RATE * excess
    habits[SCATTER] += SLOW_RATE * (abs(excess) - habits[SCATTER])
    if habits[VALUE]:
        habits[LONGEST] = max(run, habits[LONGEST] * (1 - 1 / INPUT_MEMORY))
    # The quantum creeps up, so that one odd change does not stand for ever.
    habits[QUANTUM] = change if change < 1.05 * habits[QUANTUM] else 1.001 * habits[QUANTUM]
    quanta = change / habits[QUANTUM]
    habits[LATTICE] += rate * ((quanta < 4.5 and abs(quanta - round(quanta)) < 0.05) - habits[LATTICE])
    habits[SINGLE] += rate * ((run == 1) - habits[SINGLE])
    habits[STREAK] = habits[STREAK] + 1 if run == 1 else 0
    if habits[STREAK] == LIVE_AGAIN and habits[LATTICE] < ON_LATTICE and habits[USUAL_RUN] > 1.5:
        habits[USUAL_RUN], habits[SCATTER], habits[LONGEST] = 1.0, 0.0, 0.0
