"""Rows and cells that hold no reading: which may be skipped, and which make a file unsafe to read."""

from softgauge_connectors.errors import InputError
from softgauge_connectors.history.layout import Block
from softgauge_connectors.history.sample import Sample
from softgauge_connectors.history.table import Batch, Mask, Table, as_text
from softgauge_connectors.history.tally import Tally, quote
from softgauge_connectors.history.words import Kind, kind_of


class Strays:
    """Watches one block's rows that have no time or too few cells.

    Below the last reading they are a footer, or a line cut short. Between readings they may hide a reading,
    or start another table with other columns, so only a comment or the same header again is let through.
    """

    def __init__(self, table: Table, sample: Sample, block: Block, tally: Tally) -> None:
        self._table, self._block, self._tally = table, block, tally
        self._header = {tuple(row[column] for column in block.columns) for row in sample.header}
        self._doubt: tuple[int, str] | None = None

    def keep(self, batch: Batch, timed: Mask) -> Mask:
        """Flag the rows to read."""
        kept = timed & (batch.widths >= self._block.width)
        if not kept.all():
            rest = batch.where(~kept)
            filled = rest.filled(self._block.columns)
            strays = rest.where(filled)
            for line, row, has_time in zip(
                strays.lines.tolist(), strays.rows(), timed[~kept][filled], strict=True
            ):
                self._judge(line, row, has_time)
        if self._doubt and (batch.lines[kept] > self._doubt[0]).any():
            raise InputError(self._doubt[1])
        return kept

    def _judge(self, line: int, row: list[str], has_time: bool) -> None:
        block, place = self._block, self._table.at(line)
        cells = {column: row[column] if column < len(row) else "" for column in block.columns}
        if has_time:
            if self._doubt:
                raise InputError(self._doubt[1])
            self._doubt = (
                line,
                f"{place}: {len(row)} cells where other rows have {block.width}; mend or remove it",
            )
            self._tally.add("Skipped, a last row that is cut short", 1, place)
            return
        time = " ".join(cells[column] for column in block.time.columns).strip()
        numbers = any(kind_of(cells[column]) is Kind.NUMBER for column in block.values)
        harmless = row[0].startswith("#") and not numbers
        harmless |= tuple(cells.values()) in self._header or (bool(block.tags) and not time and not numbers)
        if not harmless:
            cause = f"{quote(time)} is not a time like the others" if time else "the time is missing"
            self._doubt = self._doubt or (
                line,
                f"{place}: {cause}; mend the row, or see --dates and --time-format",
            )
            if numbers and (time[:1].isdigit() or kind_of(time) is Kind.STAMP):
                raise InputError(self._doubt[1])
        self._tally.add(
            "Skipped, rows with no time", 1, f"{place}: {quote(next(filter(None, cells.values())))}"
        )


def check_nameless(table: Table, batch: Batch, column: int, tally: Tally) -> None:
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
        tally.add("Skipped, text under no name", len(cells), f"{table.at(rows.lines[0])}: {quote(cells[0])}")
