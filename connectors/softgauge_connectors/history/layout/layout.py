"""Which columns hold tags, values and qualities."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

from softgauge_connectors.history import patterns
from softgauge_connectors.history.files.table import Table
from softgauge_connectors.history.layout.header import Header, read_header
from softgauge_connectors.history.layout.tag_columns import find_tag_columns, take_turns
from softgauge_connectors.history.options import Options
from softgauge_connectors.history.patterns import TIMES, Kind, fold
from softgauge_connectors.history.quality import holds_codes, holds_verdicts
from softgauge_connectors.history.times.columns import TimeColumn, find_times
from softgauge_connectors.history.times.sample import TableSample

_OPC_QUALITY = re.compile(r"(?i)opc[ _]?quality|quality[ _]?detail")


@dataclass(frozen=True)
class ColumnGroup:
    """Columns that share their times. With `tags`, each row names its own tag in those columns."""

    time: TimeColumn
    values: dict[int, list[int]]
    """Each column of values, with the columns that say whether they are good."""
    tags: list[int]
    columns: list[int]
    width: int
    """A row with fewer cells than this has lost some."""


@dataclass(frozen=True)
class Layout:
    header: Header
    blocks: list[ColumnGroup]
    unused: list[int]
    nameless: list[int]

    @property
    def form(self) -> str:
        if len(self.blocks) > 1:
            return f"{len(self.blocks)} blocks side by side"
        return "a row for each reading" if self.blocks[0].tags else "a column for each tag"


def find_layout(
    table: Table, sample: TableSample, options: Options, asked_for: Callable[[str], bool]
) -> Layout:
    """A column that is `asked_for` by name is a tag, whatever it looks like."""
    groups = find_times(table, sample, options)
    header = read_header(table, sample, groups)
    names = header.names
    usual_width = Counter(len(row.cells) for row in sample.body).most_common(1)[0][0]
    blocks, used = [], set()
    for time, columns in groups.items():
        doubtful = [c for c in columns if not asked_for(names[c])]
        stems = _stems(names, columns)
        qualities = [
            c for c in doubtful if options.good_quality != "any" and _is_quality(sample, names, c, stems)
        ]
        aside = {
            *qualities,
            *(c for c in doubtful if sample.kinds[c] in TIMES or _is_index(sample, names, c)),
        }
        held = [c for c in columns if names[c] and c not in aside]
        tags, values = find_tag_columns(sample, names, time.columns, held) if len(groups) == 1 else ([], held)
        if any(asked_for(names[c]) for c in values) and not take_turns(sample, tags):
            tags = []
        if tags:
            # With one tag to a row, a status can only be that of the reading.
            spare = [c for c in held if c not in tags + values and options.good_quality != "any"]
            qualities += [
                c for c in spare if _is_called_quality(names[c]) and holds_codes(sample.filled[c], "")
            ]
            held = values
        own = [*time.columns, *(c for c in columns if names[c] or c in qualities)]
        blocks.append(
            ColumnGroup(time, _judges(names, held, qualities), tags, own, min(max(own) + 1, usual_width))
        )
        used |= {*time.columns, *held, *qualities, *tags}
    rest = [c for c in range(sample.width) if c not in used]
    unused = [c for c in rest if names[c] or _is_index(sample, names, c)]
    return Layout(header, blocks, unused, [c for c in rest if c not in unused])


def _stems(names: list[str], columns: list[int]) -> dict[str, int]:
    """Index columns so that `Ash.Quality` finds `Ash` or `Ash.Value`."""
    return {
        stem: c for c in columns for stem in (patterns.VALUE_SUFFIX.sub("", fold(names[c])), fold(names[c]))
    }


def _named_by(name: str, stems: dict[str, int]) -> int | None:
    stem, found = patterns.QUALITY_SUFFIX.subn("", fold(name))
    return stems.get(stem) if found else None


def _is_called_quality(name: str) -> bool:
    return bool(patterns.QUALITY_NAME.fullmatch(name) or patterns.QUALITY_SUFFIX.search(name))


def _is_quality(sample: TableSample, names: list[str], column: int, stems: dict[str, int]) -> bool:
    """Codes count only under a fitting name, since a pump's status or a product's quality is a tag."""
    cells = sample.filled[column]
    if patterns.QUALITY_NAME.fullmatch(names[column]) or _named_by(names[column], stems) is not None:
        return len(stems) > 1 and holds_codes(cells, names[column])
    return sample.kinds[column] is Kind.TEXT and holds_verdicts(cells)


def _judges(names: list[str], values: list[int], qualities: list[int]) -> dict[int, list[int]]:
    """A quality column speaks for the tag that it names; else for the row if alone, or for its neighbour."""
    # Wonderware's own codes stand beside the OPC ones, and say the same less plainly.
    qualities = [q for q in qualities if _OPC_QUALITY.fullmatch(names[q])] or qualities
    judges: dict[int, list[int]] = {column: [] for column in values}
    stems = _stems(names, values)
    measured = [c for c in values if not patterns.REMARK_NAME.fullmatch(names[c])] or values
    before = bool(qualities and measured) and qualities[0] < measured[0]
    for quality in qualities:
        named = _named_by(names[quality], stems)
        beside = (
            [c for c in measured if c > quality] if before else [c for c in measured[::-1] if c < quality]
        )
        neighbour = beside[:1] or measured[-1:]
        for column in [named] if named is not None else values if len(qualities) == 1 else neighbour:
            judges[column].append(quality)
    return judges


def _is_index(sample: TableSample, names: list[str], column: int) -> bool:
    """Recognise row numbers. Past the header's end they are values whose names have slipped."""
    headed = len(sample.header[-1].cells) > column
    if not (patterns.INDEX_NAME.fullmatch(names[column]) or (headed and not names[column])):
        return False
    cells = sample.filled[column]
    return len(set(cells)) == len(sample.body) and all(cell.isdecimal() for cell in cells)
