"""Recognises a table whose rows name their tags."""

from itertools import pairwise

from softgauge_connectors.history import patterns
from softgauge_connectors.history.patterns import Kind, kind_of
from softgauge_connectors.history.times.sample import TableSample


def find_tag_columns(
    sample: TableSample, names: list[str], times: list[int], columns: list[int]
) -> tuple[list[int], list[int]]:
    """Give the columns that together name a row's tag, and the columns of values.

    A column names tags if its heading says so, if times repeat for its different texts, or if the only other
    column of note is called Value.
    """

    def distinct(*chosen: int) -> int:
        return len({tuple(row[column] for column in chosen) for row in sample.body})

    numbers = [c for c in columns if sample.kinds[c] is Kind.NUMBER]
    called_value = [c for c in columns if patterns.VALUE_NAME.fullmatch(names[c])]
    if len(numbers) == 1 and names[numbers[0]].lower().endswith("value"):
        called_value = numbers
    able = [
        c for c in columns if c not in called_value and _may_name(sample, c, names[c], bool(called_value))
    ]
    texts = [c for c in able if all(row.kind(c) is Kind.TEXT for row in sample.body)]
    called_tag = [c for c in able if patterns.TAG_NAME.fullmatch(names[c])]
    devices = [c for c in able if patterns.DEVICE_NAME.fullmatch(names[c]) and distinct(c) > 1]
    choices = (
        called_tag,
        [c for c in texts if c not in devices and distinct(*times, c) > 1.2 * distinct(*times)],
        [c for c in able if called_value and patterns.LABEL_NAME.fullmatch(names[c])],
        [c for c in texts if c not in devices and called_value],
    )
    best = sorted(next(filter(None, choices), []), key=lambda c: (c not in texts, -distinct(c)))
    tags = [*devices, *best[:1]]
    values = called_value or [c for c in numbers if c not in tags + called_tag]
    return (tags, values) if tags and values else ([], columns)


def take_turns(sample: TableSample, columns: list[int]) -> bool:
    """Say whether these columns change from row to row, as tags do and a shift or a product does not."""
    labels = ([row[column] for column in columns] for row in sample.body)
    return 3 * sum(one != other for one, other in pairwise(labels)) > len(sample.body)


def _may_name(sample: TableSample, column: int, name: str, beside_value: bool) -> bool:
    """A whole number is an id only beside a column called Value, or under a heading that ends in id."""
    cells = sample.filled[column]
    if not cells or patterns.REMARK_NAME.fullmatch(name) or patterns.TIME_NAME.fullmatch(name):
        return False
    if sample.kinds[column] is Kind.TEXT:
        return 2 * sum(bool(patterns.STATE.fullmatch(cell)) for cell in cells) <= len(cells)
    if beside_value and patterns.TAG_NAME.fullmatch(name) and Kind.TEXT in map(kind_of, cells):
        return True
    return all(map(str.isdecimal, cells)) and (beside_value or name.lower().endswith("id"))
