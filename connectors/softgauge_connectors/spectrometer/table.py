"""The table of pellets: a row for each scan, with its reference, pellet, thickness and gangue content."""

import csv
import io
import re
from collections.abc import Sequence
from dataclasses import astuple, dataclass
from pathlib import Path

from softgauge_connectors.errors import InputError
from softgauge_connectors.spectrometer.text import decode

_TITLES = {
    "scan": ("scan", "scan_file", "file", "sample", "sample_file"),
    "reference": ("reference", "reference_file", "ref"),
    "pellet": ("pellet", "pellet_id"),
    "thickness_mm": ("thickness_mm", "thickness"),
    "gangue_percent": ("gangue_percent", "gangue", "gangue_content", "label"),
}
_MOST_ROWS = 10_000


@dataclass(frozen=True)
class TableRow:
    """An empty reference or thickness is left for the scan's own file to give."""

    scan: str
    reference: str | None
    pellet: str
    thickness_mm: float | None
    gangue_percent: float


def write_table(path: Path, rows: Sequence[TableRow]) -> None:
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([list(_TITLES), *map(astuple, rows)])


def read_table(path: Path) -> list[TableRow]:
    """Read a CSV file. The names of scans come back joined to the table's folder."""
    lines = _lines(path)
    start, places = _header(path, lines)
    rows: dict[str, TableRow] = {}
    for number, cells in enumerate(lines[start + 1 :], start=start + 2):
        if not any(cells) or cells[0].startswith("#") or cells == lines[start]:
            continue
        where = f"{path}, line {number}"
        if any(cells[len(lines[start]) :]):
            raise InputError(f"{where} has more cells than the header; quote a number with a decimal comma")
        row = _row(where, path.parent, *(cells[place] if place < len(cells) else "" for place in places))
        if rows.setdefault(row.scan, row) is not row:
            raise InputError(f"{where}: {row.scan} is listed twice")
    if not 0 < len(rows) <= _MOST_ROWS:
        raise InputError(f"{path} lists {len(rows)} scans; it needs from 1 to {_MOST_ROWS:,}")
    if max(row.gangue_percent for row in rows.values()) <= 1:
        raise InputError(f"{path}: no gangue content is above 1; write percent by mass, not fractions")
    return list(rows.values())


def _lines(path: Path) -> list[list[str]]:
    text = decode(path.read_bytes())
    titles = re.search(r"(?im)^.*pellet.*thickness.*$|^.*thickness.*pellet.*$", text[:10_000])
    separator = max(",;\t|", key=(titles[0] if titles else text).count)
    try:
        reader = csv.reader(io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True)
        return [[cell.strip() for cell in cells] for cells in reader]
    except csv.Error as error:
        raise InputError(f"{path} is not a CSV table: {error}") from None


def _header(path: Path, lines: list[list[str]]) -> tuple[int, list[int]]:
    """Find the row of titles, and the place of each column in it."""
    missing = list(_TITLES)
    for number, cells in enumerate(lines[:50]):
        titles = ["_".join(re.findall("[a-z]+", cell.lower())) for cell in cells]
        found = {
            column: next((titles.index(name) for name in names if name in titles), None)
            for column, names in _TITLES.items()
        }
        missing = min(missing, [column for column, place in found.items() if place is None], key=len)
        if not missing:
            return number, [place for place in found.values() if place is not None]
    raise InputError(f"{path} has no column {missing[0]!r}; save it as CSV with {', '.join(_TITLES)}")


def _row(
    where: str, folder: Path, scan: str, beam: str, pellet: str, thickness: str, gangue: str
) -> TableRow:
    for column, cell in (("scan", scan), ("pellet", pellet), ("gangue_percent", gangue)):
        if not cell:
            raise InputError(f"{where}: {column} is empty")
    percent = _number(where, "gangue_percent", gangue.removesuffix("%"))
    if percent > 100:
        raise InputError(f"{where}: a gangue content of {percent:g} % is over 100")
    millimetres = _number(where, "thickness_mm", thickness.removesuffix("mm")) if thickness else None
    return TableRow(
        _beside(folder, scan), _beside(folder, beam) if beam else None, pellet, millimetres, percent
    )


def _beside(folder: Path, source: str) -> str:
    file, mark, selector = source.partition("::")
    return str(folder / file.replace("\\", "/")) + mark + selector


def _number(where: str, column: str, cell: str) -> float:
    if not re.fullmatch(r"\+?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?\s*", cell):
        raise InputError(f"{where}: {column} must be a number that is not negative, not {cell[:40]!r}")
    return float(cell.replace(",", "."))
