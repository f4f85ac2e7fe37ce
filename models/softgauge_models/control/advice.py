"""From the input value that is wanted to the one that is advised, one row at a time.

The wanted value comes from the forecast and the measured input, never from earlier advice, so there is no
integral to wind up. What remains is to get there in steps that the DCS can take over at any moment.
"""

import math
from collections import deque
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from softgauge_models.state import State

_WINDOW = 12
"""Rows over which the input's motion is judged; more than a control valve takes to follow a move."""
_OFFSET_ROWS = 30
"""Rows over which the gauge's offset is averaged: slow beside the valve, quick beside a gauge's drift."""
_NOISE_ROWS = 50
_BEND = 1.95
"""The mean size of white noise's second difference, in standard deviations."""
_LEAD = 1.5
"""Advice may lead an input that is following by this many times its motion, so a large move is not slowed."""
_TAKEN_OVER = 2
"""A setpoint this many moves from the last advice has been set by someone else."""
_VALVE_RATE = 0.3
"""The share of the way to its command that a typical valve goes in one row."""
_UNCONFIRMED = 0.75
"""A resting input this share of a move from its command is not following."""
_PATIENCE = 20
"""Rows for which an input may rest away from its setpoint in the DCS before the loop gives up."""
_SCALARS = ("_last", "_commanded", "_offset", "_noise", "_reading", "_change")
"""In the order in which they are stored."""


class Situation(NamedTuple):
    """One row, as the advisor needs it. A value that is not known is NaN."""

    wanted: float
    """The measured input at which the target would meet its setpoint; NaN when the loop should hold."""
    measured: float
    setpoint: float = math.nan
    """The input's setpoint in the DCS."""
    manual: bool = False
    may_raise: bool = True
    may_lower: bool = True


@dataclass
class Advisor:
    low: float
    high: float
    max_move: float

    def __post_init__(self) -> None:
        self._levels: deque[float] = deque(maxlen=_WINDOW)
        self._last = math.nan
        """The advice before this one, or where the input stands while that is not in use."""
        self._commanded = math.nan
        """Where a typical valve would be by now."""
        self._offset = 0.0
        """How far the gauge reads above the setpoint that holds it there."""
        self._noise = self._reading = self._change = 0.0
        self._confirmed = 0.0
        """The offset when the input was last seen to follow its setpoint in the DCS."""
        self._resting = 0
        """Rows for which the input has stood away from its setpoint."""

    @property
    def followed(self) -> bool:
        return self._resting < _PATIENCE

    def accept(self) -> None:
        """Take the gap between the reading and the setpoint for the gauge's offset."""
        if not self.followed:
            self._resting, self._offset = 0, math.nan

    def state(self) -> State:
        scalars = np.array([getattr(self, name) for name in _SCALARS])
        return {
            "levels": np.array(self._levels),
            "scalars": scalars,
            "following": np.array([self._resting, self._confirmed]),
        }

    def restore(self, state: State) -> None:
        self._levels = deque(state["levels"].tolist(), maxlen=_WINDOW)
        self._resting, self._confirmed = int(state["following"][0]), float(state["following"][1])
        for name, value in zip(_SCALARS, state["scalars"].tolist(), strict=True):
            setattr(self, name, value)

    def advise(self, now: Situation) -> tuple[float, bool]:
        """Give the advice, or NaN to hold, and whether anything kept it from the wanted value."""
        if math.isnan(now.measured):
            return math.nan, False
        level, motion = self._watch(now.measured)
        move = self.max_move
        in_use = not (now.manual or abs(now.setpoint - self._last) > _TAKEN_OVER * move)
        if math.isnan(self._offset):
            self._offset = self._confirmed = 0.0 if math.isnan(now.setpoint) else level - now.setpoint
        gap = abs(level - self._offset - now.setpoint)
        if now.manual or abs(motion) > move / 2 or not gap > move / 3:
            self._resting = 0
        elif gap > max(_UNCONFIRMED * move, 3 * self._noise):
            self._resting += 1
        self._track_offset(now, level, motion, in_use)

        # Advice leads the input by one move, and by more only for as long as the input keeps coming.
        present = level - self._offset
        slack = max(move, 2 * self._noise)
        floor, ceiling = present - slack + _LEAD * min(motion, 0), present + slack + _LEAD * max(motion, 0)
        known = not math.isnan(now.setpoint)
        if math.isnan(self._last) or not in_use:
            self._last = now.setpoint if known else present
        if math.isnan(now.wanted):
            self._last = now.setpoint if known else _clip(self._last, floor, ceiling)
            return math.nan, False

        wanted = now.wanted - self._offset
        value = _clip(wanted, floor, ceiling) if in_use else wanted
        value = _clip(value, self._last - move, self._last + move)
        if known:
            value = _clip(value, now.setpoint - move, now.setpoint + move)
        value = self._constrained(value, now, present)
        if math.isnan(value):
            return value, False
        self._last = value
        return value, value != wanted

    def _constrained(self, value: float, now: Situation, present: float) -> float:
        """In a barred direction advice stops where the input is. It is NaN if the limits lie beyond that."""
        still = now.setpoint
        if math.isnan(still):  # following the gauge's noise would ratchet the input away
            still = self._last if abs(self._last - present) <= 3 * self._noise else present
        least, most = self.low if now.may_lower else still, self.high if now.may_raise else still
        if least > self.high or most < self.low:
            return math.nan
        if not least <= value <= most:
            value = _clip(_clip(value, least, most), self._last - self.max_move, self._last + self.max_move)
        return _clip(value, self.low, self.high)

    def _watch(self, measured: float) -> tuple[float, float]:
        """Give the input's level, and how far it has lately moved beyond what its noise explains."""
        if self._levels:
            change = measured - self._reading
            bend = min(abs(change - self._change) / _BEND, 3 * self._noise + self.max_move / 10)
            self._noise += (bend - self._noise) / _NOISE_ROWS
            self._change = change
        self._reading = measured
        level = (self._levels[-1] + measured) / 2 if self._levels else measured
        self._levels.append(level)
        motion = level - self._levels[0]
        return level, math.copysign(max(abs(motion) - 2 * self._noise - self.max_move / 100, 0), motion)

    def _track_offset(self, now: Situation, level: float, motion: float, in_use: bool) -> None:
        """Learn the gauge's offset while the input is seen to follow, or it would stay in the target."""
        known = not math.isnan(now.setpoint)
        command = now.setpoint if known else self._last
        if math.isnan(command + now.wanted) or (now.manual and not known):
            self._commanded = math.nan
            return
        if math.isnan(self._commanded):
            self._commanded = command
            if known and not self._offset:
                self._offset = self._confirmed = level - command
        self._commanded += _VALVE_RATE * (command - self._commanded)
        gap = level - self._commanded - self._offset
        if known and not in_use:
            self._offset += gap / _OFFSET_ROWS
        elif motion * (now.wanted - level) < 0 and gap * math.copysign(1, motion) > self.max_move:
            # The input runs the wrong way, ahead of the advice. If that is an offset and the advice went
            # after it, the two would chase each other to a limit.
            self._offset += gap / 3
        elif motion:
            self._offset += _clip(gap, -self.max_move, self.max_move) / _OFFSET_ROWS
        elif abs(gap) > _UNCONFIRMED * self.max_move:  # the input does not follow, so nothing confirms more
            self._offset += (self._confirmed - self._offset) / _WINDOW
        if known and (not in_use or abs(motion) > self.max_move / 2):
            self._confirmed = self._offset


def _clip(value: float, low: float, high: float) -> float:
    return min(max(value, low), high)
