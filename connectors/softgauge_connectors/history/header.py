"""Picks the tags' names and units out of the rows above the readings."""

from softgauge_connectors.errors import InputError
from softgauge_connectors.history import words
from softgauge_connectors.history.sample import Row, Sample
from softgauge_connectors.history.stamps import TimeColumn
from softgauge_connectors.history.table import Table
from softgauge_connectors.history.tally import quote
from softgauge_connectors.history.words import Kind


def find_names(table: Table, sample: Sample, groups: dict[TimeColumn, list[int]]) -> dict[int, str]:
    """Name every column, with "" for those that have no name."""
    columns = [column for group in groups.values() for column in group]
    filled = [column for column in columns if sample.kinds[column] is not Kind.BLANK]

    def names_in(row: Row) -> dict[int, str]:
        names = {column: " ".join(row[column].split()) for column in range(sample.width)}
        if len(groups) > 1:
            for time, group in groups.items():
                names |= _pair_name(sample, row, time, group)
        return names

    def merit(row: Row) -> tuple[bool, int, bool, bool, int]:
        names, label = names_in(row), row[sample.anchor]
        distinct = len({names[column] for column in filled} - {""})
        telling = not all(words.VALUE_NAME.fullmatch(names[c]) for c in filled) or len(groups) == 1
        rank = 3 if words.TAG_NAME.fullmatch(label) else 2 if words.TIME_NAME.fullmatch(label) else not label
        return not _is_units(row, filled), distinct, telling, _is_close(sample, row), rank

    names = names_in(max(sample.header, key=merit))
    seen: dict[str, int] = {}
    for column in filled:
        name = names[column]
        other = seen.setdefault(name, column)
        if name and not words.QUALITY_NAME.fullmatch(name) and sample.cells(other) != sample.cells(column):
            raise InputError(
                f"{table.name}: columns {other + 1} and {column + 1} are both named {quote(name)}; rename one"
            )
    return names


def _is_close(sample: Sample, row: Row) -> bool:
    """Say whether no empty line parts a row from the rest of the header below it."""
    below = [other for other in sample.header if other.line > row.line]
    return not below or below[-1].line - row.line <= len(below)


def _pair_name(sample: Sample, row: Row, time: TimeColumn, group: list[int]) -> dict[int, str]:
    """Beside other pairs, a tag's name may stand over its times, with `Value` or nothing over its values."""
    column = next((c for c in group if sample.cells(c)), group[0])
    own, over_times = row[column], row[time.date]
    stem = words.VALUE_SUFFIX.sub("", own)
    if stem != own and over_times.startswith(stem) and not own.lower().endswith("pv"):
        return {column: stem}
    if own and not words.VALUE_NAME.fullmatch(own):
        return {}
    if over_times and not words.TIME_NAME.fullmatch(over_times):
        return {column: over_times}
    titles = [
        above[c] for above in sample.header if above.line < row.line for c in (time.date, column) if above[c]
    ]
    return {column: titles[-1]} if own and titles else {}


def _is_units(row: Row, columns: list[int]) -> bool:
    cells = [row[column] for column in columns if row[column]]
    labelled = any(words.UNIT_NAME.fullmatch(cell) for cell in row.cells[:1])
    return labelled or 2 * sum(bool(words.UNIT.fullmatch(cell)) for cell in cells) > len(cells)


def find_units(sample: Sample, columns: list[int]) -> dict[int, str]:
    row = next((row for row in sample.header[1:] if _is_units(row, columns)), None)
    return {column: row[column].strip("[]()-") for column in columns} if row else {}
