"""Reads laboratory results from a table. A row that cannot be used is named, and costs no other."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from softgauge_connectors.errors import InputError
from softgauge_connectors.history.files.table import Batch, Mask, Table, as_text
from softgauge_connectors.history.options import Options
from softgauge_connectors.history.patterns import Kind, kind_of
from softgauge_connectors.history.report import ImportReport, quote
from softgauge_connectors.history.times.clocks import check_order
from softgauge_connectors.history.times.sample import take_sample
from softgauge_connectors.history.times.stamps import NO_TIME
from softgauge_connectors.history.values.numbers import NO_READING, ON, NumberReader
from softgauge_connectors.lab.series import Columns
from softgauge_connectors.lab.times import SampleTimes, find_roles, read_times

MOST_CELLS = 5_000_000
_VOID = re.compile(r"(?i)[<>≤≥]=?|cancell?ed|rejected|void|invalid|withdrawn|作废|无效")


@dataclass(frozen=True)
class LabRow:
    place: str
    """Its file and line."""
    sampled_at: int
    sampled_until: int
    reported_at: int | None
    value: float


@dataclass(frozen=True)
class LabTable:
    _table: Table
    _options: Options
    _body: Batch
    _times: Mapping[str, SampleTimes]
    _broken: Mask
    """Rows whose cells have slipped, as an unquoted decimal comma makes them."""
    columns: Columns

    @classmethod
    def open(cls, table: Table, options: Options) -> "LabTable | None":
        """Give None for a sheet with no times in it."""
        named = replace(options, time_column="sampled_at")  # which may hold a spreadsheet's day numbers
        if (sample := take_sample(table, options) or take_sample(table, named)) is None:
            return None
        heading = max(reversed(sample.header), key=lambda row: len(set(row.cells) - {""}))
        names, body = [heading[column] for column in range(sample.width)], _body(table, heading.line)
        # A second row of names or units, or the names again after a page break, is no result.
        titles = [row.cells for row in sample.header]
        body = body.where(np.array([_trimmed(row) not in map(_trimmed, titles) for row in body.rows()]))
        roles = find_roles(table, sample, names)
        taken = {column for role in roles.values() for column in role.columns}
        others = {c: name for c, name in enumerate(names) if name and c not in taken}
        others = {c: name for c, name in others.items() if sample.kinds[c] not in (Kind.STAMP, Kind.DATE)}
        cells = {c: as_text(body.column(c)).to_pylist() for c in others}
        texts = {c: cells[c] for c in others if _is_text(cells[c])}
        broken = body.filled(range(len(heading.cells), len(body.columns)))
        times = read_times(table, body, roles, options)
        return cls(table, options, body, times, broken, Columns(table, others, texts))

    def rows(self, wanted: Sequence[str], unnamed: bool) -> Iterator[LabRow | str]:
        """Give each result of the first of these series that is here, or why its row cannot be used."""
        if (found := self.columns.find(wanted, unnamed)) is None:
            return
        (name, column, chosen, labels), body = found, self._body
        cells = body.column(column)
        reader = NumberReader(self._table, self._options, lambda: iter([as_text(cells)]), ImportReport())
        values, written = reader.read(cells, body.lines), as_text(cells).to_pylist()
        # In a column for each analysis, a blank is a sample that was not analysed for this one.
        others = [c for c in self.columns.names if c not in self.columns.texts]
        chosen = chosen & ((values != NO_READING) | (len(others) == 1))
        self.columns.require_one_series(chosen, labels, values, name)
        sampled = self._times["sampled_at"]
        if (timed := chosen & (sampled.time != NO_TIME)).sum() > 2 and not self._options.trust_times:
            arrays = sampled.clock[timed], sampled.time[timed], values[timed], body.lines[timed]
            check_order(self._table, *arrays, strays=True)
        for row in np.flatnonzero(chosen).tolist():
            place = self._table.at(body.lines[row])
            start, end, reported = (
                int(self._times[role].time[row]) if role in self._times else NO_TIME
                for role in ("sampled_at", "sampled_until", "reported_at")
            )
            end = start if end == NO_TIME else end
            if problem := self._problem(row, values[row], written[row]) or _disorder(start, end, reported):
                yield f"{place}: {problem}"
            else:
                yield LabRow(place, start, end, None if reported == NO_TIME else reported, float(values[row]))

    def _problem(self, row: int, value: float, written: str) -> str | None:
        if self._broken[row]:
            return "it has more cells than there are headings"
        for times in self._times.values():
            if times.time[row] == NO_TIME and times.cells[row]:
                return f"{quote(times.cells[row])} is not a time, or the clocks skip or repeat it"
        if not np.isfinite(value) or abs(value) == ON:
            return f"{quote(written)} is not a number" if written else "it has no value"
        marks = (cells[row] for cells in self.columns.texts.values() if _VOID.fullmatch(cells[row]))
        return next((f"it is marked {quote(mark)}" for mark in marks), None)


def _disorder(start: int, end: int, reported: int) -> str | None:
    if start == NO_TIME:
        return "it has no sampling time"
    if end < start:
        return "the sample ends before it starts"
    return "it is reported before the sample ended" if NO_TIME < reported < end else None


def _is_text(cells: list[str]) -> bool:
    filled = [cell for cell in cells if cell]
    return 2 * sum(
        kind_of(cell) is not Kind.TEXT or (cell[0] in "<>" and len(cell) > 2) for cell in filled
    ) < len(filled)


def _trimmed(cells: list[str]) -> list[str]:
    return [cell for cell in cells if cell]


def _body(table: Table, heading: int) -> Batch:
    """Give the rows under the headings, as text."""
    batches, cells = [], 0
    for batch in table.batches():
        batches.append(batch.where((batch.lines > heading) & batch.filled(range(len(batch.columns)))))
        if (cells := cells + len(batch) * len(batch.columns)) > MOST_CELLS:
            raise InputError(f"{table.name}: past the limit of {MOST_CELLS:,} cells; export a shorter span")
    batches = [batch for batch in batches if len(batch)]
    width = max(len(batch.columns) for batch in batches)
    columns = [_joined([batch.column(column) for batch in batches]) for column in range(width)]
    return Batch(
        np.concatenate([b.lines for b in batches]), np.concatenate([b.widths for b in batches]), columns
    )


def _joined(parts: list[pa.Array]) -> pa.Array:
    return pa.concat_arrays(parts if len({part.type for part in parts}) == 1 else [*map(as_text, parts)])
