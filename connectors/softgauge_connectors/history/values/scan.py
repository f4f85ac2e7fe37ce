"""One pass through a table, from cells to tracks of readings."""

from collections.abc import Iterator
from itertools import zip_longest

import numpy as np
import pandas as pd
import pyarrow.compute as pc
from numpy.typing import NDArray

from softgauge_connectors.errors import InputError
from softgauge_connectors.history.files.table import Batch, Columns, as_text
from softgauge_connectors.history.layout.layout import ColumnGroup, find_group
from softgauge_connectors.history.layout.names import Names
from softgauge_connectors.history.layout.sheet import Sheet
from softgauge_connectors.history.patterns import MARKER
from softgauge_connectors.history.quality import QualityReader
from softgauge_connectors.history.report import ImportReport, quote
from softgauge_connectors.history.times.columns import TimeColumn
from softgauge_connectors.history.times.parse import TimeReader
from softgauge_connectors.history.times.stamps import NO_OFFSET, NO_TIME, Stamps, Times
from softgauge_connectors.history.values.malformed_rows import MalformedRows, check_nameless
from softgauge_connectors.history.values.merge import Track
from softgauge_connectors.history.values.numbers import NO_READING, NumberReader
from softgauge_connectors.spreadsheet import restore


class TablePass:
    def __init__(self, sheet: Sheet, names: Names, report: ImportReport, times: Columns) -> None:
        """`times` is where to look for the order of day and month."""
        self._sheet, self._table, self._names, self._report = sheet, sheet.table, names, report
        table, options = sheet.table, sheet.options
        self._times = TimeReader(table, options, times)
        self._blocks = [find_group(sheet, time, names.asked_for, self._timed(time)) for time in sheet.groups]
        self._watches = {block.time: MalformedRows(sheet, block, report) for block in self._blocks}
        judges = {column: q for block in self._blocks for column, q in block.values.items()}
        self._numbers = NumberReader(table, options, sheet.again(judges, cells=4000), report)
        # Every tag's first quality column shares one scheme of codes, every second one another, and so on.
        ranks = ({q for q in rank if q is not None} for rank in zip_longest(*judges.values()))
        self._qualities = [QualityReader(table, options, sheet.again(rank)) for rank in ranks]
        wide = [c for block in self._blocks if not (block.tags or block.stacked) for c in block.values]
        matched = zip(wide, names.of_columns([sheet.names[c] for c in wide]), strict=True)
        self._tags = {column: tag for column, tag in matched if tag}
        self.units = {tag: unit for c, tag in self._tags.items() if (unit := sheet.units[c])}
        self.tracks: dict[int | str, Track] = {}
        self.offset: int | None = None
        """That of the first time."""

    def run(self) -> Iterator[int]:
        """Read the table, giving the number of readings that each batch adds."""
        own = {column for block in self._blocks for column in block.columns}
        for batch in self._sheet.body(self._report):
            read = np.zeros(len(batch), bool)
            for block in self._blocks:
                stamps = self._times.read(batch, block.time)
                read |= (kept := self._watches[block.time].keep(batch, stamps.clock != NO_TIME))
                if kept.any() and block.values:
                    self.offset = int(stamps.offset[kept][0]) if self.offset is None else self.offset
                    add = self._add_rows if block.tags or block.stacked else self._add_columns
                    yield add(block, batch.where(kept, block.columns), stamps.take(kept))
            for column in sorted(set(range(len(batch.columns))) - own):
                check_nameless(self._table, batch.where(read, [column]), column, self._report)
        self._account(own)

    def _timed(self, time: TimeColumn) -> Iterator[tuple[Batch, Times]]:
        for batch in self._sheet.body(ImportReport()):
            clock = self._times.read(batch, time).clock
            kept = (clock != NO_TIME) & ((batch.lines < batch.lines[-1]) | (batch.widths >= batch.widths[0]))
            yield batch.where(kept), clock[kept]

    def _account(self, own: set[int]) -> None:
        table, names, (first, *others) = self._table, self._sheet.names, self._blocks
        judges = {q for block in self._blocks for each in block.values.values() for q in each}
        by = " and ".join(["titles"] * first.stacked + [quote(names[c]) for c in first.tags])
        form = f"a row for each reading, named by {by}" if by else "a column for each tag"
        facts = {
            f"{len(self._blocks)} blocks side by side" if others else form: True,
            f"dates {self._times.order}": self._times.order,
            f"times in UTC{first.time.offset / 60:+g} as its header says": first.time.offset != NO_OFFSET,
            f"offsets from UTC in column {(first.time.zone or 0) + 1}": first.time.zone is not None,
            f"{len(judges)} quality column{'s' * (len(judges) > 1)}": judges,
        }
        self._report.remarks.append(f"{table.name}: {', '.join([table.form, *filter(facts.get, facts)])}")
        used = judges.union(*((*block.time.columns, *block.values, *block.tags) for block in self._blocks))
        unused = [quote(names[c]) if names[c] else "row numbers" for c in sorted(own - used)]
        self._report.add("Skipped, other columns", len(unused), f"{table.name}: {', '.join(unused[:8])}")
        for row in self._sheet.titles:
            text = quote(next(filter(None, row.cells)))
            self._report.add("Skipped, title and unit rows", 1, f"{table.at(row.line)}: {text}")

    def _values(self, batch: Batch, column: int, judges: list[int]) -> NDArray[np.float64]:
        numbers = self._numbers.read(batch.column(column), batch.lines)
        for judge, qualities in zip(judges, self._qualities, strict=False):
            bad = ~qualities.read(cells := batch.column(judge), self._sheet.names[judge]) & ~np.isnan(numbers)
            first = f"{self._table.at(batch.lines[bad.argmax()])}: {quote(str(cells[bad.argmax()]))}"
            self._report.add("Bad, by its quality column", int(bad.sum()), first)
            numbers[bad] = np.nan
        return numbers

    def _add_columns(self, block: ColumnGroup, batch: Batch, stamps: Stamps) -> int:
        if wanted := [column for column in block.values if column in self._tags]:
            track = self.tracks.setdefault(block.time.date, Track([self._tags[c] for c in wanted], block))
            track.extend(stamps, batch.lines, [self._values(batch, c, block.values[c]) for c in wanted])
        return len(batch) * len(wanted)

    def _add_rows(self, block: ColumnGroup, batch: Batch, stamps: Stamps) -> int:
        """With several columns of values, each gives a tag of its own, such as `Pump 1.Flow`."""
        parts = [self._watches[block.time].titles(batch)] if block.stacked else []
        parts += [as_text(batch.column(column)) for column in block.tags]
        for blank in (row for part in parts if (row := pc.index(part, "").as_py()) >= 0):
            raise InputError(f"{self._table.at(batch.lines[blank])}: no tag is named; fill it in")
        coded = pc.binary_join_element_wise(*parts, ".").dictionary_encode()
        codes, names, added = coded.indices.to_numpy(), coded.dictionary.to_pylist(), 0
        markers = np.array([bool(MARKER.fullmatch(name)) for name in names])[codes]
        first = f"{self._table.at(batch.lines[markers.argmax()])}: {names[codes[markers.argmax()]]}"
        self._report.add("Skipped, the logger's markers", int(markers.sum()), first)
        for column, judges in block.values.items():
            suffix = f".{self._sheet.names[column]}" if len(block.values) > 1 else ""
            found = [None if MARKER.fullmatch(n) else self._names.match(restore(n) + suffix) for n in names]
            places, tags = pd.factorize(np.array(found, object))
            if not (wanted := places[codes] >= 0).any():
                continue
            rows, times = batch.where(wanted), stamps.take(wanted)
            owner = places.astype(np.int16)[codes[wanted]]
            numbers = self._values(rows, column, judges)
            if not suffix and (blank := numbers == NO_READING).any():
                self._report.add("Bad, no value", int(blank.sum()), self._table.at(rows.lines[blank][0]))
                numbers[blank] = np.nan
            by_tag = np.split(np.argsort(owner, kind="stable"), np.cumsum(np.bincount(owner))[:-1])
            for tag, own in zip(tags, by_tag, strict=True):
                track = self.tracks.setdefault(tag, Track([tag], block))
                track.extend(times.take(own), rows.lines[own], [numbers[own]])
            added += len(rows)
        return added
