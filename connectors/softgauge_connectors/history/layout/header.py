"""Picks the tags' names and units out of the rows above the readings."""

from dataclasses import dataclass

from softgauge_connectors.errors import InputError
from softgauge_connectors.history import patterns
from softgauge_connectors.history.files.table import Table
from softgauge_connectors.history.patterns import Kind
from softgauge_connectors.history.report import quote
from softgauge_connectors.history.times.columns import TimeColumn
from softgauge_connectors.history.times.sample import SampledRow, TableSample


@dataclass(frozen=True)
class Header:
    line: int
    names: list[str]
    units: list[str]
    """One of each for every column, blank where it has none."""


def read_header(table: Table, sample: TableSample, groups: dict[TimeColumn, list[int]]) -> Header:
    filled = [c for group in groups.values() for c in group if sample.kinds[c] is not Kind.BLANK]

    def merit(row: SampledRow) -> tuple[int, ...]:
        """Names cover most columns, are not units, differ, and stand beside a word such as Tag or Time."""
        names, label = _names_in(sample, row, groups), row[sample.anchor]
        given = [names[column] for column in filled if names[column]]
        rank = (
            3
            if patterns.TAG_NAME.fullmatch(label) or label.lower() == "name"
            else 2
            if patterns.TIME_NAME.fullmatch(label)
            else not label
        )
        is_names = 2 * len(given) >= len(filled), not _is_units(row, filled), len(set(given))
        return *is_names, _adjoins(sample, row), rank, -row.line if rank else row.line

    chosen = max(sample.header, key=merit)
    names = _names_in(sample, chosen, groups)
    below = [row for row in sample.header if row.line > chosen.line]
    for row in below:
        if Kind.NUMBER in map(row.kind, filled) and not any(map(str.isalpha, row[sample.anchor][:1])):
            raise InputError(f"{table.at(row.line)}: {quote(row[sample.anchor])} is not a time; mend the row")
    first_with: dict[str, int] = {}
    for column in filled:
        name, other = names[column], first_with.setdefault(names[column], column)
        if (
            name
            and not patterns.QUALITY_NAME.fullmatch(name)
            and sample.filled[other] != sample.filled[column]
        ):
            place = f"{table.at(chosen.line)}: columns {other + 1} and {column + 1}"
            raise InputError(f"{place} are both named {quote(name)}; rename one")
    units = next((row for row in sample.header if row is not chosen and _is_units(row, filled)), None)
    return Header(chosen.line, names, [units[c].strip("[]()-") if units else "" for c in range(sample.width)])


def _adjoins(sample: TableSample, row: SampledRow) -> bool:
    """Say whether no empty line parts a row from the rest of the header below it."""
    below = [other for other in sample.header if other.line > row.line]
    return not below or below[-1].line - row.line <= len(below)


def _names_in(sample: TableSample, row: SampledRow, groups: dict[TimeColumn, list[int]]) -> list[str]:
    """A tag's name may stand above a bare `Value` or, where pairs are side by side, over its times."""
    names = [" ".join(row[column].split()) for column in range(sample.width)]
    bare = [column for column, name in enumerate(names) if patterns.VALUE_NAME.fullmatch(name)]
    above = [other for other in reversed(sample.header) if other.line < row.line]
    for time, group in groups.items():
        first = next((c for c in group if sample.filled[c]), group[0]) if len(groups) > 1 else None
        for column in group:
            over = [column, time.date] if column == first else [column]
            stem = patterns.VALUE_SUFFIX.sub("", names[column])
            if column == first and names[time.date].startswith(f"{stem} ") and stem:
                names[column] = stem  # WinCC's "Ash Time" and "Ash ValueY"
            elif (column in bare and len(bare) > 1) or (column == first and not names[column]):
                titles = (each[c] for each in ([row, *above] if column in bare else [row]) for c in over)
                names[column] = next(filter(_may_name_a_tag, titles), names[column])
    return names


def _may_name_a_tag(cell: str) -> bool:
    return bool(cell) and not any(
        kind.fullmatch(cell) for kind in (patterns.VALUE_NAME, patterns.TIME_NAME, patterns.UNIT)
    )


def _is_units(row: SampledRow, columns: list[int]) -> bool:
    cells = [row[column] for column in columns if row[column]]
    known = sum(bool(patterns.UNIT.fullmatch(cell)) for cell in cells)
    return bool(patterns.UNIT_NAME.fullmatch(row[0])) or 2 * known > len(cells)
