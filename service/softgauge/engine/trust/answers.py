"""Whether the meter answers the loop's moves. This needs no input but the one that the loop moves."""

import math
from collections import deque
from typing import Any

import numpy as np

from softgauge_models.consistency.reference import SMOOTHING

FLAT = 1.3
"""A reading is flat while its deviation is within this many of its noise's. A live meter's is not for long,
since it shows the disturbances that call for the moves."""
ANSWERABLE = 8.0
"""Moves are unanswered if they should have shifted a flat reading by this many of its deviations."""
AIMS, WINDOWS = 4, (48, 240)
"""Flatness is judged over this many times the advice's aim, within these numbers of rows."""
LOOK_EVERY = 4
"""Rows between looks, which cost more than all the rest of a row's checks."""


class Answers:
    def __init__(self) -> None:
        self._readings: deque[float] = deque()
        self._last_moved: list[float] = []
        """The stamp, the control input's effect and the residual when the reading was last seen to move."""

    @property
    def flat(self) -> bool:
        if len(readings := np.array(self._readings)) <= SMOOTHING:
            return False
        return bool(readings.std() < FLAT * np.diff(readings).std() / math.sqrt(2))

    @property
    def flat_since(self) -> int:
        return int(self._last_moved[0]) - len(self._readings)

    def unanswered(self, stamp: int, reading: float, residual: float, control: float, aim: int) -> bool:
        """Take a row. Tell whether the loop's moves have all gone into the residual since it was flat."""
        if math.isnan(reading + residual):
            return False
        self._readings.append(reading)
        if len(self._readings) > (window := min(max(AIMS * aim, WINDOWS[0]), WINDOWS[1])):
            self._readings.popleft()
        if stamp % LOOK_EVERY or len(self._readings) < window:
            return False
        if not (self._last_moved and self.flat):
            self._last_moved = [stamp, control, residual]
            return False
        shift = min(abs(control - self._last_moved[1]), abs(residual - self._last_moved[2]))
        return shift > ANSWERABLE * float(np.std(self._readings))

    def start_again(self) -> None:
        self._last_moved = []

    def stored(self) -> dict[str, Any]:
        return {"readings": list(self._readings), "last_moved": self._last_moved}

    def restore(self, saved: dict[str, Any]) -> None:
        self._readings, self._last_moved = deque(saved["readings"]), saved["last_moved"]
