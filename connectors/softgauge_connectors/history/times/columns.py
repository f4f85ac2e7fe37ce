"""Which columns hold times, and which other columns go with each."""

import re
from dataclasses import dataclass
from itertools import pairwise

import pyarrow as pa
import pyarrow.compute as pc

from softgauge_connectors.errors import InputError
from softgauge_connectors.history import patterns
from softgauge_connectors.history.files.table import Batch, Table, as_text
from softgauge_connectors.history.options import Options
from softgauge_connectors.history.patterns import TIMES, Kind, fold
from softgauge_connectors.history.report import quote
from softgauge_connectors.history.times.numeric import is_numeric_time, is_packed
from softgauge_connectors.history.times.offsets import check_named_zone, holds_offsets, stated_offset
from softgauge_connectors.history.times.sample import TableSample

_MIDNIGHT = r"[ T]0?0:00(:00(\.0+)?)?$"


@dataclass(frozen=True)
class TimeColumn:
    date: int
    clock: int | None
    """The time of day, where that is a column of its own."""
    counted: bool
    """Whether it holds numbers: epoch or spreadsheet times."""
    offset: int
    """What the header says, as in `Time (UTC)`."""
    zone: int | None
    millis: int | None = None
    """The offsets from UTC and the milliseconds, where those are columns of their own."""

    @property
    def columns(self) -> list[int]:
        return [column for column in (self.date, self.clock, self.zone, self.millis) if column is not None]

    def cells(self, batch: Batch) -> pa.Array:
        if self.clock is None:
            return batch.column(self.date)
        coded = as_text(batch.column(self.date)).dictionary_encode()
        days = pc.replace_substring_regex(coded.dictionary, _MIDNIGHT, "").take(coded.indices)
        clocks = as_text(batch.column(self.clock))
        return pc.if_else(pc.equal(clocks, ""), "", pc.binary_join_element_wise(days, clocks, " "))


def find_times(table: Table, sample: TableSample, options: Options) -> dict[TimeColumn, list[int]]:
    """Give each other column to the time column on its left, or on its right where times come last."""
    every = [c for c in range(sample.width) if not {*sample.above(c)} & {*map(fold, options.ignore_column)}]
    if not (times := _time_columns(sample, every, {*map(fold, options.time_column)})):
        raise InputError(f"{table.at(sample.body[0].line)}: the date is missing, or has no year")
    check_named_zone(table, sample, times[0].date, options.timezone)
    others = [c for c in range(sample.width) if not any(c in time.columns for time in times)]
    for c in (c for c in others if c in every and sample.filled[c]):
        halves = {*map(fold, sample.filled[c])} <= {"am", "pm", "上午", "下午"}
        if halves and not re.search("shift|班", "".join(sample.above(c))):
            raise InputError(f"{table.name}: column {c + 1} holds AM or PM; join it to the times")
        counts = _counts_time(sample, c) and not _is_headed(sample, sample.anchor)
        echo = all(re.sub(_MIDNIGHT, "", row[c]) in row[times[0].date] for row in sample.body)
        if (counts or sample.kinds[c] in TIMES) and not (echo or options.time_column):
            raise two_times(table, sample, [times[0].clock or times[0].date, c])
    if len(times) == 1:
        return {times[0]: others}
    used = [c for c in others if sample.filled[c] or sample.header[-1][c]]
    edges = [time.date for time in times]
    spans = pairwise([*edges, sample.width] if used and used[-1] > edges[-1] else [-1, *edges])
    owners = {c: time for time, (a, b) in zip(times, spans, strict=True) for c in others if a < c < b}
    # `Ash_VALUE` and `Ash_QUALITY` go with `Ash_TIMESTAMP`, on whichever side of it they stand.
    stems = {patterns.TIME_SUFFIX.sub("", sample.header[-1][time.date]): time for time in times}
    for c in others if len(stems) == len(times) else ():
        stem = patterns.QUALITY_SUFFIX.sub("", patterns.VALUE_SUFFIX.sub("", sample.header[-1][c]))
        owners |= {c: stems[stem]} if stem and stem in stems else {}
    if not all(any(owners.get(c) is time for c in used) for time in times):
        raise two_times(table, sample, edges)
    return {time: [c for c in others if owners.get(c) is time] for time in times}


def two_times(table: Table, sample: TableSample, columns: list[int]) -> InputError:
    names = max(sample.header, key=lambda row: sum(len(row[c]) for c in columns if row.kind(c) is Kind.TEXT))
    found = " and ".join(quote(names[column]) for column in columns[:4])
    return InputError(f"{table.name}: {found} each hold times; choose one with --time-column")


def _time_columns(sample: TableSample, every: list[int], named: set[str]) -> list[TimeColumn]:
    kinds, chosen = sample.kinds, {c for c in every if named & {*sample.above(c)}}
    found = [c for c in every if kinds[c] in (Kind.STAMP, Kind.DATE)]
    if counted := kinds[sample.anchor] is Kind.NUMBER:
        found = [c for c in every if c == sample.anchor or c in chosen or _counts_time(sample, c)]
    clocks = [c for c in every if kinds[c] is Kind.CLOCK]
    days = [c for c in every if clocks and _holds_days(sample, c)]
    clocks.sort(key=lambda c: len(days) == 1 and c not in chosen)
    pairs = {d: c for d, c in zip(days, clocks, strict=False) if abs(d - c) == 1 or len(days) == 1}
    found = sorted({*found, *pairs})
    if chosen:
        found = [c for c in found if {c, pairs.get(c)} & chosen]
    elif len(found) == 2 and not pairs and found[1] - found[0] == 1 and Kind.STAMP in kinds:
        found = [c for c in found if kinds[c] is Kind.STAMP]
    elif found:
        # The block of a tag that has nothing to show, or nothing yet, is known by its heading.
        idle = [c for c in every[:-1] if kinds[c] in (Kind.BLANK, Kind.TEXT) and _is_headed(sample, c)]
        found = sorted({*found, *(c for c in idle if c - 1 not in found and c + 1 not in found)})
    zones = [c for c in every if holds_offsets(sample, c)]
    times = []
    for c, clock in ((c, pairs.get(c, c)) for c in found):
        zone, after = next((z for z in zones if z > c), max(zones, default=None)), max(c, clock) + 1
        names = (row[after].removeprefix(row[clock]) for row in sample.header if row[clock])
        headed = any(map(patterns.MILLISECOND_NAME.fullmatch, names))
        fits = headed and all(re.fullmatch(r"\d{1,3}", row[after]) for row in sample.body)
        offset = stated_offset(sample, clock)
        times.append(
            TimeColumn(c, pairs.get(c), counted and c == clock, offset, zone, after if fits else None)
        )
    return times


def _is_headed(sample: TableSample, column: int) -> bool:
    """Say whether it is headed as a time. A bare T is more often a temperature."""
    return any(patterns.TIME_NAME.fullmatch(name) and name != "t" for name in sample.above(column))


def _counts_time(sample: TableSample, column: int) -> bool:
    return _is_headed(sample, column) and any(map(is_numeric_time, sample.filled[column][:1]))


def _holds_days(sample: TableSample, column: int) -> bool:
    cells, kind = sample.filled[column], sample.kinds[column]
    if kind is Kind.STAMP:
        return all(re.search(_MIDNIGHT, cell) for cell in cells)
    return kind is Kind.DATE or (_counts_time(sample, column) and is_packed(cells[0]))
