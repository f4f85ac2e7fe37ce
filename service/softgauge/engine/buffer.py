"""The rolling buffer: a sensor's recent rows, for forecasting and for learning."""

from dataclasses import dataclass

import numpy as np

from softgauge_models.arrays import Bools, Floats, Ints

MEMORY = 20_160
"""Rows kept: two weeks of minutes, with long stops and gaps left out."""


@dataclass(frozen=True)
class BufferedRows:
    stamps: Ints
    table: Floats
    learnable: Bools
    stopped: Bools
    measured: Bools
    """Where the target is a measurement. A held value may be an origin, and is never a truth."""

    def __len__(self) -> int:
        return len(self.stamps)

    def __getitem__(self, span: slice | Bools) -> "BufferedRows":
        return BufferedRows(
            self.stamps[span], self.table[span], self.learnable[span], self.stopped[span], self.measured[span]
        )

    @classmethod
    def blank(cls, count: int, columns: int) -> "BufferedRows":
        table = np.full((count, columns), np.nan)
        return cls(
            np.zeros(count, np.int64),
            table,
            np.zeros(count, np.bool_),
            np.ones(count, np.bool_),
            np.zeros(count, np.bool_),
        )

    def last(self, count: int) -> Floats:
        """Give the table's last `count` rows, with blank ones in front if there are fewer."""
        table = np.full((count, self.table.shape[1]), np.nan)
        there = min(count, len(self))
        table[count - there :] = self.table[len(self) - there :]
        return table

    def put(self, at: int, rows: "BufferedRows") -> None:
        span = slice(at, at + len(rows))
        self.stamps[span], self.table[span] = rows.stamps, rows.table
        self.learnable[span], self.stopped[span] = rows.learnable, rows.stopped
        self.measured[span] = rows.measured


class Buffer:
    """Rows are written once and never moved in place, so a view of them stays valid for a training job."""

    def __init__(self, columns: int, longest_gap: int) -> None:
        """`longest_gap` rows without a target are kept, more than any window spans. The rest are idle."""
        self._longest_gap = longest_gap
        self._rows = BufferedRows.blank(0, columns)
        self._end = 0
        self._quiet = longest_gap

    @property
    def rows(self) -> BufferedRows:
        return self._rows[max(0, self._end - MEMORY) : self._end]

    def idle(self, no_target: Bools) -> Bools:
        """Mark the coming rows that need not be kept. Call it once with each row, in order."""
        position = np.arange(len(no_target))
        quiet = position - np.maximum.accumulate(np.where(no_target, -1 - self._quiet, position))
        self._quiet = int(quiet[-1]) if len(quiet) else self._quiet
        return quiet > self._longest_gap

    def append(self, rows: BufferedRows) -> None:
        if self._end + len(rows) > len(self._rows):
            rows = rows[-MEMORY:]
            kept = self.rows[max(0, len(self.rows) + len(rows) - MEMORY) :]
            self._rows = BufferedRows.blank(len(kept) + len(rows) + 1024, rows.table.shape[1])
            self._rows.put(0, kept)
            self._end = len(kept)
        self._rows.put(self._end, rows)
        self._end += len(rows)
