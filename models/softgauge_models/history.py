"""Rows to learn from, and the trained models that forecast from rows.

*Rows* have shape (time, 1 + inputs): one row for each period, oldest first, with the target in column 0.
NaN is a value that is missing or failed a check, and whatever lies before the first row counts as NaN.
A long gap in time appears as a run of blank rows that is longer than any lookback or horizon.
"""

from dataclasses import dataclass
from typing import Protocol

from softgauge_models.arrays import Bools, Floats, Ints


@dataclass(frozen=True)
class History:
    """Rows to learn from."""

    rows: Floats
    learnable: Bools
    """Where a row may serve as an origin or as a truth. Other rows are still seen inside windows."""
    stamps: Ints
    """Each row's time, in periods since 1970. A row keeps its stamp as the history rolls on."""

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, span: slice) -> "History":
        return History(self.rows[span], self.learnable[span], self.stamps[span])


class Predictor(Protocol):
    """A model that nothing changes once it is trained: a network, or one of the study's baselines."""

    @property
    def lookback(self) -> int:
        """How many rows one forecast reads, its origin included."""

    def forecast(self, rows: Floats, count: int) -> Floats:
        """Give the path from each of the last `count` rows, shape (count, horizon), in the target's unit.

        A path depends on no row after its origin, nor on `count`, and is NaN where the model has no answer.
        The newest target values may be NaN. Forecasting changes no state.
        """
