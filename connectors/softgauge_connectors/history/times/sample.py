"""The top of a table, cut into header and body at the first row that has a time."""

import re
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from itertools import zip_longest

from softgauge_connectors.errors import InputError
from softgauge_connectors.history.files.table import Table
from softgauge_connectors.history.options import Options
from softgauge_connectors.history.patterns import NO_YEAR, TIME_NAME, TIMES, Kind, fold, kind_of
from softgauge_connectors.history.times.numeric import is_numeric_time

_ROWS, _CELLS = 300, 4000


@dataclass(frozen=True)
class SampledRow:
    line: int
    cells: list[str]
    kinds: list[Kind]

    def __getitem__(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""

    def kind(self, column: int) -> Kind:
        return self.kinds[column] if column < len(self.kinds) else Kind.BLANK


@dataclass(frozen=True)
class TableSample:
    header: list[SampledRow]
    """Everything above the body: titles, names and units."""
    body: list[SampledRow]
    anchor: int
    """One column that surely holds times."""

    @cached_property
    def width(self) -> int:
        return max(len(row.cells) for row in self.header + self.body)

    @cached_property
    def kinds(self) -> list[Kind]:
        """What each column mostly holds."""
        columns = zip_longest(*(row.kinds for row in self.body), [Kind.BLANK] * self.width)
        return [max({*kinds} - {Kind.BLANK, None}, key=kinds.count, default=Kind.BLANK) for kinds in columns]

    @cached_property
    def filled(self) -> list[list[str]]:
        """Each column's cells, less the blanks."""
        columns = zip_longest(*(row.cells for row in self.body), [""] * self.width)
        return [list(filter(None, cells)) for cells in columns]

    def above(self, column: int) -> list[str]:
        return [fold(row[column]) for row in self.header]


def take_sample(table: Table, options: Options) -> TableSample | None:
    """Give None where no column holds times."""
    rows = _top_rows(table, options.time_format)
    for row in rows[len(rows) // 2 :][:1]:
        if cell := next(filter(NO_YEAR.fullmatch, row.cells), None):
            raise InputError(f"{table.at(row.line)}: {cell!r} has no year; export the dates with their years")
    counts = is_numeric_time if not options.epoch else lambda cell: kind_of(cell) is Kind.NUMBER
    name = fold(options.time_column[0]) if options.time_column else None
    chosen = (c for row in rows for c, cell in enumerate(row.cells) if fold(cell) == name)
    if (anchor := next(chosen, None) if name else _likeliest(rows, counts)) is None:
        return None
    stated = max(map(int, (options.header_rows or "-1").split(",")))
    timed = [row for row in rows if row.line > stated and (row.kind(anchor) in TIMES or counts(row[anchor]))]
    # Details of an export can have times in them, so look below the names where those can be told.
    headed = (row for row in rows if TIME_NAME.fullmatch(row[anchor]) and not set(row.kinds) & set(TIMES))
    top = next((row.line for row in headed if sum(map(bool, row.cells)) > 1), -1)
    below = [row for row in timed if row.line > top]
    body = below if len(timed) - len(below) <= min(5, len(below) - 1) else timed
    start = next((row for row in body if top >= 0 or sum(map(bool, row.cells)) > 1), None)
    if start is rows[0]:
        raise InputError(f"{table.at(start.line)}: the readings start with no names above them; add a row")
    return TableSample(rows[: rows.index(start)], body[body.index(start) :], anchor) if start else None


def _top_rows(table: Table, time_format: str | None) -> list[SampledRow]:
    def classify(cell: str) -> Kind:
        with suppress(ValueError, re.error):
            datetime.strptime(cell, time_format or "")  # noqa: DTZ007
            return Kind.STAMP
        return kind_of(cell)

    rows: list[SampledRow] = []
    for batch in table.batches():
        wanted = min(_ROWS, max(60, _CELLS // max(len(batch.columns), 1)))
        filled = batch.filled(range(len(batch.columns)))
        batch = batch.where(filled & (filled.cumsum() <= wanted - len(rows)))
        for line, cells in zip(batch.lines.tolist(), batch.rows(), strict=True):
            rows.append(SampledRow(line, cells, list(map(classify if time_format else kind_of, cells))))
        if len(rows) >= wanted:
            break
    return rows


def _likeliest(rows: list[SampledRow], counts: Callable[[str], bool]) -> int | None:
    """Find the fullest column of written times or, with none, a column of epoch or spreadsheet times."""
    numbered = sum(Kind.NUMBER in row.kinds for row in rows)
    written = Counter(c for row in rows for c, kind in enumerate(row.kinds) if kind in TIMES)
    for column, count in written.most_common(1):
        if count >= numbered / 2:
            return column
    counted = Counter(c for row in rows for c, cell in enumerate(row.cells) if counts(cell))
    columns = sorted(column for column, count in counted.items() if count > numbered / 2)
    fitting = [column for column in columns if _counts_time([row[column] for row in rows], column)]
    sparse = [column for column in written if any(TIME_NAME.fullmatch(row[column]) for row in rows)]
    return next(iter(fitting + sparse), None)


def _counts_time(cells: list[str], column: int) -> bool:
    """A flow, a total or elapsed seconds can look like such times, so it takes a fitting name, or none."""
    if {len(cell) for cell in cells if is_numeric_time(cell)} == {5}:
        return any(re.fullmatch("(?i)date|datum|fecha|日期", cell) for cell in cells)
    return any(map(TIME_NAME.fullmatch, cells)) or (column == 0 and Kind.TEXT not in map(kind_of, cells))
