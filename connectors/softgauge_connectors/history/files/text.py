"""Delimited text, gzipped or not."""

import csv
import gzip
import io
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path

import charset_normalizer
import pyarrow as pa
import pyarrow.csv

from softgauge_connectors.errors import InputError
from softgauge_connectors.history.files.table import MAX_FILE_BYTES, PADDING, Batch, Table, refuse_past
from softgauge_connectors.history.options import Options
from softgauge_connectors.history.patterns import TIMES, Kind, kind_of

_NARROW = ["utf_8", "cp1252", "gb18030"]
_WIDE = ["utf_16", "utf_16_le", "utf_16_be"]
_SEPARATORS = ",;\t|"
_FIRST_CHUNK = 1 << 14
"""Small, because title rows make it ragged and so send it down the slow path."""
_CHUNK, _ENCODING_SAMPLE, _MAX_LINE = 1 << 22, 1 << 16, 1 << 20


def open_text(path: Path, options: Options) -> Table:
    encoding = options.encoding or _find_encoding(path)
    separator = "\t" if options.separator in ("tab", r"\t") else options.separator
    separator = separator or _find_separator(path, encoding)
    form = f"{encoding} text with {separator!r} between cells"
    return Table(str(path), form, lambda: _batches(path, encoding, separator), "line")


@contextmanager
def _open(path: Path) -> Iterator[io.BufferedReader | gzip.GzipFile]:
    try:
        with path.open("rb") as file:
            yield gzip.GzipFile(fileobj=file) if file.peek(2)[:2] == b"\x1f\x8b" else file
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise InputError(f"{path}: damaged or cut short ({error}); copy it again") from None


def _find_encoding(path: Path) -> str:
    """Ask the library about the first stretch that is not plain ASCII, which can be far down the file."""
    with _open(path) as file:
        while (chunk := file.read(_ENCODING_SAMPLE)).isascii() and b"\0" not in chunk[:2]:
            refuse_past(MAX_FILE_BYTES, file.tell(), "bytes", str(path))
            if not chunk:
                return "utf_8"
        if not (wide := b"\0" in chunk[:200]):
            # It misjudges a few words, such as one row of names, unless they are repeated.
            lines = (chunk + file.readline(_MAX_LINE)).splitlines()
            chunk = b"".join(line + b"\n" for line in lines if not line.isascii())
            chunk *= 1 + 1000 // (len(chunk) + 1)
    matches = charset_normalizer.from_bytes(chunk, cp_isolation=_WIDE if wide else _NARROW, threshold=1)
    if not matches:
        raise InputError(f"{path}: not CSV, Excel or Parquet; if it is text, give --encoding")
    return max((match.encoding for match in matches), key=lambda name: name == "utf_8")


def _chunks(path: Path, encoding: str) -> Iterator[tuple[int, str]]:
    """Give whole lines, with the number of the first."""
    line, size = 1, _FIRST_CHUNK
    try:
        with _open(path) as file, io.TextIOWrapper(file, encoding) as text:
            while chunk := text.read(size):
                rest = text.readline(_MAX_LINE)
                refuse_past(_MAX_LINE - 1, len(rest), "characters in a line", str(path))
                refuse_past(MAX_FILE_BYTES, file.tell(), "bytes", str(path))
                lines, quotes = [chunk := chunk + rest], '"' in chunk and chunk.count('"')
                while quotes % 2 and len(lines) < 100:  # A quoted cell may have line breaks in it.
                    lines.append(text.readline(_MAX_LINE))
                    quotes += lines[-1].count('"')
                yield line, (chunk := "".join(lines)).removeprefix("\N{ZERO WIDTH NO-BREAK SPACE}")
                line, size = line + chunk.count("\n"), min(16 * size, _CHUNK)
    except UnicodeError as error:
        raise InputError(f"{path}: not {encoding} throughout ({error}); give --encoding") from None
    except LookupError:
        raise InputError(f"unknown encoding {encoding!r}; try utf-8, utf-16, gbk or latin-1") from None


def _find_separator(path: Path, encoding: str) -> str:
    """Take the one that leaves most cells whole. `csv.Sniffer` is misled by titles and decimal commas."""
    lines = (line for _, chunk in _chunks(path, encoding) for line in chunk.split("\n"))
    sample = [line[:150] for line in islice((line for line in lines if line.strip(",;| \t")), 100)]

    def whole_cells(separator: str) -> int:
        rows = (next(csv.reader([line], delimiter=separator, skipinitialspace=True)) for line in sample)
        kinds = [[kind_of(cell.strip(PADDING)) for cell in row] for row in rows if len(row) > 1]
        # A whole time counts for more, since a wrong separator can cut numbers into numbers.
        return sum(1000 * any(kind in TIMES for kind in row) + row.count(Kind.NUMBER) for row in kinds)

    return max(reversed(_SEPARATORS), key=whole_cells)


def _batches(path: Path, encoding: str, separator: str) -> Iterator[Batch]:
    width = 1
    for line, chunk in _chunks(path, encoding):
        batch = _even_rows(chunk, line, separator, width) or _any_rows(path, chunk, line, separator)
        width = int(sorted(batch.widths[-9:])[len(batch.widths[-9:]) // 2]) if len(batch) else 1
        yield batch


def _even_rows(chunk: str, line: int, separator: str, width: int) -> Batch | None:
    """Split lines quickly, if each is empty or has `width` cells."""
    if width < 2 or separator == " " or f'{separator} "' in chunk:
        return None
    names, data = [str(index) for index in range(width)], chunk.encode()
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(data),
            pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=len(data) + 1),
            pyarrow.csv.ParseOptions(delimiter=separator, ignore_empty_lines=False),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
        )
    except pa.ArrowInvalid:
        return None
    if '"' in chunk and table.num_rows != chunk.count("\n") + (not chunk.endswith("\n")):
        return None
    return Batch.of_columns(line, [column.combine_chunks() for column in table.columns])


def _any_rows(path: Path, chunk: str, line: int, separator: str) -> Batch:
    reader = csv.reader(io.StringIO(chunk), delimiter=separator, skipinitialspace=True)
    lines, rows = [line], []
    try:
        for row in reader:
            if line + reader.line_num > lines[-1] + 1 and any(_holds_rows(cell, separator) for cell in row):
                raise csv.Error
            rows.append(row)
            lines.append(line + reader.line_num)
    except csv.Error:
        raise InputError(f"{path}, line {lines[-1]}: a quotation mark is never closed; remove it") from None
    return Batch.of_rows(lines[:-1], rows)


def _holds_rows(cell: str, separator: str) -> bool:
    """Tell a cell that has swallowed the rows below it from a remark with a line break."""
    return any(Kind.NUMBER in map(kind_of, line.split(separator)[1:]) for line in cell.split("\n")[1:])
