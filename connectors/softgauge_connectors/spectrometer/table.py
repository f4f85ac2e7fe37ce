"""The table of pellets: a row for each scan, with its reference, pellet, thickness and gangue content."""

import csv
import io
import math
import re
from collections.abc import Sequence
from dataclasses import astuple, dataclass
from pathlib import Path

from softgauge_connectors.errors import InputError
from softgauge_connectors.spectrometer.scan import MM_PER_UNIT
from softgauge_connectors.spectrometer.text import decode

_TITLES = {
    "scan": ("scan", "scan_file", "file", "sample", "sample_file"),
    "reference": ("reference", "reference_file", "ref"),
    "pellet": ("pellet", "pellet_id"),
    "thickness_mm": ("thickness_mm", "thickness"),
    "gangue_percent": ("gangue_percent", "gangue", "gangue_content", "label"),
}
_MOST_ROWS = 10_000
_SUMMARY = re.compile(r"(?i)(grand |sub ?)?(totals?|sum|mean|average|count)\b[^./\\]*|合计|总计|平均值?")
"""What a spreadsheet calls a row that sums up the others. A file's name has a dot or a folder."""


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


def read_table(path: Path, *, labelled: bool = True) -> list[TableRow]:
    """Read a CSV file. The names of scans come back joined to the table's folder.

    One that is not `labelled` needs only the scan and the thickness; its gangue contents come back as NaN.
    """
    lines = _lines(path)
    start, places = _header(path, lines, list(_TITLES) if labelled else ["scan", "thickness_mm"])
    rows: dict[str, TableRow] = {}
    unit = "mm"
    for number, cells in enumerate(lines[start + 1 :], start=start + 2):
        if not any(cells) or cells[0].startswith("#") or cells == lines[start]:
            continue
        where = f"{path}, line {number}"
        named = {column: "".join(cells[place : place + 1]) for column, place in places.items()}
        if _SUMMARY.fullmatch(named["scan"] or next(filter(None, cells))):
            continue
        if not rows and _is_units(named):
            unit = _thickness_unit(where, named["thickness_mm"])
            continue
        if any(cells[len(lines[start]) :]):
            raise InputError(f"{where} has more cells than the header; quote a number with a decimal comma")
        row = _row(where, path.parent, named, unit, labelled)
        if rows.setdefault(row.scan, row) is not row:
            raise InputError(f"{where}: {row.scan} is listed twice")
    if not 0 < len(rows) <= _MOST_ROWS:
        raise InputError(f"{path} lists {len(rows)} scans; it needs from 1 to {_MOST_ROWS:,}")
    if all(row.gangue_percent <= 1 for row in rows.values()):
        raise InputError(f"{path}: no gangue content is above 1; write percent by mass, not fractions")
    return list(rows.values())


def _lines(path: Path) -> list[list[str]]:
    text = decode(path.read_bytes())
    titles = re.search(r"(?im)^(?=.*(scan|file|sample))(?=.*[,;\t|]).*thickness.*$", text[:10_000])
    separator = max(",;\t|", key=(titles[0] if titles else text).count)
    try:
        reader = csv.reader(io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True)
        return [[cell.strip() for cell in cells] for cells in reader]
    except csv.Error as error:
        raise InputError(f"{path} is not a CSV table: {error}") from None


def _header(path: Path, lines: list[list[str]], needed: list[str]) -> tuple[int, dict[str, int]]:
    """Find the row of titles, and the place of each column that it has."""
    missing = needed
    for number, cells in enumerate(lines[:50]):
        titles = ["_".join(re.findall("[a-z]+", cell.lower())) for cell in cells]
        places = {
            column: titles.index(name)
            for column, names in _TITLES.items()
            for name in names[::-1]
            if name in titles
        }
        missing = min(missing, [column for column in needed if column not in places], key=len)
        if not missing:
            return number, places
    raise InputError(f"{path} has no column {missing[0]!r}; save it as CSV with {', '.join(needed)}")


def _is_units(cells: dict[str, str]) -> bool:
    """Such a row has no digit, and names no file."""
    return not re.search(r"\d", "".join(cells.values())) and not re.search(r"\w[./\\]\w\w", cells["scan"])


def _thickness_unit(where: str, cell: str) -> str:
    unit = cell.strip("[]()-/ ").lower() or "mm"
    if unit not in MM_PER_UNIT:
        raise InputError(f"{where}: thickness_mm must be a number, or a unit such as mm, not {cell[:40]!r}")
    return unit


def _row(where: str, folder: Path, cells: dict[str, str], unit: str, labelled: bool) -> TableRow:
    for column in ("scan", "pellet", "gangue_percent") if labelled else ("scan",):
        if not cells[column]:
            raise InputError(f"{where}: {column} is empty")
    percent = (
        _number(where, "gangue_percent", cells["gangue_percent"].removesuffix("%")) if labelled else math.nan
    )
    if percent > 100:
        raise InputError(f"{where}: a gangue content of {percent:g} % is over 100")
    thickness, beam = cells["thickness_mm"].removesuffix(unit), cells.get("reference")
    return TableRow(
        _beside(folder, cells["scan"]),
        _beside(folder, beam) if beam else None,
        cells.get("pellet", ""),
        _number(where, "thickness_mm", thickness) * MM_PER_UNIT[unit] if thickness else None,
        percent,
    )


def _beside(folder: Path, source: str) -> str:
    file, mark, selector = source.partition("::")
    return str(folder / file.replace("\\", "/")) + mark + selector


def _number(where: str, column: str, cell: str) -> float:
    if not re.fullmatch(r"\+?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?\s*", cell):
        raise InputError(f"{where}: {column} must be a number that is not negative, not {cell[:40]!r}")
    return float(cell.replace(",", "."))
