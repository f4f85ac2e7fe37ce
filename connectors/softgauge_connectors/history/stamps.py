"""Turns a column of times into milliseconds on the file's own clock, with the offsets that it states."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from softgauge_connectors.errors import InputError
from softgauge_connectors.history.dates import DAY, ORDERS, read_date, runs_through_midnight
from softgauge_connectors.history.options import DateOrder, Options
from softgauge_connectors.history.table import Batch, Table, as_mask, as_text
from softgauge_connectors.history.tally import quote

NO_TIME = np.iinfo(np.int64).min
NO_OFFSET = np.iinfo(np.int16).min

_EARLIEST, _LATEST = 365 * DAY, 47_482 * DAY
_EARLIEST_COUNTED = 7305 * DAY
"""From 1990 to 2100, no number can be read as two kinds of time."""
_EPOCH_UNITS = (1000, 1, 1e-3, 1e-6)
_SPREADSHEET_EPOCH = 25_569
_NUMBER = r"^\d+([.,]\d*)?([eE]\+?\d+)?$"
_PACKED = r"^((?:19|20)\d\d[01]\d[0-3]\d)(?:[ T_-]?(\d\d)(\d\d)|$)"
_OFFSET = r"(?P<sign>[-+])(?P<hours>[01]?\d):?(?P<minutes>[0-5]\d)?"
_HEAD = r"^(?P<date>.*?)(?:[ T,_-]*(?P<half>[上下]午)? ?(?P<hour>\d\d?):)?$"
_TAIL = (
    r"(?i)^(?:(?P<minute>[0-5]\d)(?::(?P<second>[0-5]\d)(?:[.,](?P<fraction>\d+)|:(?P<milli>\d{3}))?)?"
    rf" ?(?:(?P<half>[ap])\.? ?m\.?)? ?(?P<utc>Z|UTC|GMT)? ?(?:{_OFFSET})?|(?P<none>-))$"
)


class Stamps(NamedTuple):
    clock: NDArray[np.int64]
    """`NO_TIME` where the cell is not a time."""
    offset: NDArray[np.int16]
    """Minutes ahead of UTC, or `NO_OFFSET`."""


@dataclass(frozen=True)
class TimeColumn:
    date: int
    clock: int | None
    """The time of day, where that is a column of its own."""
    counted: bool
    """Whether it holds numbers: epoch or spreadsheet times."""
    offset: int
    """What its heading says, as in `Time (UTC)`."""

    @property
    def columns(self) -> list[int]:
        return [self.date] if self.clock is None else [self.date, self.clock]

    def cells(self, batch: Batch) -> pa.Array:
        if self.clock is None:
            return batch.column(self.date)
        days = pc.replace_substring_regex(as_text(batch.column(self.date)), r"[ T]0?0:00(:00(\.0+)?)?$", "")
        clocks = as_text(batch.column(self.clock))
        return pc.if_else(pc.equal(clocks, ""), "", pc.binary_join_element_wise(days, clocks, " "))


def stated_offset(headings: Iterable[str]) -> int:
    match = re.search(rf"(?i)(?<![a-z])(UTC|GMT)(?![a-z]) ?({_OFFSET})?", "\n".join(headings))
    if match is None:
        return NO_OFFSET
    return (60 * int(match["hours"] or 0) + int(match["minutes"] or 0)) * (-1 if match["sign"] == "-" else 1)


def is_counted_time(cell: str) -> bool:
    if not re.match(_NUMBER, cell):
        return False
    number = float(cell.replace(",", "."))
    readings = [(number - _SPREADSHEET_EPOCH) * DAY, *(number * unit for unit in _EPOCH_UNITS)]
    return _is_packed(cell) or any(_EARLIEST_COUNTED <= time < _LATEST for time in readings)


def _is_packed(cell: str) -> bool:
    return len(cell) in (8, 12, 14) and cell.isdecimal() and re.match(_PACKED, cell) is not None


class TimeReader:
    """Reads a table's times. It looks through the table for the order of dates only if it has to."""

    def __init__(self, table: Table, options: Options, columns: Callable[[], Iterator[pa.Array]]) -> None:
        self._table, self._format, self._columns = table, options.time_format, columns
        self.order = options.dates

    def read(self, batch: Batch, column: TimeColumn) -> Stamps:
        cells = column.cells(batch)
        if self._format and not pa.types.is_timestamp(cells.type):
            clock, offset = _formatted(as_text(cells), self._format)
        elif column.counted and not any(map(_is_packed, as_text(cells[:20]).to_pylist())):
            clock, offset = _counted(as_text(cells))
        else:
            clock, offset = _standard(cells) or _written(as_text(cells), self._midnight)
        clock = np.where((clock >= _EARLIEST) & (clock < _LATEST), clock, NO_TIME)
        return Stamps(clock, np.where(offset == NO_OFFSET, np.int16(column.offset), offset))

    def _midnight(self, date: str) -> int:
        days = read_date(date)
        if self.order is None and len(set(days.values())) > 1:
            self.order = self._settle(date)
        return days.get(self.order, NO_TIME) if self.order else next(iter(days.values()), NO_TIME)

    def _settle(self, doubtful: str) -> DateOrder:
        seen = {order: np.empty(0, np.int64) for order in read_date(doubtful)}
        for cells in self._columns():
            dates: list[str] = []
            _written(cells, lambda date, dates=dates: dates.append(date) or 0)  # type: ignore[misc]
            for days in map(read_date, dates):
                seen = {order: seen[order] for order in seen if order in days} or seen
            for order in seen if len(seen) > 1 else ():
                clock = _written(cells, lambda date, order=order: read_date(date).get(order, NO_TIME)).clock  # type: ignore[misc]
                seen[order] = np.union1d(seen[order], clock[clock > 0])
            fits = [order for order, times in seen.items() if len(seen) == 1 or runs_through_midnight(times)]
            if len(fits) == 1:
                return fits[0]
        choices = " or ".join(f"--dates {order}" for order in ORDERS if order in seen)
        raise InputError(
            f"{self._table.name}: nothing settles which day {quote(doubtful)} is; give {choices}"
        )


def _all_with(clock: NDArray[np.int64], offset: int) -> Stamps:
    return Stamps(clock, np.full(len(clock), offset, np.int16))


def _standard(cells: pa.Array) -> Stamps | None:
    """The quick path: Parquet's own times, and ISO 8601 with no offset. Both round up to a millisecond."""
    with suppress(pa.ArrowInvalid, pa.ArrowNotImplementedError):
        if pa.types.is_string(cells.type):
            cells[:1].cast(pa.timestamp("ns"))  # Failing is slow, so fail on one cell.
            cells = cells.cast(pa.timestamp("ns"))
        nanoseconds = cells.cast(pa.timestamp("ns")).cast(pa.int64()).fill_null(0).to_numpy()
        return _all_with(-(-nanoseconds // 1_000_000), 0 if cells.type.tz else NO_OFFSET)
    return None


def _formatted(cells: pa.Array, pattern: str) -> Stamps:
    try:
        times = pd.to_datetime(cells.to_pandas(), format=pattern, errors="coerce", utc=True)
    except (ValueError, re.error) as error:
        raise InputError(f"--time-format {pattern!r}: {error}") from None
    clock = times.dt.ceil("ms").dt.tz_localize(None).to_numpy("datetime64[ms]").view(np.int64)
    return _all_with(clock, 0 if "%z" in pattern.lower() else NO_OFFSET)


def _counted(cells: pa.Array) -> Stamps:
    cells = pc.replace_substring(pc.if_else(pc.match_substring_regex(cells, _NUMBER), cells, "0"), ",", ".")
    number = np.minimum(cells.cast(pa.float64()).to_numpy(), 1e20)
    # A spreadsheet's days are rounded when saved: take the whole minute or second that they stand for.
    decimals = pc.max(pc.utf8_length(pc.replace_substring_regex(cells, r"^\d+\.?|[eE].*", ""))).as_py() or 0
    slack = max(0.51 * DAY / 10**decimals, 1)
    exact = clock = (number - _SPREADSHEET_EPOCH) * DAY
    for step in (1, 1000, 60_000):
        clock = np.where(
            abs(np.round(exact / step) * step - exact) <= slack, np.round(exact / step) * step, clock
        )
    clock[(clock < _EARLIEST_COUNTED) | (clock >= _LATEST)] = 0
    offset = np.full(len(number), NO_OFFSET, np.int16)
    for unit in _EPOCH_UNITS:
        fits = (number * unit >= _EARLIEST_COUNTED) & (number * unit < _LATEST)
        clock[fits], offset[fits] = np.ceil(np.round(number[fits] * unit, 2)), 0
    return Stamps(clock.astype(np.int64), offset)


class _Parts:
    """The groups of a pattern, matched once for each distinct text."""

    def __init__(self, texts: pa.Array, pattern: str) -> None:
        coded = texts.dictionary_encode()
        self._index, self._groups = coded.indices.to_numpy(), pc.extract_regex(coded.dictionary, pattern)
        self.matched = as_mask(self._groups.is_valid())[self._index]

    def each(self, group: str, read: Callable[[str], int]) -> NDArray[np.int64]:
        coded = pc.struct_field(self._groups, group).fill_null("").dictionary_encode()
        values = np.array([read(text) for text in coded.dictionary.to_pylist()], np.int64)
        return values[coded.indices.to_numpy()][self._index]

    def number(self, group: str) -> NDArray[np.int64]:
        return self.each(group, lambda text: int(text or 0))


def _written(cells: pa.Array, midnight: Callable[[str], int]) -> Stamps:
    """Cut each time at its first colon. Both halves repeat a great deal, so few need to be parsed."""
    if any(re.fullmatch(r"\d{8}[ T_-]?\d{4}(\d\d)?Z?", cell) for cell in cells[:20].to_pylist()):
        cells = pc.replace_substring_regex(cells, r"^(\d{8})[ T_-]?(\d\d)(\d\d)(\d\d)(Z?)$", r"\1 \2:\3:\4\5")
        cells = pc.replace_substring_regex(cells, r"^(\d{8})[ T_-]?(\d\d)(\d\d)(Z?)$", r"\1 \2:\3\4")
    timed = pc.match_substring(cells, ":")
    halves = pc.split_pattern(
        pc.binary_join_element_wise(cells, pc.if_else(timed, "", ":-"), ""), ":", max_splits=1
    )
    head = _Parts(
        pc.binary_join_element_wise(pc.list_element(halves, 0), pc.if_else(timed, ":", ""), ""), _HEAD
    )
    tail = _Parts(pc.list_element(halves, 1), _TAIL)
    half = head.each("half", ["", "上午", "下午"].index) + tail.each(
        "half", lambda t: ["", "a", "p"].index(t.lower())
    )
    day, hour = head.each("date", midnight), head.number("hour")
    millis = tail.each("fraction", lambda text: -(-1000 * int(text[:9] or 0) // 10 ** len(text[:9])))
    past_hour = 60_000 * tail.number("minute") + 1000 * tail.number("second") + tail.number("milli") + millis
    sound = head.matched & tail.matched & (day != NO_TIME) & ((hour <= 12) | (half == 0))
    sound &= (hour < 24) | ((hour == 24) & (past_hour == 0))
    hour = np.where(half == 0, hour, hour % 12 + 12 * (half - 1))
    sign = tail.each("sign", lambda text: {"+": 1, "-": -1}.get(text, 0))
    offset = sign * (60 * tail.number("hours") + tail.number("minutes"))
    offset[(sign == 0) & (tail.each("utc", len) == 0)] = NO_OFFSET
    return Stamps(np.where(sound, day + 3_600_000 * hour + past_hour, NO_TIME), offset.astype(np.int16))
