"""The top of a table, cut into header and body at the first row that has a time."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from itertools import zip_longest

from softgauge_connectors.errors import InputError
from softgauge_connectors.history.files.table import Table
from softgauge_connectors.history.options import Options
from softgauge_connectors.history.patterns import TIME_NAME, TIMES, Kind, fold, kind_of
from softgauge_connectors.history.times.numeric import is_numeric_time

_ROWS = 300
_CELLS = 4000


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
        columns = zip_longest(
            *(row.kinds for row in self.body), [Kind.BLANK] * self.width, fillvalue=Kind.BLANK
        )
        return [max(set(kinds) - {Kind.BLANK}, key=kinds.count, default=Kind.BLANK) for kinds in columns]

    @cached_property
    def filled(self) -> list[list[str]]:
        """Each column's cells, less the blanks."""
        columns = zip_longest(*(row.cells for row in self.body), [""] * self.width)
        return [list(filter(None, cells)) for cells in columns]


def take_sample(table: Table, options: Options) -> TableSample | None:
    """Give None where no column holds times."""
    rows = _top_rows(table, _classifier(options.time_format))
    anchor = _chosen(rows, options.time_column) if options.time_column else _likeliest(rows)
    if anchor is None:
        return None
    timed = [row.kind(anchor) in TIMES or is_numeric_time(row[anchor]) for row in rows]
    if not any(timed):
        return None
    # Details of an export can have times in them, so look below the names where those can be told.
    names = (
        index
        for index, row in enumerate(rows)
        if TIME_NAME.fullmatch(row[anchor])
        and not set(row.kinds) & set(TIMES)
        and sum(map(bool, row.cells)) > 1
    )
    top = next(names, 0)
    if sum(timed[:top]) > min(5, sum(timed[top:]) - 1):
        top = 0
    starts = [i for i in range(top, len(rows)) if timed[i]]
    start = starts[0] if top else next((i for i in starts if sum(map(bool, rows[i].cells)) > 1), starts[0])
    if start == 0:
        raise InputError(
            f"{table.at(rows[0].line)}: the readings start with no names above them; add a row of names"
        )
    return TableSample(rows[:start], [row for i, row in enumerate(rows) if i >= start and timed[i]], anchor)


def _classifier(time_format: str | None) -> Callable[[str], Kind]:
    if time_format is None:
        return kind_of

    def classify(cell: str) -> Kind:
        try:
            datetime.strptime(cell, time_format)  # noqa: DTZ007
        except (ValueError, re.error):
            return kind_of(cell)
        return Kind.STAMP

    return classify


def _top_rows(table: Table, classify: Callable[[str], Kind]) -> list[SampledRow]:
    rows: list[SampledRow] = []
    for batch in table.batches():
        wanted = min(_ROWS, max(60, _CELLS // max(len(batch.columns), 1)))
        batch = batch.where(batch.filled(range(len(batch.columns)))).head(max(wanted - len(rows), 0))
        for line, cells in zip(batch.lines.tolist(), batch.rows(), strict=True):
            rows.append(SampledRow(line, cells, [classify(cell) for cell in cells]))
        if len(rows) >= wanted:
            break
    return rows


def _chosen(rows: list[SampledRow], name: str) -> int | None:
    return next((c for row in rows for c, cell in enumerate(row.cells) if fold(cell) == fold(name)), None)


def _likeliest(rows: list[SampledRow]) -> int | None:
    """Find the fullest column of written times or, with none, a column of epoch or spreadsheet times."""
    numbered = sum(Kind.NUMBER in row.kinds for row in rows)
    written = Counter(c for row in rows for c, kind in enumerate(row.kinds) if kind in TIMES)
    for column, count in written.most_common(1):
        if count >= numbered / 2:
            return column
    counted = Counter(c for row in rows for c, cell in enumerate(row.cells) if is_numeric_time(cell))
    columns = sorted(column for column, count in counted.items() if count > numbered / 2)
    fitting = [column for column in columns if _counts_time([row[column] for row in rows], column)]
    sparse = [column for column in written if any(TIME_NAME.fullmatch(row[column]) for row in rows)]
    return next(iter(fitting + sparse), None)


def _counts_time(cells: list[str], column: int) -> bool:
    """A flow, a total or elapsed seconds can look like such times, so it takes a fitting name or place."""
    numbers = list(filter(is_numeric_time, cells))
    if all(len(number) == 5 for number in numbers):
        return any(re.fullmatch("(?i)date|datum|fecha|日期", cell) for cell in cells)
    unnamed = all(kind_of(cell) is not Kind.TEXT for cell in cells)
    first = column == 0 and (unnamed or re.match(r"\d{9}", numbers[0]) is not None)
    return first or any(map(TIME_NAME.fullmatch, cells))
