"""A first-order response with dead time, and its effect on the target."""

import math
from dataclasses import dataclass

import numpy as np

from softgauge_models.arrays import Floats, kernel

HOLD = 120
"""For how many rows an input that has gone missing is taken to stay where it was."""


@dataclass(frozen=True)
class Response:
    """A unit step of the input in row 0 first moves the target in row `dead_time`, and by `gain` in the end.

    `lag` is the time constant, in rows.
    """

    gain: float
    dead_time: int
    lag: float

    @property
    def keep(self) -> float:
        """The share of a step that is still to come after one more row."""
        return math.exp(-1 / self.lag) if self.lag else 0.0

    @property
    def settling(self) -> int:
        """Rows from a step until less than 1 % of its effect is still to come."""
        return self.dead_time + math.ceil(5 * self.lag)

    @property
    def lookback(self) -> int:
        return self.settling + HOLD + 1

    def step(self, steps: int) -> Floats:
        """Give the target's change in rows 1 to `steps` after a unit step in row 1."""
        since = np.maximum(np.arange(1, steps + 1) - self.dead_time, 0)
        return self.gain * (1 - self.keep**since)

    def effect(self, values: Floats, count: int, steps: int, neutral: float) -> Floats:
        """Give the input's effect at each of its last `count` rows and then `steps` ahead, with it held.

        The shape is (count, 1 + steps), and an input that rests at `neutral` has no effect. A row's result
        depends on the `lookback` values that end there, and on nothing else.
        """
        out = np.empty((count, 1 + steps))
        _lagged(values - neutral, self.dead_time, self.keep, self.settling + 1, HOLD, out)
        return self.gain * out


@dataclass(frozen=True)
class Overrides:
    """What the plant's engineer knows. `sign` is that of the gain, and times are in rows."""

    sign: int
    gain: float | None = None
    dead_time: int | None = None
    lag: float | None = None


@kernel
def _lagged(values: Floats, delay: int, keep: float, span: int, hold: int, out: Floats) -> None:
    recent = np.empty(span)
    for row in range(len(out)):
        end = len(values) - len(out) + row + 1
        # Before the first value that can be seen, the input is taken to have rested at that value.
        last = 0.0
        for at in range(max(end - span, 0), end):
            if not math.isnan(values[at]):
                last = values[at]
                break
        for at in range(end - span, max(end - span - hold, 0) - 1, -1):
            if not math.isnan(values[at]):
                last = values[at]
                break
        for k in range(span):
            at = end - span + k
            if at >= 0 and not math.isnan(values[at]):
                last = values[at]
            recent[k] = last
        level = recent[0]
        for k in range(span - delay + out.shape[1] - 1):
            level = keep * level + (1 - keep) * recent[min(k, span - 1)]
            if k >= span - delay - 1:
                out[row, k - (span - delay - 1)] = level
