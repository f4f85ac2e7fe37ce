"""Gives each column its role: values, qualities, the labels that name series, or none.

Over the whole table, a label must name the series, stay the same all through each, or number the samples.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from operator import ne

import pandas as pd
import pyarrow as pa

from softgauge_connectors.errors import InputError
from softgauge_connectors.history import patterns
from softgauge_connectors.history.files.table import Batch, as_text
from softgauge_connectors.history.layout.sheet import Sheet
from softgauge_connectors.history.patterns import SIGN, TIMES, Kind, fold, kind_of
from softgauge_connectors.history.quality import is_quality, judges_of, stems_of
from softgauge_connectors.history.report import quote
from softgauge_connectors.history.times.columns import TimeColumn
from softgauge_connectors.history.times.stamps import Times

TimedRows = Iterator[tuple[Batch, Times]]
_LINE, _TIME, _ALL = -1, -2, -3
"""In a census, the columns of lines and of times, and one that is the same in all rows."""


@dataclass(frozen=True)
class ColumnGroup:
    """Columns that share their times. A row's tag is named in `tags`, or if `stacked` by the title above."""

    time: TimeColumn
    values: dict[int, list[int]]
    """Each column of values, with the columns that say whether they are good."""
    tags: list[int]
    stacked: bool
    constants: dict[str, str]
    """The labels that never change, by their headings."""
    columns: list[int]
    width: int
    """A row with fewer cells than this has lost some."""


def find_group(sheet: Sheet, time: TimeColumn, wanted: Callable[[str], bool], rows: TimedRows) -> ColumnGroup:
    """A column that is `wanted` by name is a tag, whatever it looks like. `rows` are read only if need be."""
    names, sample, roles = sheet.names, sheet.sample, defaultdict[str, list[int]](list)
    stems = stems_of(names, columns := sheet.groups[time])
    called = [c for c in columns if patterns.VALUE_NAME.fullmatch(names[c])]
    beside = any(fold(names[c]) != "pv" for c in called)  # A PV has its setpoint and mode beside it.
    for column in columns:
        roles[_role(sheet, column, stems, wanted(names[column]), beside)].append(column)
    numbers = roles["number"]
    called = [c for c in numbers if c in called or (len(numbers) == 1 and fold(names[c]).endswith("value"))]
    tags, labels, headed = roles["series"], roles["label"], roles["tag"]
    # A config that names a column of values does not want it renamed after a label that never changes.
    is_named = any(wanted(names[c]) for c in numbers)
    headed.sort(key=lambda c: (sample.kinds[c] is not Kind.TEXT, -len(set(sample.filled[c]))))
    tags, labels = (tags, labels + headed) if is_named else (tags + headed[:1], labels + headed[1:])
    if is_long := bool(tags or (beside and roles["text"])):
        roles["quality"] += roles.pop("status", [])  # With one tag to a row, it is that of the reading.
    if not (numbers or tags or roles["value"] or roles["text"]):
        numbers, labels = labels, []
    census = Census(sheet, rows, tags, labels, roles["text"] + roles["status"], is_long)
    tags = census.name_series(beside_value=bool(called) and not is_named)
    held = sorted(numbers + census.values)
    values = roles["value"] or ((called or numbers or held) if tags else held)
    judges = judges_of(names, values, roles["quality"])
    signs = judges_of(names, [c for c in values if {c - 1, c + 1} & {*census.signs}] or values, census.signs)
    judges = {c: own + signs.get(c, []) for c, own in judges.items()}
    keyed = any(patterns.KEYED_TITLE.fullmatch(",".join(row.cells)) for row in sheet.titles)
    stacked = sheet.options.stacked or (keyed and values == called and not (tags or is_named))
    own = [*time.columns, *(c for c in columns if names[c] or c in roles["quality"] + roles["ignore"])]
    width = min(max(own) + 1, Counter(len(row.cells) for row in sample.body).most_common(1)[0][0])
    return ColumnGroup(time, judges, tags, stacked, census.constants, own, width)


def _role(sheet: Sheet, column: int, stems: dict[str, int], wanted: bool, beside_value: bool) -> str:
    """Judge by the options and the top rows. The census has the last word on a label, a status or a text."""
    name, cells, kind = sheet.names[column], sheet.sample.filled[column], sheet.sample.kinds[column]
    judging, whole = sheet.options.good_quality != "any", "".join(cells).isdecimal()
    for role in ("series", "value", "quality", "ignore"):
        if fold(name) in map(fold, getattr(sheet.options, f"{role}_column")):
            return role
    if wanted or patterns.VALUE_NAME.fullmatch(name):
        return "number"
    if judging and (found := is_quality(name, cells, kind, stems)):
        return found
    counts = whole and len(set(cells)) == len(sheet.sample.body)
    if not name:  # Row numbers need none. Past the header's end they are values whose names have slipped.
        return "ignore" if counts and column < len(sheet.sample.header[-1].cells) else "nameless"
    if kind in TIMES or (kind is Kind.NUMBER and patterns.REMARK_NAME.fullmatch(name)):
        return "ignore"
    named = patterns.TAG_NAME.fullmatch(name) and not any(map(patterns.STATE.fullmatch, cells[:1]))
    if named and (kind is Kind.TEXT or beside_value or (cells and name.lower().endswith("id"))):
        return "tag"
    if kind is not Kind.NUMBER:
        return "text"
    steps = set(pairwise(map(int, cells if whole else ())))
    in_turn = 0 < len(steps) <= 2 * len(set(cells)) < len(cells) < 1.5 * sum(map(ne, cells, cells[1:]))
    by_one = len(cells) > 5 and {after - before for before, after in steps} in ({1}, {-1})
    numbering = in_turn or by_one or beside_value or patterns.ID_NAME.fullmatch(name)
    return "label" if whole and numbering else "number"


class Census:
    """Sorts the columns of `texts` into `values`, `signs` such as <, and more labels."""

    def __init__(
        self, sheet: Sheet, rows: TimedRows, tags: list[int], labels: list[int], texts: list[int], long: bool
    ) -> None:
        self._sheet, self._tags, open_, parts = sheet, tags, texts, []
        while labels + open_ and (timed := next(rows, None)):
            coded = {c: as_text(timed[0].column(c)).dictionary_encode() for c in tags + labels + open_}
            open_ = [c for c in open_ if not self._are_values(coded[c].dictionary[:300].to_pylist())]
            parts.append({_LINE: timed[0].lines, _TIME: timed[1], _ALL: timed[1] * 0, **coded})
        kept = [_LINE, _TIME, _ALL, *tags, *labels, *open_] if labels + open_ else []
        self._rows = pd.DataFrame({c: pa.chunked_array([p[c] for p in parts]).to_pandas() for c in kept})
        self._mixes = self._rows.drop_duplicates(kept[2:]) if kept else self._rows
        self._texts = said = {c: list(filter(None, self._rows[c].cat.categories)) for c in labels + open_}
        self.signs = [c for c in open_ if said[c] and all(map(SIGN.fullmatch, said[c]))]
        # A tag may be all blank or all faults. A mix of the two may flag the values beside it.
        dead = {c for c in open_ if all(map(patterns.FAULT.fullmatch, self._rows[c].cat.categories))}
        open_ = [c for c in open_ if said[c] and (long or c not in dead)]
        remarks = [c for c in texts if patterns.REMARK_NAME.fullmatch(sheet.names[c])]
        self.values = sorted({*texts} - {*open_, *self.signs, *remarks})
        open_ = [c for c in open_ if c not in remarks or any(map(SIGN.fullmatch, said[c]))]
        self._labels = [c for c in open_ + labels if c not in self.signs and not self._is_serial(c)]
        self.constants = {sheet.names[c]: "".join(said[c]) for c in self._labels if self._count(c) == 1}

    def name_series(self, beside_value: bool) -> list[int]:
        """Give the labels that name the series: by their headings, or since they share out repeated times."""
        names, kinds, count, tags = self._sheet.names, self._sheet.sample.kinds, self._count, list(self._tags)
        ranks = {c: (kinds[c] is Kind.NUMBER, names[c].lower() != "name", -count(c)) for c in self._labels}
        devices = [c for c in ranks if patterns.DEVICE_NAME.fullmatch(names[c]) and count(c) > 1]
        for c in sorted(ranks, key=ranks.__getitem__):
            worded, headed = kinds[c] is Kind.TEXT, patterns.ID_NAME.fullmatch(names[c])
            able = (worded or headed) and not (patterns.ABOUT_NAME.fullmatch(names[c]) or self._is_once(c))
            splits = worded and patterns.TAG_NAME.fullmatch(names[c]) and count(*tags, c) > count(*tags)
            sure = splits or c in devices or (beside_value and set(tags) <= set(devices))
            if able and (sure or count(_TIME, *tags, c) > 1.1 * count(_TIME, *tags)):
                tags.append(c)
        if loose := [c for c in self._labels if count(*tags, c) > count(*tags)]:
            firsts = self._rows.drop_duplicates([_ALL, *tags, loose[0]])
            before = firsts.groupby([_ALL, *tags], observed=True)[loose[0]].shift().dropna()
            line, text = firsts[[_LINE, loose[0]]].to_numpy()[firsts.index == before.index[0]][0]
            raise unexplained(self._sheet.table.at(line), [names[c] for c in loose], before.iloc[0], text)
        return sorted(tags, key=lambda c: (c not in devices, bool(patterns.TAG_NAME.fullmatch(names[c])), c))

    def _are_values(self, cells: list[str]) -> bool:
        texts = [text for text in cells if text and not patterns.FAULT.fullmatch(text)]
        read = [t for t in texts if kind_of(t) is Kind.NUMBER or patterns.STATE_OR_UNIT.fullmatch(t)]
        return 2 * len(read) >= len(texts) > 0 or any(fold(t) in self._sheet.options.stated for t in texts)

    def _count(self, *columns: int) -> int:
        return len((self._rows if _TIME in columns else self._mixes)[[_ALL, *set(columns)]].drop_duplicates())

    def _is_once(self, column: int) -> bool:
        return 2 < self._count(column) == self._count(_TIME, column) and self._count(_TIME) > 2

    def _is_serial(self, column: int) -> bool:
        """Sample numbers differ only in their digits, and each has its one time."""
        return self._is_once(column) and len({re.sub(r"\d+", "0", text) for text in self._texts[column]}) == 1


def unexplained(place: str, names: list[str], before: str, text: str) -> InputError:
    name, others = quote(names[0]), "".join(f". {quote(other)} changes too" for other in names[1:])
    return InputError(
        f"{place}: {name} changes from {quote(before)} to {quote(text)}; if it tells series apart give "
        f"--series-column {name}, and if it does not matter give --ignore-column {name}; or see --states, "
        f"--value-column and --quality-column, or look for a missing tag column{others}"
    )
