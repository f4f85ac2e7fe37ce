"""Rows to learn from, and the trained models that forecast from rows.

*Rows* have shape (time, 1 + inputs): one row for each period, oldest first, with the target in column 0.
NaN is a value that is missing or failed a check, and whatever lies before the first row counts as NaN.
A long gap in time appears as a run of blank rows that is longer than any lookback or horizon.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Protocol

import numpy as np

from softgauge_models.arrays import Bools, Floats, Ints

CYCLE_FEATURES = 20


@dataclass(frozen=True)
class History:
    """Rows to learn from."""

    rows: Floats
    learnable: Bools
    """Where a row may serve as an origin or as a truth. Other rows are still seen inside windows."""
    stamps: Ints
    """Each row's time, in periods since 1970. A row keeps its stamp as the history rolls on."""
    measured: Bools = field(default_factory=lambda: np.ones(0, np.bool_))
    """Where the target is a measurement, by default everywhere. A held value is an origin, never a truth."""
    cycles: Floats = field(default_factory=lambda: np.zeros(0))
    """Each row's features from `members.cycles`. By default no cycle is known."""

    def __post_init__(self) -> None:
        if not len(self.measured):
            object.__setattr__(self, "measured", np.ones(len(self), np.bool_))
        if not len(self.cycles):
            object.__setattr__(self, "cycles", np.zeros((len(self), CYCLE_FEATURES)))

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, span: slice) -> "History":
        return History(*(getattr(self, each.name)[span] for each in fields(self)))

    def only(self, marked: Bools) -> "History":
        """Give the same rows, of which only the marked ones may still be learned from."""
        return replace(self, learnable=self.learnable & marked)

    @staticmethod
    def join(parts: Sequence["History"]) -> "History":
        return History(*(np.concatenate([getattr(part, f.name) for part in parts]) for f in fields(History)))

    @property
    def usable(self) -> Bools:
        """Mark the rows that can be an origin."""
        return self.learnable & np.isfinite(self.rows[:, 0])

    @property
    def truths(self) -> Bools:
        """Mark the rows that can be a truth."""
        return self.usable & self.measured


class Predictor(Protocol):
    """A model that nothing changes once it is trained: a network, or one of the study's baselines."""

    @property
    def lookback(self) -> int:
        """How many rows one forecast reads, its origin included."""

    def forecast(self, rows: Floats, count: int, cycles: Floats | None = None) -> Floats:
        """Give the path from each of the last `count` rows, shape (count, horizon), in the target's unit.

        A path depends on no row after its origin, nor on `count`, and is NaN where the model has no answer.
        The newest target values may be NaN. `cycles` has those rows' features, as in `History`.
        Forecasting changes no state.
        """
