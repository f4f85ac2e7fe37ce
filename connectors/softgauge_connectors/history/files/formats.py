"""Opens a file by what is in it, whatever its suffix: Parquet, a workbook or text."""

import zipfile
from collections.abc import Iterator
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, CellError

from softgauge_connectors.errors import InputError
from softgauge_connectors.history.files.table import MAX_FILE_BYTES, MAX_READINGS, Batch, Table, refuse_past
from softgauge_connectors.history.files.text import open_text
from softgauge_connectors.history.options import Options

_BATCH_CELLS = 500_000


def open_tables(path: Path, options: Options) -> Iterator[Table]:
    with path.open("rb") as file:
        magic = file.read(4)
    if magic == b"PAR1":
        yield Table(str(path), "Parquet", partial(_parquet_batches, path))
    elif magic in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"):
        yield from _sheets(path, options.sheet)
    else:
        yield open_text(path, options)


def _parquet_batches(path: Path) -> Iterator[Batch]:
    """The names are row 0."""
    try:
        with pyarrow.parquet.ParquetFile(path, pre_buffer=False) as file:
            names, line = file.schema_arrow.names, 1
            refuse_past(4 * MAX_READINGS, file.metadata.num_rows * len(names), "cells", str(path))
            yield Batch.of_rows([0], [names])
            for rows in file.iter_batches(_BATCH_CELLS // max(len(names), 1) + 1, use_threads=False):
                yield Batch.of_columns(line, [_plain(column) for column in rows.columns])
                line += rows.num_rows
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{path}: cannot read this Parquet file: {' '.join(str(error).split())}") from None


def _plain(cells: pa.Array) -> pa.Array:
    if pa.types.is_timestamp(cells.type) or pa.types.is_float64(cells.type):
        return cells
    return cells.cast(pa.string()).fill_null("")


def _sheets(path: Path, chosen: str | None) -> Iterator[Table]:
    try:
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                unpacked = sum(member.file_size for member in archive.infolist())
            refuse_past(MAX_FILE_BYTES, unpacked, "bytes when unpacked", str(path))
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
            if chosen is not None and chosen not in book.sheet_names:
                raise InputError(f"{path}: no sheet {chosen!r}; choose from {', '.join(book.sheet_names)}")
            for name in book.sheet_names if chosen is None else [chosen]:
                batches = partial(_sheet_batches, book.get_sheet_by_name(name, load_merged_cells=False))
                yield Table(f"{path}, sheet {name!r}", "a worksheet", batches)
    except (CalamineError, zipfile.BadZipFile) as error:
        raise InputError(f"{path}: not a readable workbook ({error}); save it as CSV, or unzip it") from None


def _sheet_batches(sheet: CalamineSheet) -> Iterator[Batch]:
    if sheet.start is None:
        return
    rows, line = sheet.iter_rows(preserve_errors=True), 1
    while some := list(islice(rows, min(100 * line, 10_000))):
        yield Batch.of_columns(line, [_sheet_column(cells) for cells in zip(*some, strict=True)])
        line += len(some)


def _sheet_column(cells: tuple[Any, ...]) -> pa.Array:
    """Whole numbers may be codes or packed dates, so they become text with all their digits."""
    if set(map(type, cells)) == {float} and not all(map(float.is_integer, cells)):
        return pa.array(cells, pa.float64())
    return pa.array(map(_format, cells), pa.string())


def _format(cell: object) -> str:
    """An exponent keeps a true number from being taken for text such as 1.234, which may be thousands."""
    if not isinstance(cell, float):
        return cell.value if isinstance(cell, CellError) else str(cell)
    text = repr(cell)
    return text[:-2] if text.endswith(".0") else text if "e" in text else text + "e0"
