"""Scans as text. Menlo, Toptica and plain files differ only in their headers and separators."""

import json
import re
import struct
from itertools import compress, islice
from pathlib import Path

import numpy as np
import orjson
from numpy.typing import NDArray

from softgauge_connectors.errors import InputError
from softgauge_connectors.spectrometer.columns import pick_columns, read_titles
from softgauge_connectors.spectrometer.scan import Scan, length_in, trace

_SIMULATED = "Simulated by softgauge"
_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_ROW = re.compile(rf"[\s;,|]*(?>{_NUMBER})(?:[\s;,|]+(?>{_NUMBER}))+[\s;,|]*")
_CELL = re.compile(r"[^\s;,|]")
_SPOILT = re.compile(r"(?i)|[-+\d].*|[^#%]*\d\.\d.*|nan|inf(inity)?|#?n/a|#\S+[!?]")
"""A time that is lost or garbled, as against the name of a setting."""
_PLAIN_SIGNS = {'"': "", "\N{MINUS SIGN}": "-", "\N{NO-BREAK SPACE}": " "}
_MOST_HEADER_LINES = 1000


def decode(content: bytes) -> str:
    return content.decode(json.detect_encoding(content), errors="replace")


def parse_text(name: str, content: bytes) -> Scan:
    text = decode(content)
    for sign, plain in _PLAIN_SIGNS.items():
        text = text.replace(sign, plain)
    first = _first_row(text) or _first_row(text := _without_labels(text))
    if first is None:
        raise InputError(
            f"{name} has no rows that hold a time and a signal; it is empty, truncated or "
            "still being written, or is not a text or dotTHz scan"
        )
    above, body = _lines(text[: first.start()]), text[first.start() :]
    header = [line for line in above if _CELL.search(line)]
    separator = _separator(first[0])
    if separator != ",":
        body = body.replace(",", ".")
    rows = _tidy_rows(body, separator)
    if rows is None:
        rows = _rows(name, _lines(body), len(above), separator)
    if not body[-1].isspace() and _cut_short(_lines(body[-1000:])[-9:]):
        raise _truncated(name, len(_lines(text)))
    if header and _is_damaged_row(header[-1], separator, rows):
        raise _not_a_row(name, len(above) - above[::-1].index(header[-1]), header[-1], rows.shape[1])

    titles = read_titles(header, separator, rows.shape[1])
    time, signal, reference = pick_columns(name, titles, rows)
    stated = next((line for line in header if re.match(r"(?i)(?!.*(?<![a-z])ref(?!r)).*thickness", line)), "")
    return Scan(
        name,
        *trace(name, time, signal),
        thickness_mm=length_in(stated),
        reference=None if reference is None else Scan(f"{name} (Ref.signal)", *trace(name, time, reference)),
        simulated=any(_SIMULATED in line for line in header),
    )


def write_simulated(
    path: Path, time: NDArray[np.float64], field: NDArray[np.float64], thickness_mm: float | None = None
) -> None:
    """Write a scan as ScanControl lays it out, marked so that nothing takes it for a measurement."""
    header = [f"# {_SIMULATED}, in the layout of Menlo Systems ScanControl", f"# Start: {time[0]:.8f} ps"]
    if thickness_mm is not None:
        header.append(f"# Thickness: {thickness_mm:g} mm")
    header.append("# Time [ps]\tTHz Signal [a.u.]\n")
    rows = ("%.8f\t%.8f\n" * len(time)) % tuple(np.column_stack([time, field]).ravel().tolist())
    path.write_text("\n".join(header) + rows, encoding="ascii")


def _lines(text: str) -> list[str]:
    """Toptica ends a line with CR CR LF."""
    return text.replace("\r\r\n", "\n").splitlines()


def _first_row(text: str) -> re.Match[str] | None:
    """Find where three rows of numbers follow each other, since a header may hold a line of numbers too."""
    run: list[re.Match[str]] = []
    for line in islice(re.finditer(r"[^\r\n]+", text), _MOST_HEADER_LINES):
        if _CELL.search(line[0]):
            run = [*run, line] if _ROW.fullmatch(line[0][:1000]) else []
        if len(run) == 3:
            return run[0]
    return None


def _without_labels(text: str) -> str:
    """Take out the columns that hold no number halfway down, such as a sample's name on every row."""
    lines = _lines(text)
    middle = next(filter(_CELL.search, lines[len(lines) // 2 :]), "")
    if (separator := _separator(middle)) is None:
        return text
    kept = [re.fullmatch(_NUMBER, cell.strip().replace(",", ".")) for cell in middle.split(separator)]
    rows = (line.split(separator) for line in lines)
    lines = [separator.join(compress(row, kept) if len(row) == len(kept) else row) for row in rows]
    return "\n".join(lines) + text[-1] * text[-1].isspace()


def _is_damaged_row(line: str, separator: str | None, rows: NDArray[np.float64]) -> bool:
    """The line above the rows is one of them if its time leads up to theirs, or only its time is spoilt."""
    first, *rest = (cell.strip().replace(",", ".") for cell in line.split(separator))
    if time := re.match(_NUMBER, first):
        start, after = rows[:2, 0].tolist()
        if abs(float(time[0]) - 2 * start + after) < abs(after - start) / 2:
            return True
    numbers = len(rest) == rows.shape[1] - 1 and all(re.fullmatch(_NUMBER, cell) for cell in rest)
    return numbers and bool(_SPOILT.fullmatch(first))


def _separator(row: str) -> str | None:
    """Give what parts the columns, or None for spaces. Beside any other separator, a comma is decimal."""
    for separator in ";|\t":
        if separator in row.strip():
            return separator
    return "," if "," in row and not re.search(r"\d +[-+\d]", row) else None


def _tidy_rows(body: str, separator: str | None) -> NDArray[np.float64] | None:
    """Read rows as an instrument writes them, or give None. As JSON they parse at twice loadtxt's speed."""
    content, between = body.strip().encode(), (separator or " ").encode()
    layout = content.translate(None, b"0123456789+-.eE\r" + b" " * bool(separator)) + b"\n"
    width = layout.index(b"\n") + 1
    if layout != (between * (width - 1) + b"\n") * (len(layout) // width):
        return None
    try:
        numbers = orjson.loads(b"[%b]" % content.replace(between, b",").replace(b"\n", b","))
    except orjson.JSONDecodeError:
        return None
    return np.frombuffer(struct.pack(f"{len(numbers)}d", *numbers)).reshape(-1, width)


def _rows(name: str, lines: list[str], above: int, separator: str | None) -> NDArray[np.float64]:
    """Read rows among blank lines, comments and a footer, or name the line that is wrong."""
    while not re.match(r"[\s;,|]*[-+.\d]", lines[-1]):
        lines.pop()
    edges = f" \t{separator or ''}"
    lines = [line.strip(edges) for line in lines]
    try:
        return np.loadtxt(lines, delimiter=separator, ndmin=2)
    except ValueError:
        width = len(lines[0].split(separator))
        place = next((place for place, line in enumerate(lines) if not _whole(line, separator, width)), 0)
    if place == len(lines) - 1:
        raise _truncated(name, above + len(lines))
    raise _not_a_row(name, above + place + 1, lines[place], width)


def _not_a_row(name: str, number: int, line: str, width: int) -> InputError:
    return InputError(f"{name}, line {number}: expected {width} numbers, not {line[:40]!r}")


def _whole(line: str, separator: str | None, width: int) -> bool:
    line = line.partition("#")[0]
    cells = line.split(separator)
    return not line or (len(cells) == width and all(re.fullmatch(_NUMBER, cell.strip()) for cell in cells))


def _cut_short(lines: list[str]) -> bool:
    """Tell whether the last number lacks the fixed decimals or the exponent of those above it."""
    *above, last = (re.sub(r"\d", "0", re.split(r"[\s;,|]", line.strip())[-1]) for line in lines)
    decimals = {len(number.partition(".")[2]) for number in above}
    return len(decimals) == 1 and "0" in last and len(last.partition(".")[2]) < min(decimals) <= 12


def _truncated(name: str, line: int) -> InputError:
    return InputError(f"{name} stops in the middle of line {line}; it is truncated, or still being written")
