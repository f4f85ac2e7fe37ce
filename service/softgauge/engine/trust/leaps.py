"""Inputs that have leapt further than they ever had, until the meter bears them out or fails to."""

import math
from typing import Any, NamedTuple

from softgauge.engine.trust.witness import Leap, Witness
from softgauge_models.arrays import Floats
from softgauge_models.consistency.reference import SMOOTHING

UNSURE, FADING = 0.25, 4
"""After a leap the interval is wider by this share of its effect, since every model is extrapolating. That
fades over this many times the wait for the meter."""


class _Trial(NamedTuple):
    """The order of the fields is stored."""

    due: float
    """The stamp of its verdict."""
    size: float
    effect: float
    """What the meter should have done by then."""
    residual_before: float
    value_before: float


class Leaps:
    def __init__(self, witness: Witness) -> None:
        self._witness = witness
        self.waiting: dict[str, _Trial] = {}
        """By the witness's key for the input."""
        self._newest = [0.0, 0.0, 1.0]
        """The last leap's stamp, the widening that it brought, and the rows in which that fades."""

    def note(self, leap: Leap, stamp: int, row: Floats, residual: float) -> None:
        """Begin a trial, or begin it again if the input has gone on leaping."""
        value, old = float(row[self._witness.columns[leap.key]]), self.waiting.get(leap.key)
        if old and abs(value - old.value_before) <= abs(old.size):
            return
        residual, before = (old.residual_before, old.value_before) if old else (residual, value - leap.size)
        size = value - before
        self.waiting[leap.key] = _Trial(
            stamp + leap.wait, size, leap.effect * size / leap.size, residual, before
        )
        self._newest = [stamp, UNSURE * abs(self.waiting[leap.key].effect), FADING * leap.wait]

    def widening(self, stamp: int) -> float:
        """Give what to add to each side of the interval."""
        since, size, rows = self._newest
        return size * math.exp(-abs(stamp - since) / rows)

    def any_false(self, stamp: int, row: Floats, residual: float) -> bool:
        """End the trials that are due. A leap is false if the meter has shown under half of it."""
        false = False
        for key, trial in list(self.waiting.items()):
            came_back = abs(row[self._witness.columns[key]] - trial.value_before) < abs(trial.size) / 3
            if came_back and stamp < trial.due - SMOOTHING:
                del self.waiting[key]
            elif stamp >= trial.due and not math.isnan(residual):
                del self.waiting[key]
                if (trial.residual_before - residual) / trial.effect > 0.5:
                    false = True
                else:
                    self._witness.allow(key, trial.size)
        return false

    def stored(self) -> dict[str, Any]:
        return {"waiting": self.waiting, "newest": self._newest}

    def restore(self, saved: dict[str, Any]) -> None:
        self.waiting = {key: _Trial(*numbers) for key, numbers in saved["waiting"].items()}
        self._newest = saved["newest"]
