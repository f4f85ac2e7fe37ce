"""The hours that hold a reading. Retention counts these, so neither a gap nor a wrong date ages anything."""

import sqlite3
from collections.abc import Iterable

import numpy as np

from softgauge_connectors.times import DAY, EARLIEST, HOUR, LATEST
from softgauge_models.arrays import Ints


class Hours:
    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database

    def add(self, hours: Iterable[int]) -> None:
        """Take hours that are counted from 1970."""
        self._database.executemany("INSERT OR IGNORE INTO hours VALUES (?)", ((hour,) for hour in hours))

    def remove(self, first: int, last: int) -> None:
        """Forget the hours that the times from `first` to `last` fall in."""
        self._database.execute("DELETE FROM hours WHERE hour BETWEEN ? AND ?", (first // HOUR, last // HOUR))

    def starts(self, until: int = LATEST) -> Ints:
        """Give the time at which each hour starts, oldest first."""
        found = self._database.execute(
            "SELECT hour FROM hours WHERE hour <= ? ORDER BY hour", (until // HOUR,)
        )
        return np.array(found.fetchall(), np.int64).ravel() * HOUR

    def end(self) -> int:
        """Give the end of the newest hour, or 0."""
        (hour,) = self._database.execute("SELECT max(hour) FROM hours").fetchone()
        return 0 if hour is None else int(hour + 1) * HOUR

    def cutoff(self, kept: int, now: int) -> int:
        """Give the time before which data is older than `kept`, in days that hold data, back from `now`.

        A day counts by its hours of data, as a share of the fullest day's, so a stray reading counts for
        little. No less is kept than the calendar would keep.
        """
        starts = self.starts(now)
        if not len(starts):
            return EARLIEST
        fullest = int(np.unique(starts // DAY, return_counts=True)[1].max())
        count = -(-kept * fullest // DAY)
        return min(int(starts[-count]), now - kept) if count <= len(starts) else EARLIEST
