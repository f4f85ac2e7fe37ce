"""A grid of cells, read in batches so that a large file never sits in memory as text."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import zip_longest

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from softgauge_connectors.errors import InputError

PADDING = " \t\n\0\N{NO-BREAK SPACE}\N{IDEOGRAPHIC SPACE}\N{ZERO WIDTH NO-BREAK SPACE}"
MAX_FILE_BYTES = 4 * 10**9
MAX_READINGS = 250_000_000

Mask = NDArray[np.bool_]
Columns = Callable[[], Iterator[pa.Array]]
"""Starts another pass over some columns, which come as one array of text for each batch."""


def as_text(cells: pa.Array) -> pa.Array:
    """Give cells as text with no padding, and "" for a null."""
    if pa.types.is_timestamp(cells.type):
        cells = cells.cast(pa.timestamp(cells.type.unit))
    return pc.utf8_trim(cells.cast(pa.string()).fill_null(""), PADDING)


def as_mask(flags: pa.Array) -> Mask:
    return np.asarray(flags.to_numpy(zero_copy_only=False))


def refuse_past(limit: int, size: int, unit: str, name: str) -> None:
    if size > limit:
        raise InputError(f"{name}: past the limit of {limit:,} {unit}; export shorter spans or fewer tags")


@dataclass(frozen=True)
class Batch:
    """Some rows. Columns hold text, or a file's own times and doubles."""

    lines: NDArray[np.uint32]
    widths: NDArray[np.uint32]
    """How many cells each row had before it was padded."""
    columns: list[pa.Array]

    @classmethod
    def of_columns(cls, first_line: int, columns: list[pa.Array]) -> "Batch":
        lines = np.arange(first_line, first_line + len(columns[0]), dtype=np.uint32)
        return cls(lines, np.full_like(lines, len(columns)), columns)

    @classmethod
    def of_rows(cls, lines: Sequence[int], rows: Sequence[Sequence[str]]) -> "Batch":
        columns = [pa.array(cells, pa.string()) for cells in zip_longest(*rows, fillvalue="")]
        return cls(np.array(lines, np.uint32), np.array([len(row) for row in rows], np.uint32), columns)

    def __len__(self) -> int:
        return len(self.lines)

    def column(self, index: int) -> pa.Array:
        return self.columns[index] if index < len(self.columns) else pa.repeat("", len(self))

    def where(self, kept: Mask, only: Collection[int] = ()) -> "Batch":
        """Keep some rows. With `only`, the other columns may come back blank."""
        if kept.all():
            return self
        flags, blank = pa.array(kept), pa.repeat("", int(kept.sum()))
        columns = [c.filter(flags) if not only or i in only else blank for i, c in enumerate(self.columns)]
        return Batch(self.lines[kept], self.widths[kept], columns)

    def filled(self, indices: Sequence[int]) -> Mask:
        """Flag the rows that have anything in these columns."""
        filled = np.zeros(len(self), bool)
        for index in indices:
            if not filled.all():
                filled |= as_mask(pc.not_equal(as_text(self.column(index)), ""))
        return filled

    def rows(self) -> list[list[str]]:
        cells = zip(*(as_text(column).to_pylist() for column in self.columns), strict=True)
        return [list(row[:width]) for row, width in zip(cells, self.widths.tolist(), strict=False)]


@dataclass(frozen=True)
class Table:
    """A text file, a Parquet file or one sheet. Each call of `batches` starts again from the top."""

    name: str
    form: str
    batches: Callable[[], Iterator[Batch]]
    row_word: str = "row"

    def at(self, line: int | np.uint32) -> str:
        return f"{self.name}, {self.row_word} {line}"
