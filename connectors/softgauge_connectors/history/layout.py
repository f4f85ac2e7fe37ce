"""Which columns hold tags, values and qualities."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

from softgauge_connectors.history import words
from softgauge_connectors.history.header import Header, read_header
from softgauge_connectors.history.options import Options
from softgauge_connectors.history.quality import holds_codes, holds_verdicts
from softgauge_connectors.history.sample import Sample
from softgauge_connectors.history.table import Table
from softgauge_connectors.history.time_columns import TimeColumn, find_times
from softgauge_connectors.history.words import TIMES, Kind, fold


@dataclass(frozen=True)
class Block:
    """Columns that share their times. With a `tag` column, each row is one reading."""

    time: TimeColumn
    values: dict[int, list[int]]
    """Each column of values, with the columns that say whether they are good."""
    tag: int | None
    columns: list[int]
    width: int
    """A row with fewer cells than this has lost some."""


@dataclass(frozen=True)
class Layout:
    header: Header
    blocks: list[Block]
    unused: list[int]
    nameless: list[int]

    @property
    def form(self) -> str:
        if len(self.blocks) > 1:
            return f"{len(self.blocks)} blocks side by side"
        return "a column for each tag" if self.blocks[0].tag is None else "a row for each reading"


def find_layout(table: Table, sample: Sample, options: Options, asked_for: Callable[[str], bool]) -> Layout:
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
        tag, held = _tag_and_values(sample, names, time, held) if len(groups) == 1 else (None, held)
        own = [*time.columns, *(c for c in columns if names[c] or c in qualities)]
        blocks.append(Block(time, _judges(names, held, qualities), tag, own, min(max(own) + 1, usual_width)))
        used |= {*time.columns, *held, *qualities, tag}
    rest = [c for c in range(sample.width) if c not in used]
    unused = [c for c in rest if names[c] or _is_index(sample, names, c)]
    return Layout(header, blocks, unused, [c for c in rest if c not in unused])


def _stems(names: list[str], columns: list[int]) -> dict[str, int]:
    """Index columns so that `Ash.Quality` finds `Ash` or `Ash.Value`."""
    return {stem: c for c in columns for stem in (words.VALUE_SUFFIX.sub("", fold(names[c])), fold(names[c]))}


def _named_by(name: str, stems: dict[str, int]) -> int | None:
    stem, found = words.QUALITY_SUFFIX.subn("", fold(name))
    return stems.get(stem) if found else None


def _is_quality(sample: Sample, names: list[str], column: int, stems: dict[str, int]) -> bool:
    """Codes count only under a fitting name, since a pump's status or a product's quality is a tag."""
    cells = sample.filled[column]
    if words.QUALITY_NAME.fullmatch(names[column]) or _named_by(names[column], stems) is not None:
        return len(stems) > 1 and holds_codes(cells, names[column])
    return sample.kinds[column] is Kind.TEXT and holds_verdicts(cells)


def _judges(names: list[str], values: list[int], qualities: list[int]) -> dict[int, list[int]]:
    """A quality column speaks for the tag that it names; else for the row if alone, or for its neighbour."""
    # Wonderware's own codes stand beside the OPC ones, and say the same less plainly.
    qualities = [q for q in qualities if fold(names[q]).replace(" ", "") == "opcquality"] or qualities
    judges: dict[int, list[int]] = {column: [] for column in values}
    stems = _stems(names, values)
    for quality in qualities:
        named = _named_by(names[quality], stems)
        neighbour = [c for c in values if c < quality][-1:] or values[:1]
        for column in [named] if named is not None else values if len(qualities) == 1 else neighbour:
            judges[column].append(quality)
    return judges


def _tag_and_values(
    sample: Sample, names: list[str], time: TimeColumn, columns: list[int]
) -> tuple[int | None, list[int]]:
    """Recognise a table with a row for each reading, by its names or by times that repeat for other tags."""
    called_value = [c for c in columns if words.VALUE_NAME.fullmatch(names[c])]
    values = called_value or [c for c in columns if sample.kinds[c] is Kind.NUMBER]
    if len(values) != 1:
        return None, columns
    full = [c for c in columns if c not in values and len(sample.filled[c]) > len(sample.body) / 2]
    texts = [c for c in full if sample.kinds[c] is Kind.TEXT and not words.UNIT_NAME.fullmatch(names[c])]
    called_tag = [c for c in dict.fromkeys(texts + full) if words.TAG_NAME.fullmatch(names[c])]

    def distinct(*more: int) -> int:
        return len({tuple(row[c] for c in (*time.columns, *more)) for row in sample.body})

    telling = [c for c in texts if distinct(c) > 1.2 * distinct()]
    tags = sorted(called_tag, key=lambda c: -distinct(c)) or telling or (texts if called_value else [])
    return (tags[0], values) if tags else (None, columns)


def _is_index(sample: Sample, names: list[str], column: int) -> bool:
    """Recognise row numbers. Past the header's end they are values whose names have slipped."""
    headed = len(sample.header[-1].cells) > column
    if not (words.INDEX_NAME.fullmatch(names[column]) or (headed and not names[column])):
        return False
    cells = sample.filled[column]
    return len(set(cells)) == len(sample.body) and all(cell.isdecimal() for cell in cells)
