"""Which columns hold times, and which other columns go with each."""

import re
from dataclasses import dataclass
from itertools import pairwise

import pyarrow as pa
import pyarrow.compute as pc

from softgauge_connectors.errors import InputError
from softgauge_connectors.history.files.table import Batch, Table, as_text
from softgauge_connectors.history.options import Options
from softgauge_connectors.history.patterns import (
    QUALITY_SUFFIX,
    TIME_NAME,
    TIME_SUFFIX,
    VALUE_SUFFIX,
    Kind,
    fold,
)
from softgauge_connectors.history.report import quote
from softgauge_connectors.history.times.numeric import is_numeric_time, is_packed
from softgauge_connectors.history.times.offsets import check_named_zone, holds_offsets, stated_offset
from softgauge_connectors.history.times.sample import SampledRow, TableSample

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
    """The offsets from UTC, where those are a column of their own."""

    @property
    def columns(self) -> list[int]:
        return [column for column in (self.date, self.clock, self.zone) if column is not None]

    def cells(self, batch: Batch) -> pa.Array:
        if self.clock is None:
            return batch.column(self.date)
        coded = as_text(batch.column(self.date)).dictionary_encode()
        days = pc.replace_substring_regex(coded.dictionary, _MIDNIGHT, "").take(coded.indices)
        clocks = as_text(batch.column(self.clock))
        return pc.if_else(pc.equal(clocks, ""), "", pc.binary_join_element_wise(days, clocks, " "))


def find_times(table: Table, sample: TableSample, options: Options) -> dict[TimeColumn, list[int]]:
    """Give each other column to the time column on its left, or on its right where times come last."""
    times = _time_columns(sample, options.time_column)
    if not times:
        raise InputError(f"{table.at(sample.body[0].line)}: the times have no dates; add a column of dates")
    check_named_zone(table, sample, times[0].date, options.timezone)
    for column, cells in enumerate(sample.filled):
        halves = cells and {cell.lower() for cell in cells} <= {"am", "pm", "上午", "下午"}
        if halves and not any(re.search("(?i)shift|班", row[column]) for row in sample.header):
            raise InputError(f"{table.name}: column {column + 1} holds AM or PM; join it to the times")
    taken = {column for time in times for column in time.columns}
    others = [c for c in range(sample.width) if c not in taken]
    if len(times) == 1:
        return {times[0]: others}
    used = [c for c in others if sample.filled[c] or sample.header[-1][c]]
    edges = [time.date for time in times]
    spans = pairwise([*edges, sample.width] if used and used[-1] > edges[-1] else [-1, *edges])
    owners = {c: time for time, (a, b) in zip(times, spans, strict=True) for c in others if a < c < b}
    owners |= _namesakes(sample.header[-1], times, others)
    groups = {time: [c for c in others if owners.get(c) is time] for time in times}
    if not all(set(columns) & set(used) for columns in groups.values()):
        found = " and ".join(quote(sample.header[-1][column]) for column in edges[:4])
        raise InputError(f"{table.name}: {found} each hold times; choose one with --time-column")
    return groups


def _namesakes(names: SampledRow, times: list[TimeColumn], others: list[int]) -> dict[int, TimeColumn]:
    """Join `Ash_VALUE` and `Ash_QUALITY` to `Ash_TIMESTAMP`, on whichever side of it they stand."""
    stems = {TIME_SUFFIX.sub("", names[time.date]): time for time in times}
    if len(stems) < len(times):
        return {}
    named = {c: QUALITY_SUFFIX.sub("", VALUE_SUFFIX.sub("", names[c])) for c in others}
    return {c: stems[stem] for c, stem in named.items() if stem and stem in stems}


def _time_columns(sample: TableSample, chosen: str | None) -> list[TimeColumn]:
    kinds, every = sample.kinds, range(sample.width)
    counted = kinds[sample.anchor] is Kind.NUMBER
    if counted:
        found = [c for c in every if c == sample.anchor or _counts_time(sample, c)]
    else:
        found = [c for c in every if kinds[c] in (Kind.STAMP, Kind.DATE)]
    clocks = [c for c in every if kinds[c] is Kind.CLOCK]
    days = [c for c in every if _holds_days(sample, c)] if clocks else []
    pairs = {d: c for d, c in zip(days, clocks, strict=False) if abs(d - c) == 1 or len(days) == 1}
    found = sorted({*found, *pairs})
    if chosen:
        found = [
            c
            for c in found
            if any(fold(chosen) in (fold(row[c]), fold(row[pairs.get(c, c)])) for row in sample.header)
        ]
    elif len(found) == 2 and not pairs and found[1] - found[0] == 1 and Kind.STAMP in kinds:
        found = [c for c in found if kinds[c] is Kind.STAMP]
    elif found:
        # The block of a tag that has nothing to show, or nothing yet, is known by its heading.
        idle = [c for c in every[:-1] if kinds[c] in (Kind.BLANK, Kind.TEXT) and _is_headed_time(sample, c)]
        found = sorted({*found, *(c for c in idle if c - 1 not in found and c + 1 not in found)})
    zones = [c for c in every if holds_offsets(sample, c)]
    return [
        TimeColumn(
            c,
            pairs.get(c),
            counted and c not in pairs,
            stated_offset(sample, pairs.get(c, c)),
            next((zone for zone in zones if zone > c), zones[-1] if zones else None),
        )
        for c in found
    ]


def _is_headed_time(sample: TableSample, column: int) -> bool:
    """A bare T is more often a temperature."""
    return any(TIME_NAME.fullmatch(row[column]) and row[column].lower() != "t" for row in sample.header)


def _counts_time(sample: TableSample, column: int) -> bool:
    cells = sample.filled[column]
    return bool(cells) and _is_headed_time(sample, column) and is_numeric_time(cells[0])


def _holds_days(sample: TableSample, column: int) -> bool:
    cells = sample.filled[column]
    if sample.kinds[column] is Kind.STAMP:
        return all(re.search(_MIDNIGHT, cell) for cell in cells)
    return sample.kinds[column] is Kind.DATE or (_counts_time(sample, column) and is_packed(cells[0]))
