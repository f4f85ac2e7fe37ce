"""Put readings on the grid. The row stamped `t` is the mean of the good readings in `(t - period, t]`."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from softgauge.config.tag import TagSettings
from softgauge.reasons import Reason
from softgauge_connectors.reading import Series
from softgauge_models.arrays import Bools, Floats, Ints, kernel

MAX_AGE = 5

_STALE, _BAD_STATUS, _OUT_OF_RANGE = Reason.STALE.value, Reason.BAD_STATUS.value, Reason.OUT_OF_RANGE.value
_TIME, _VALUE, _FAULT, _GOOD_AT = range(4)


@dataclass(frozen=True)
class GridRows:
    """Closed rows. `table` and `faults` have a column for each tag."""

    stamps: Ints
    """Each row's time, in periods."""
    table: Floats
    faults: Ints
    """A `Reason`, or 0."""
    read: Bools
    """Where a good reading fell in the row, as against an earlier one being held."""
    age: Floats
    """Seconds since the first tag's last good reading; NaN before there is one."""


class Grid:
    """An empty row repeats a tag's last reading, or its fault, for up to `max_age`.

    A late reading changes no closed row, though later empty rows may repeat it. Of two readings with
    one time, the first stands. After `longest_gap` rows without any reading, the grid jumps to the next one.
    """

    def __init__(self, tags: Sequence[TagSettings], period: int, longest_gap: int) -> None:
        self.period = period
        self.closed: int | None = None
        """The stamp of the newest closed row."""
        ages = [MAX_AGE * period if tag.max_age is None else tag.max_age for tag in tags]
        self._rules = np.array(
            [(*tag.bounds, age, tag.status) for tag, age in zip(tags, ages, strict=True)], dtype=np.float64
        )
        self.max_age = max(ages)
        self._longest_gap = longest_gap + self.max_age // period
        self._last = np.tile([-np.inf, np.nan, _STALE, np.nan], (len(tags), 1))
        self._loose: list[tuple[int, int, float, bool]] = []
        self._waiting: list[Floats] = []

    def add(self, column: int, time: int, value: float, good: bool) -> None:
        self._loose.append((time, column, value, good))

    def add_series(self, column: int, series: Series) -> None:
        columns = (series.time, np.full(len(series), column), series.value, series.good)
        self._waiting.append(np.column_stack(columns))

    def is_closed(self, until: int) -> bool:
        return self.closed is not None and until // self.period <= self.closed

    def close(self, until: int) -> GridRows:
        """Close every open row up to the time `until`."""
        last = until // self.period
        readings = self._take(last * self.period)
        stamps = self._stamps(readings[:, 0], last)
        shape = (len(stamps), len(self._rules))
        cells = GridRows(
            stamps,
            np.empty(shape),
            np.empty(shape, np.int64),
            np.empty(shape, np.bool_),
            np.empty(len(stamps)),
        )
        _fill(
            readings,
            stamps,
            self.period,
            self._rules,
            self._last,
            cells.table,
            cells.faults,
            cells.read,
            cells.age,
        )
        self.closed = int(stamps[-1]) if len(stamps) else self.closed
        return cells

    def _take(self, until: int) -> Floats:
        """Give the readings that are due, in order of time, and leave the rest waiting."""
        if self.is_closed(until):
            return np.empty((0, 4))
        readings = np.array(self._loose, dtype=np.float64).reshape(-1, 4)
        if self._waiting:
            readings = np.concatenate((*self._waiting, readings))
        readings = readings[readings[:, 0].argsort(kind="stable")]
        due = readings[:, 0].searchsorted(until, side="right")
        self._loose, self._waiting = [], [readings[due:].copy()] if due < len(readings) else []
        return readings[:due]

    def _stamps(self, times: Floats, last: int) -> Ints:
        if self.closed is not None and last - self.closed <= self._longest_gap:
            return np.arange(self.closed + 1, last + 1)
        starts = np.append(-(-times.astype(np.int64) // self.period), last)
        if self.closed is not None:
            starts = np.append(self.closed + 1, starts[starts > self.closed])
        lengths = np.minimum(np.diff(starts, append=last + 1), self._longest_gap)
        stamps: Ints = np.repeat(starts - (lengths.cumsum() - lengths), lengths) + np.arange(lengths.sum())
        return stamps


@kernel
def _fill(
    readings: Floats,
    stamps: Ints,
    period: int,
    rules: Floats,
    last: Floats,
    table: Floats,
    faults: Ints,
    read: Bools,
    age: Floats,
) -> None:
    """`readings` has time, column, value, status; `rules` has low, high, max_age, heed the status."""
    taken = 0
    for row in range(len(stamps)):
        end = stamps[row] * period
        for column in range(len(rules)):
            table[row, column], faults[row, column] = 0.0, 0  # for now, a mean and its count
        while taken < len(readings) and readings[taken, 0] <= end:
            time, column, value = readings[taken, 0], int(readings[taken, 1]), readings[taken, 2]
            status, taken = readings[taken, 3], taken + 1
            if time <= last[column, _TIME]:
                continue
            fault = 0
            if np.isnan(value) or (rules[column, 3] and not status):
                fault = _BAD_STATUS
            elif not rules[column, 0] <= value <= rules[column, 1]:
                fault = _OUT_OF_RANGE
            last[column, _TIME], last[column, _VALUE], last[column, _FAULT] = time, value, fault
            if fault == 0:
                last[column, _GOOD_AT] = time
                if time > end - period:
                    faults[row, column] += 1
                    table[row, column] += (value - table[row, column]) / faults[row, column]
        for column in range(len(rules)):
            fault, read[row, column] = 0, faults[row, column] > 0
            if not read[row, column]:
                since = end - last[column, _TIME]
                fault = _STALE if since >= period and since > rules[column, 2] else int(last[column, _FAULT])
                table[row, column] = np.nan if fault else last[column, _VALUE]
            faults[row, column] = fault
        age[row] = (end - last[0, _GOOD_AT]) / 1000
