"""Rows and cells that hold no reading: which may be skipped, and which make a file unsafe to read."""

import re

import numpy as np
import pyarrow as pa

from softgauge_connectors.errors import InputError
from softgauge_connectors.history.files.table import Batch, Mask, Table, as_text
from softgauge_connectors.history.layout.layout import ColumnGroup
from softgauge_connectors.history.layout.sheet import Sheet
from softgauge_connectors.history.patterns import KEYED_TITLE, SIGN, VALUE_NAME, Kind, kind_of
from softgauge_connectors.history.report import ImportReport, quote

_MOST_SUMS = 12
"""More rows of numbers than this are no footer, but readings that have lost their times."""


class MalformedRows:
    """Watches one block's rows that have no time or too few cells.

    Below the last reading they are a footer, or a line cut short. Between readings they may hide a reading,
    or start another table with other columns, so only a comment or the same header again is let through.
    """

    def __init__(self, sheet: Sheet, block: ColumnGroup, report: ImportReport) -> None:
        self._table, self._block, self._report, header = sheet.table, block, report, sheet.sample.header
        self._header = {tuple(row[column] for column in block.columns) for row in header}
        self._doubt, self._doubt_line, self._sums, self._comment = "", 0, 0, -9
        self._titles = {row.line: title for row in header if (title := _title(row.cells))}
        named = block.tags or block.stacked
        self._top = {title for title in self._titles.values() if title[0] == "#" and not named}
        self._bare = all(VALUE_NAME.fullmatch(sheet.names[column]) for column in block.values)

    def titles(self, batch: Batch) -> pa.Array:
        """Give the title above each row. Those such as `Tag: ash` leave out all others."""
        keyed = {at: m["name"] for at, title in self._titles.items() if (m := KEYED_TITLE.fullmatch(title))}
        names = keyed or {at: title.strip("# ") for at, title in self._titles.items()}
        return pa.array(["", *names.values()]).take(np.searchsorted(list(names), batch.lines))

    def keep(self, batch: Batch, timed: Mask) -> Mask:
        """Flag the rows to read."""
        if not (kept := timed & (batch.widths >= self._block.width)).all():
            rest = batch.where(~kept)
            rest = rest.where(filled := rest.filled(self._block.columns))
            for line, row, short in zip(rest.lines.tolist(), rest.rows(), timed[~kept][filled], strict=True):
                (self._short if short else self._untimed)(line, row)
        if self._doubt and (batch.lines[kept] > self._doubt_line).any():
            raise InputError(self._doubt)
        return kept

    def _short(self, line: int, row: list[str]) -> None:
        if self._doubt:
            raise InputError(self._doubt)
        self._suspect(line, f"{len(row)} cells where other rows have {self._block.width}; mend or remove it")
        self._report.add("Skipped, a last row that is cut short", 1, self._table.at(line))

    def _untimed(self, line: int, row: list[str]) -> None:
        block, title = self._block, _title(row)
        cells = {column: row[column] if column < len(row) else "" for column in block.columns}
        time = " ".join(cells[column] for column in block.time.columns).strip()
        numbers = any(kind_of(cells[column]) is Kind.NUMBER for column in block.values)
        if is_title := title and not numbers and (title[0] == "#" or block.stacked):
            self._titles[line] = title
            if self._top and title not in self._top and not re.search(r"\d:\d", title):
                self._comment = line if line - self._comment > 5 else self._comment
        if is_title or tuple(cells.values()) in self._header:
            if line - self._comment <= 5 and (self._bare or not is_title):
                self._suspect(self._comment, "another table starts here; if this names it, give --stacked")
        elif numbers or time or not block.tags:
            cause = f"{quote(time)} is not a time like the others" if time else "the time is missing"
            cause = "the date is missing" if kind_of(time) is Kind.CLOCK else cause
            self._suspect(line, f"{cause}; mend the row, or see --dates, --time-format and --stacked")
            self._sums += numbers
            if self._sums > _MOST_SUMS or (numbers and (time[:1].isdigit() or kind_of(time) is Kind.STAMP)):
                raise InputError(self._doubt)
        first = next(filter(None, cells.values()))
        self._report.add("Skipped, rows with no time", 1, f"{self._table.at(line)}: {quote(first)}")

    def _suspect(self, line: int, problem: str) -> None:
        if not self._doubt:
            self._doubt_line, self._doubt = line, f"{self._table.at(line)}: {problem}"


def _title(row: list[str]) -> str:
    text = ",".join(filter(None, row))
    return text if text[0] == "#" or KEYED_TITLE.fullmatch(text) or (text in row and text[0] > "9") else ""


def check_nameless(table: Table, batch: Batch, column: int, report: ImportReport) -> None:
    """A number under no name means that the names, or that row's cells, have slipped."""
    rows = batch.where(batch.filled([column]))
    cells = as_text(rows.column(column)).to_pylist()
    for line, cell in zip(rows.lines, cells, strict=True):
        if kind_of(cell) is Kind.NUMBER or SIGN.fullmatch(cell):
            lost = f"{quote(cell)} is in column {column + 1}, which has no name"
            raise InputError(f"{table.at(line)}: {lost}; name the column, or look for a stray separator")
    if cells:
        report.add("Skipped, text under no name", len(cells), f"{table.at(rows.lines[0])}: {quote(cells[0])}")
