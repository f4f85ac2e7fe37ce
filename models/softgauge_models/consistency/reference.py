"""What the inputs alone say that the meter should read, and how far a sound meter strays from that.

The forecast follows the meter, so it follows a meter that lies. The reference never reads the meter once it
has been fitted. A loop's identified effect is taken as it is, since in a controlled plant's history a
regression would find that the control input does nothing. Its gain may depend on the other inputs.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from softgauge_models.arrays import Floats
from softgauge_models.control.response import Response

SMOOTHING = 9
"""Rows in the median of the residual. It passes over spikes, and over a response that is a little late."""
NEW_GROUND = 0.6
"""Where the meter and the inputs agree that the disturbance is beyond all history, the tolerance grows by
this share of the excess: a fitted line is least sure there. One faulty instrument cannot bring that about."""
OFF_TARGET = 0.4
"""The same where they agree that the target has left its usual level, since no gain is known exactly."""


@dataclass(frozen=True)
class Term:
    """One input's part of the reference."""

    column: int
    response: Response
    centre: float
    """The input's mean, at which it has no part."""
    coupling: float
    """How much of the control input's effect one unit of this part adds."""

    def effect(self, table: Floats, count: int, steps: int) -> Floats:
        values = table[-(self.response.lookback - 1 + count) :, self.column]
        return self.response.effect(values, count, steps, self.centre)


@dataclass(frozen=True)
class Reference:
    terms: tuple[Term, ...]
    level: float
    """The target while every input is at its mean."""
    control_centre: float
    """The control input's mean effect."""
    tolerance: float
    """The largest smoothed residual that is put down to what the inputs do not see."""
    disturbances: tuple[float, float]
    """The range of the terms' sum, in the history."""

    @cached_property
    def lookback(self) -> int:
        return max((term.response.lookback for term in self.terms), default=1)

    def shifted(self, by: float) -> Self:
        return replace(self, level=self.level + by)

    def expect(self, table: Floats, control: Floats) -> Floats:
        """Give the reading that is expected at each of the last rows and then, with the inputs held, ahead.

        `control` is the control input's effect in the same shape, (count, 1 + steps), or zeros.
        """
        control = control - self.control_centre
        expected = self.level + control
        for term in self.terms:
            expected += term.effect(table, len(control), control.shape[1] - 1) * (1 + term.coupling * control)
        return expected

    def allowance(self, reading: float, expected: float, control: float) -> float:
        """Give the tolerance for one row. It is wider where the meter and the inputs agree on a novelty."""
        least, most = sorted((reading - self.level, expected - self.level))
        own, (low, high) = control - self.control_centre, self.disturbances
        beyond = max(0.0, least - own - high, low - most + own)
        off_target = max(0.0, least - self.tolerance / 2, -most - self.tolerance / 2)
        return self.tolerance + NEW_GROUND * beyond + OFF_TARGET * off_target

    def stored(self) -> dict[str, Any]:
        terms = [
            {
                "column": term.column,
                "response": (term.response.gain, term.response.dead_time, term.response.lag),
                "centre": term.centre,
                "coupling": term.coupling,
            }
            for term in self.terms
        ]
        numbers = {"level": self.level, "control_centre": self.control_centre, "tolerance": self.tolerance}
        return numbers | {"terms": terms, "disturbances": self.disturbances}

    @classmethod
    def restored(cls, saved: dict[str, Any]) -> Self:
        terms = tuple(
            Term(t["column"], Response(*t["response"]), t["centre"], t["coupling"]) for t in saved["terms"]
        )
        low, high = saved["disturbances"]
        return cls(terms, saved["level"], saved["control_centre"], saved["tolerance"], (low, high))


def smoothed(residuals: Floats) -> Floats:
    """Give the median of each run of `SMOOTHING` residuals, or NaN where most are missing."""
    windows = np.sort(residuals[np.arange(len(residuals) - SMOOTHING + 1)[:, None] + np.arange(SMOOTHING)])
    known = np.isfinite(windows).sum(axis=1)  # NaN sorts last
    return np.where(known > SMOOTHING // 2, windows[np.arange(len(windows)), known // 2], np.nan)


def leaps(values: Floats) -> Floats:
    """Give the change that ends at each row but the first two. A step inside a row spreads over two."""
    one, two = values[2:] - values[1:-1], values[2:] - values[:-2]
    return np.where((np.abs(two) > np.abs(one)) | np.isnan(one), two, one)


def largest_leap(values: Floats) -> float:
    return float(np.nanmax(np.abs(leaps(values)), initial=0.0))
