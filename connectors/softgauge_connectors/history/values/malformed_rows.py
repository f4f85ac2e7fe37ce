"""Rows and cells that hold no reading: which may be skipped, and which make a file unsafe to read."""

from softgauge_connectors.errors import InputError
from softgauge_connectors.history.files.table import Batch, Mask, Table, as_text
from softgauge_connectors.history.layout.layout import ColumnGroup
from softgauge_connectors.history.patterns import Kind, kind_of
from softgauge_connectors.history.report import ImportReport, quote
from softgauge_connectors.history.times.sample import TableSample

_MOST_SUMS = 12
"""More rows of numbers than this are no footer, but readings that have lost their times."""


class MalformedRows:
    """Watches one block's rows that have no time or too few cells.

    Below the last reading they are a footer, or a line cut short. Between readings they may hide a reading,
    or start another table with other columns, so only a comment or the same header again is let through.
    """

    def __init__(self, table: Table, sample: TableSample, block: ColumnGroup, report: ImportReport) -> None:
        self._table, self._block, self._report = table, block, report
        self._header = {tuple(row[column] for column in block.columns) for row in sample.header}
        self._doubt, self._doubt_line, self._sums = "", 0, 0

    def keep(self, batch: Batch, timed: Mask) -> Mask:
        """Flag the rows to read."""
        kept = timed & (batch.widths >= self._block.width)
        if not kept.all():
            rest = batch.where(~kept)
            filled = rest.filled(self._block.columns)
            malformed, are_timed = rest.where(filled), timed[~kept][filled]
            for line, row, has_time in zip(
                malformed.lines.tolist(), malformed.rows(), are_timed, strict=True
            ):
                (self._short if has_time else self._untimed)(line, row)
        if self._doubt and (batch.lines[kept] > self._doubt_line).any():
            raise InputError(self._doubt)
        return kept

    def _short(self, line: int, row: list[str]) -> None:
        if self._doubt:
            raise InputError(self._doubt)
        self._suspect(line, f"{len(row)} cells where other rows have {self._block.width}; mend or remove it")
        self._report.add("Skipped, a last row that is cut short", 1, self._table.at(line))

    def _untimed(self, line: int, row: list[str]) -> None:
        block = self._block
        cells = {column: row[column] if column < len(row) else "" for column in block.columns}
        time = " ".join(cells[column] for column in block.time.columns).strip()
        numbers = any(kind_of(cells[column]) is Kind.NUMBER for column in block.values)
        is_remark = not numbers and (row[0].startswith("#") or (bool(block.tags) and not time))
        if not (is_remark or tuple(cells.values()) in self._header):
            cause = f"{quote(time)} is not a time like the others" if time else "the time is missing"
            self._suspect(line, f"{cause}; mend the row, or see --dates and --time-format")
            self._sums += numbers
            if self._sums > _MOST_SUMS or (numbers and (time[:1].isdigit() or kind_of(time) is Kind.STAMP)):
                raise InputError(self._doubt)
        first = next(filter(None, cells.values()))
        self._report.add("Skipped, rows with no time", 1, f"{self._table.at(line)}: {quote(first)}")

    def _suspect(self, line: int, problem: str) -> None:
        if not self._doubt:
            self._doubt_line, self._doubt = line, f"{self._table.at(line)}: {problem}"


def check_nameless(table: Table, batch: Batch, column: int, report: ImportReport) -> None:
    """A number under no name means that the names, or that row's cells, have slipped."""
    rows = batch.where(batch.filled([column]))
    cells = as_text(rows.column(column)).to_pylist()
    for line, cell in zip(rows.lines, cells, strict=True):
        if kind_of(cell) is Kind.NUMBER:
            raise InputError(
                f"{table.at(line)}: {quote(cell)} is in column {column + 1}, which has no name; "
                "name the column, or look for a stray separator"
            )
    if cells:
        report.add("Skipped, text under no name", len(cells), f"{table.at(rows.lines[0])}: {quote(cells[0])}")
