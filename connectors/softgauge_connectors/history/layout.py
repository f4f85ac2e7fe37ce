"""Which columns hold times, tags, values and qualities."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import pairwise

from softgauge_connectors.errors import InputError
from softgauge_connectors.history import words
from softgauge_connectors.history.header import find_names, find_units
from softgauge_connectors.history.options import Options
from softgauge_connectors.history.quality import holds_qualities, is_verdict
from softgauge_connectors.history.sample import Sample
from softgauge_connectors.history.stamps import TimeColumn, is_counted_time, stated_offset
from softgauge_connectors.history.table import Table
from softgauge_connectors.history.tally import quote
from softgauge_connectors.history.words import Kind, fold


@dataclass(frozen=True)
class Values:
    """A column of values, and the columns that say whether they are good."""

    column: int
    name: str
    unit: str
    qualities: list[int]


@dataclass(frozen=True)
class Block:
    """Columns that share their times. With a `tag` column, each row is one reading."""

    time: TimeColumn
    values: list[Values]
    tag: int | None
    columns: list[int]
    width: int
    """A row with fewer cells than this has lost some."""


@dataclass(frozen=True)
class Layout:
    first_line: int
    blocks: list[Block]
    names: dict[int, str]
    unused: list[int]
    nameless: list[int]

    @property
    def form(self) -> str:
        if len(self.blocks) > 1:
            return f"{len(self.blocks)} blocks side by side"
        return "a column for each tag" if self.blocks[0].tag is None else "a row for each reading"


def find_layout(table: Table, sample: Sample, options: Options) -> Layout:
    times = _time_columns(table, sample, options)
    groups = _share_columns(table, sample, times)
    names = find_names(table, sample, groups)
    usual_width = Counter(len(row.cells) for row in sample.body).most_common(1)[0][0]
    blocks, used = [], set()
    for time, columns in groups.items():
        named = [
            c for c in columns if names[c] and sample.kinds[c] not in (Kind.STAMP, Kind.DATE, Kind.CLOCK)
        ]
        qualities = [
            c for c in named if options.good_quality != "any" and _is_quality(sample, names, c, named)
        ]
        others = [c for c in named if c not in qualities]
        tag, value = _tag_and_value(sample, names, time, others) if len(groups) == 1 else (None, None)
        held = [c for c in others if not _is_index(sample, names, c)] if value is None else [value]
        units = find_units(sample, held) if tag is None else {}
        owners = {c: _owners(names, c, held, len(qualities)) for c in qualities}
        values = [
            Values(c, names[c], units.get(c, ""), [q for q in qualities if c in owners[q]]) for c in held
        ]
        own = [*time.columns, *(c for c in columns if names[c])]
        blocks.append(Block(time, values, tag, own, min(max(own) + 1, usual_width)))
        used |= {*time.columns, *held, *qualities, tag}
    rest = [c for c in range(sample.width) if c not in used]
    unused = [c for c in rest if names[c] or _is_index(sample, names, c)]
    return Layout(sample.body[0].line, blocks, names, unused, [c for c in rest if c not in unused])


def _time_columns(table: Table, sample: Sample, options: Options) -> list[TimeColumn]:
    kinds, every = sample.kinds, range(sample.width)
    counted = kinds[sample.anchor] is Kind.NUMBER
    if counted:
        found = [c for c in every if c == sample.anchor or _counts_time(sample, c)]
    else:
        found = [c for c in every if kinds[c] in (Kind.STAMP, Kind.DATE)]
    clocks = [c for c in every if kinds[c] is Kind.CLOCK]
    dates = [c for c in every if _holds_days(sample, c)] if clocks else []
    pairs = {
        date: clock
        for date, clock in zip(dates, clocks, strict=False)
        if abs(date - clock) == 1 or len(dates) == len(clocks) == 1
    }
    found = sorted({*found, *pairs})
    if options.time_column:
        found = [c for c in found if sample.anchor in (c, pairs.get(c))]
    elif len(found) == 2 and not pairs and found[1] - found[0] == 1 and Kind.STAMP in kinds:
        found = [c for c in found if kinds[c] is Kind.STAMP]
    if not found:
        raise InputError(f"{table.at(sample.body[0].line)}: the times have no dates; add a column of dates")
    if not options.time_column:
        # The block of a tag that has nothing to show, or nothing yet, is known by its heading.
        idle = [c for c in every if kinds[c] in (Kind.BLANK, Kind.TEXT) and sample.named(c, words.TIME_NAME)]
        found = sorted({*found, *(c for c in idle if c + 1 < sample.width and c - 1 not in found)})
    heading = sample.header[-3:]
    return [
        TimeColumn(
            c,
            pairs.get(c),
            counted and c not in pairs,
            stated_offset(row[pairs.get(c, c)] for row in heading),
        )
        for c in found
    ]


def _counts_time(sample: Sample, column: int) -> bool:
    cells = sample.cells(column)
    return bool(cells) and sample.named(column, words.TIME_NAME) and is_counted_time(cells[0])


def _holds_days(sample: Sample, column: int) -> bool:
    cells = sample.cells(column)
    if sample.kinds[column] is Kind.STAMP:
        return all(re.search(r"[ T]0?0:00(:00(\.0+)?)?$", cell) for cell in cells)
    return sample.kinds[column] is Kind.DATE or (_counts_time(sample, column) and len(cells[0]) == 8)


def _share_columns(table: Table, sample: Sample, times: list[TimeColumn]) -> dict[TimeColumn, list[int]]:
    """Give each other column to the time column on its left, or on its right where times come last."""
    taken = {column for time in times for column in time.columns}
    others = [c for c in range(sample.width) if c not in taken]
    if len(times) == 1:
        return {times[0]: others}
    written = [c for c in others if sample.cells(c) or any(row[c] for row in sample.header[-1:])]
    edges = [time.date for time in times]
    spans = pairwise([*edges, sample.width] if written and written[-1] > edges[-1] else [-1, *edges])
    groups = {
        time: [c for c in others if low < c < high] for time, (low, high) in zip(times, spans, strict=True)
    }
    if not all(set(columns) & set(written) for columns in groups.values()):
        found = " and ".join(quote(sample.header[-1][column]) for column in edges[:4])
        raise InputError(f"{table.name}: {found} all hold times; choose one with --time-column")
    return groups


def _is_quality(sample: Sample, names: dict[int, str], column: int, columns: list[int]) -> bool:
    """Both name and content must fit, since a pump's status or a product's quality is a tag."""
    name, cells = names[column], sample.cells(column)
    if words.QUALITY_NAME.fullmatch(name) or _judged(names, column, columns):
        return len(columns) > 1 and holds_qualities(cells)
    return any(cell.casefold() == "good" for cell in cells) and all(map(is_verdict, cells))


def _judged(names: dict[int, str], quality: int, columns: list[int]) -> list[int]:
    """Find `Ash` or `Ash.Value` for `Ash.Quality`."""
    stem, found = words.QUALITY_SUFFIX.subn("", fold(names[quality]))
    return [
        c for c in columns if found and stem in (fold(names[c]), words.VALUE_SUFFIX.sub("", fold(names[c])))
    ]


def _owners(names: dict[int, str], quality: int, values: list[int], count: int) -> list[int]:
    """A quality column speaks for the tag that it names; else for the row if alone, or for its neighbour."""
    if judged := _judged(names, quality, values):
        return judged
    return values if count == 1 else [c for c in values if c < quality][-1:] or values[:1]


def _tag_and_value(
    sample: Sample, names: dict[int, str], time: TimeColumn, columns: list[int]
) -> tuple[int, int] | tuple[None, None]:
    """Recognise a table with a row for each reading, by its names or by times that repeat for other tags."""
    called_value = [c for c in columns if words.VALUE_NAME.fullmatch(names[c])]
    numbers = [c for c in columns if sample.kinds[c] is Kind.NUMBER and not _is_index(sample, names, c)]
    values = called_value or numbers
    if len(values) != 1:
        return None, None
    full = [c for c in columns if c not in values and len(sample.cells(c)) > 0.9 * len(sample.body)]
    texts = [c for c in full if sample.kinds[c] is Kind.TEXT and not words.UNIT_NAME.fullmatch(names[c])]
    called_tag = [c for c in dict.fromkeys(texts + full) if words.TAG_NAME.fullmatch(names[c])]

    def distinct(*more: int) -> int:
        return len({tuple(row[c] for c in (*time.columns, *more)) for row in sample.body})

    telling = [c for c in texts if distinct(c) > 1.2 * distinct()]
    tags = sorted(called_tag, key=lambda c: -distinct(c)) or telling or (texts if called_value else [])
    return (tags[0], values[0]) if tags else (None, None)


def _is_index(sample: Sample, names: dict[int, str], column: int) -> bool:
    cells = sample.cells(column)
    headed = any(len(row.cells) > column for row in sample.header[-1:])
    if not (words.INDEX_NAME.fullmatch(names[column]) or (headed and not names[column])):
        return False
    return len(set(cells)) == len(sample.body) and all(cell.isdecimal() for cell in cells)
