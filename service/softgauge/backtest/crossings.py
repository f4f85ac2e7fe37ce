"""How well a forecast warns that the target is about to leave its limits."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from softgauge_models.arrays import Bools, Floats, Ints

LASTING = 5
"""Readings whose centred median must be outside, so that the meter's noise alone is no crossing."""


@dataclass(frozen=True)
class Crossings:
    crossings: int
    """Times that the target left its limits after a whole horizon inside them."""
    caught: int
    """Those with a warning in the horizon before."""
    warning_minutes: float
    """The median time from the first such warning to the crossing."""
    false_alarms: int
    """Spells of warnings, given while inside the limits, that no crossing followed within a horizon."""


def crossings(
    readings: Floats, paths: Floats, limits: tuple[Floats, Floats], steps: int, minutes: float
) -> Crossings:
    """A warning is a path with any step outside the limits. `minutes` is the length of a period."""
    level = (
        pd.Series(readings).rolling(LASTING, center=True, min_periods=LASTING // 2 + 1).median().to_numpy()
    )
    low, high = limits
    sides = (
        (level < low, level >= low, paths.min(axis=1) < low),
        (level > high, level <= high, paths.max(axis=1) > high),
    )
    count, false_alarms = 0, 0
    leads: list[int] = []
    for outside, inside, warning in sides:
        calm = _before(inside, steps) == steps
        for row in np.flatnonzero(outside & calm).tolist():
            count += 1
            if (earlier := warning[row - steps : row]).any():
                leads.append(steps - int(earlier.argmax()))
        raised = np.flatnonzero(warning & inside & calm)
        for spell in np.split(raised, np.flatnonzero(np.diff(raised) > steps) + 1) if len(raised) else []:
            false_alarms += int(not outside[spell[0] : spell[-1] + steps + 1].any())
    return Crossings(count, len(leads), float(np.median(leads)) * minutes if leads else np.nan, false_alarms)


def _before(flags: Bools, rows: int) -> Ints:
    """Count the flags among the `rows` before each row."""
    totals: Ints = np.concatenate([np.zeros(rows + 1, np.int64), flags.cumsum()])
    return totals[rows:-1] - totals[: -rows - 1]
