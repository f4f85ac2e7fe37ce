"""A table whose times, names and units have been found, and passes over its body."""

import re
from collections.abc import Collection, Iterator
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from softgauge_connectors.errors import InputError
from softgauge_connectors.history import patterns
from softgauge_connectors.history.files.table import Batch, Columns, Table, as_text
from softgauge_connectors.history.options import Options
from softgauge_connectors.history.patterns import Kind, fold, kind_of
from softgauge_connectors.history.report import ImportReport, quote
from softgauge_connectors.history.times.columns import TimeColumn, find_times, two_times
from softgauge_connectors.history.times.sample import SampledRow, TableSample

Groups = dict[TimeColumn, list[int]]


class Sheet:
    """`titles` are the rows above the readings that do not hold the `names`."""

    def __init__(self, table: Table, sample: TableSample, options: Options) -> None:
        self.table, self.sample, self.options = table, sample, options
        self.groups = find_times(table, sample, options)
        filled = [c for group in self.groups.values() for c in group if sample.filled[c]]
        lines = [int(line) for line in (options.header_rows or "-1").split(",")]
        rows = [row for row in sample.header if row.line in lines] or _likeliest(sample, self.groups, filled)
        self.names = names = _names_in(sample, rows, self.groups)
        self.headings, self.titles = {*map(fold, names)}, [row for row in sample.header if row not in rows]
        units = next((row for row in self.titles if _is_units(row, filled)), None)
        self.units = [units[c].strip("[]()-") if units else "" for c in range(sample.width)]
        for row in (row for row in self.titles if row.line > rows[-1].line):
            if Kind.NUMBER in map(row.kind, filled) and not (cell := row[sample.anchor])[:1].isalpha():
                raise InputError(f"{table.at(row.line)}: {quote(cell)} is not a time; mend the row")
        first_with: dict[str, int] = {}
        for c in (c for c in filled if names[c] and not patterns.QUALITY_NAME.fullmatch(names[c])):
            if sample.filled[other := first_with.setdefault(names[c], c)] != sample.filled[c]:
                both = f"columns {other + 1} and {c + 1} are both named {quote(names[c])}"
                raise InputError(f"{table.at(rows[0].line)}: {both}; rename one, or give --header-rows")
        # Several columns of times must be headed alike, or each for a tag of its own.
        stems = {t: _stem(rows[-1][t.date] or rows[0][t.date]) for t in self.groups}
        alike = len({stem.strip("0123456789") for stem in stems.values()}) == 1
        own = (stems[t] and stems[t] in (_stem(self.names[c]) for c in self.groups[t]) for t in stems)
        if not (options.time_column or alike or all(own)):
            raise two_times(table, sample, [time.date for time in self.groups])

    def body(self, report: ImportReport) -> Iterator[Batch]:
        """Give the rows that are not empty. Beside a column of hours, a date stands for blanks below it."""
        pairs, dates = [(t.date, t.clock) for t in self.groups if t.clock is not None], dict[int, str]()
        for batch in self.table.batches():
            batch = batch.where(batch.lines > self.sample.header[-1].line)
            filled = batch.filled([self.sample.anchor, *range(len(batch.columns))])
            if len(empty := batch.lines[~filled]):
                report.add("Skipped, empty rows", len(empty), self.table.at(empty[0]))
            if not len(batch := batch.where(filled)):
                continue
            for date, clock in (pair for pair in pairs if pair[0] < len(batch.columns)):
                own = as_text(batch.columns[date])
                timed = pc.match_substring(as_text(batch.column(clock)), ":")
                known = pc.if_else(pc.and_(timed, pc.not_equal(own, "")), own, None)
                down = pc.fill_null_forward(known).fill_null(dates.get(date, ""))
                batch.columns[date], dates[date] = pc.if_else(timed, down, own), down[-1].as_py()
            yield batch

    def again(self, columns: Collection[int], cells: int | None = None) -> Columns:
        """Give a way to pass over some columns, with about so many `cells` of each batch."""
        rows, most = partial(self.body, ImportReport()), cells and cells // max(len(columns), 1) + 1
        return lambda: (pa.concat_arrays([as_text(b.column(c)[:most]) for c in columns]) for b in rows())

    def times(self) -> Iterator[pa.Array]:
        return (as_text(time.cells(batch)) for batch in self.body(ImportReport()) for time in self.groups)


def _stem(name: str) -> str:
    return re.sub(r"[\W_]", "", patterns.TIME_WORDS.sub("", patterns.VALUE_SUFFIX.sub("", fold(name))))


def _likeliest(sample: TableSample, groups: Groups, filled: list[int]) -> list[SampledRow]:
    """Take the best row and, if it leaves columns alike or nameless, the nearest that tells them apart."""
    width = max(len(row.cells) for row in sample.body)

    def merit(row: SampledRow) -> tuple[int, ...]:
        """Names cover most columns, are no units or figures, differ, and stand beside Tag or Time."""
        names, label = _names_in(sample, [row], groups), row[sample.anchor].rstrip(":")
        given = [names[column] for column in filled if names[column]]
        tagged = bool(patterns.TAG_NAME.fullmatch(label)) or label.lower() == "name"
        rank = 3 if tagged else 2 if patterns.TIME_NAME.fullmatch(label) else not label
        detail = not rank and (any(row.cells[width:]) or set(map(kind_of, given)) == {Kind.NUMBER})
        fits = 2 * len(given) >= len(filled), not _is_units(row, filled), not detail
        adjoins = sample.header[-1].line - row.line < sum(other.line >= row.line for other in sample.header)
        whole = tagged and len(given) == len(filled)
        return *fits, whole, len(set(given)), adjoins, rank, -row.line if rank else row.line

    best = max(sample.header, key=merit)
    numbers = [c for c in filled if sample.kinds[c] is Kind.NUMBER and c > sample.anchor]
    for row in sorted(sample.header, key=lambda row: abs(row.line - best.line)):
        names = _names_in(sample, rows := [each for each in sample.header if each in (row, best)], groups)
        own = [names[c] for c in numbers if not patterns.QUALITY_NAME.fullmatch(names[c])]
        if len({*own} - {""}) == len(own) and (row is best or not (_is_units(row, filled) or row[width])):
            return rows
    return [best]


def _names_in(sample: TableSample, rows: list[SampledRow], groups: Groups) -> list[str]:
    """An upper row's name reaches right over blank cells. A block's only tag may be named over its times."""
    names = [" ".join(rows[-1][column].split()) for column in range(sample.width)]
    for row in reversed(rows[:-1]):
        for c in range(sample.width):
            above = next(filter(None, reversed(row.cells[: c + 1])), "")
            if above and (row[c] or names[c]) and not any(c in time.columns for time in groups):
                bare = names[c] in ("", above) or patterns.VALUE_NAME.fullmatch(names[c])
                names[c] = above if bare else f"{above}.{names[c]}"
    for time, group in groups.items():
        held = [c for c in group if sample.filled[c]] or group
        if len(groups) > 1 or (len(held) == 1 and not names[held[0]]):
            name, over = names[held[0]], names[time.date]
            if name and over.startswith(f"{(stem := patterns.VALUE_SUFFIX.sub('', name))} "):
                names[held[0]] = stem  # WinCC's "Ash Time" and "Ash ValueY"
            elif over and not (patterns.TIME_NAME.fullmatch(over) or patterns.UNIT.fullmatch(over)):
                names[held[0]] = over if not name or patterns.VALUE_NAME.fullmatch(name) else name
    return names


def _is_units(row: SampledRow, columns: list[int]) -> bool:
    cells = [row[column] for column in columns if row[column]]
    known = sum(bool(patterns.UNIT.fullmatch(cell)) for cell in cells)
    return bool(patterns.UNIT_NAME.fullmatch(row[0])) or 2 * known > len(cells)
