"""One pass through a table, from cells to tracks of readings."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from softgauge_connectors.errors import InputError
from softgauge_connectors.history.files.table import Batch, Columns, as_text
from softgauge_connectors.history.layout.layout import ColumnGroup
from softgauge_connectors.history.layout.names import Names
from softgauge_connectors.history.options import Options
from softgauge_connectors.history.patterns import MARKER
from softgauge_connectors.history.quality import QualityReader
from softgauge_connectors.history.report import ImportReport, quote
from softgauge_connectors.history.times.parse import TimeReader
from softgauge_connectors.history.times.stamps import NO_OFFSET, NO_TIME, Stamps
from softgauge_connectors.history.values.malformed_rows import MalformedRows, check_nameless
from softgauge_connectors.history.values.merge import Track
from softgauge_connectors.history.values.numbers import NO_READING, NumberReader
from softgauge_connectors.history.values.sheet import Sheet
from softgauge_connectors.spreadsheet import restore

_TASTE = 4000
"""How many of a batch's values are looked at for the decimal mark."""


class TablePass:
    def __init__(
        self, sheet: Sheet, options: Options, names: Names, report: ImportReport, times: Columns
    ) -> None:
        """`times` is where to look for the order of day and month."""
        self._sheet, self._names, self._report = sheet, names, report
        self._table, self._sample, self._layout = table, _, layout = sheet
        judges = {column: q for block in layout.blocks for column, q in block.values.items()}
        values = sheet.again(lambda batch: [batch.column(c)[: _TASTE // len(judges) + 1] for c in judges])
        self._times = TimeReader(table, options, times)
        self._numbers = NumberReader(table, options, values, report)
        # Every tag's first quality column shares one scheme of codes, every second one another, and so on.
        self._qualities = [
            QualityReader(table, options, self._again_at([q[rank] for q in judges.values() if len(q) > rank]))
            for rank in range(max(map(len, judges.values()), default=0))
        ]
        wide = [] if layout.blocks[0].tags else list(judges)
        matched = zip(wide, names.of_columns([layout.header.names[c] for c in wide]), strict=True)
        self._tags = {column: tag for column, tag in matched if tag}
        self.units = {
            tag: unit for column, tag in self._tags.items() if (unit := layout.header.units[column])
        }
        self.tracks: dict[int | str, Track] = {}
        self.offset: int | None = None
        """That of the first time."""

    def run(self) -> Iterator[int]:
        """Fill `tracks`, giving the number of readings that each batch adds."""
        layout, table, report = self._layout, self._table, self._report
        malformed = [MalformedRows(table, self._sample, block, report) for block in layout.blocks]
        for batch in self._sheet.body(report):
            read = np.zeros(len(batch), bool)
            for block, watch in zip(layout.blocks, malformed, strict=True):
                stamps = self._times.read(batch, block.time)
                kept = watch.keep(batch, stamps.clock != NO_TIME)
                read |= kept
                if kept.any() and block.values:
                    self.offset = int(stamps.offset[kept][0]) if self.offset is None else self.offset
                    add = self._add_rows if block.tags else self._add_columns
                    yield add(block, batch.where(kept, block.columns), stamps.take(kept))
            for column in [*layout.nameless, *range(self._sample.width, len(batch.columns))]:
                check_nameless(table, batch.where(read, [column]), column, report)
        self._account()

    def _account(self) -> None:
        table, layout = self._table, self._layout
        facts = [table.form, layout.form]
        if self._times.order:
            facts.append(f"dates {self._times.order}")
        if (offset := layout.blocks[0].time.offset) != NO_OFFSET:
            facts.append(f"times in UTC{offset / 60:+g} as its header says")
        elif (zone := layout.blocks[0].time.zone) is not None:
            facts.append(f"offsets from UTC in column {zone + 1}")
        if count := len({q for block in layout.blocks for judges in block.values.values() for q in judges}):
            facts.append(f"{count} quality column{'s' * (count > 1)}")
        self._report.remarks.append(f"{table.name}: {', '.join(facts)}")
        for column in layout.unused:
            name = layout.header.names[column]
            self._report.add(
                "Skipped, other columns", 1, f"{table.name}: {quote(name) if name else 'row numbers'}"
            )
        for row in self._sample.header:
            if row.line != layout.header.line:
                first = next(filter(None, row.cells))
                self._report.add("Skipped, title and unit rows", 1, f"{table.at(row.line)}: {quote(first)}")

    def _again_at(self, columns: list[int]) -> Columns:
        return self._sheet.again(lambda batch: [batch.column(column) for column in set(columns)])

    def _values(self, batch: Batch, column: int, judges: list[int]) -> NDArray[np.float64]:
        numbers = self._numbers.read(batch.column(column), batch.lines)
        for judge, qualities in zip(judges, self._qualities, strict=False):
            cells = batch.column(judge)
            bad = ~qualities.read(cells, self._layout.header.names[judge]) & ~np.isnan(numbers)
            if bad.any():
                row = int(bad.argmax())
                first = f"{self._table.at(batch.lines[row])}: {quote(str(cells[row]))}"
                self._report.add("Bad, by its quality column", int(bad.sum()), first)
                numbers[bad] = np.nan
        return numbers

    def _add_columns(self, block: ColumnGroup, batch: Batch, stamps: Stamps) -> int:
        if wanted := [column for column in block.values if column in self._tags]:
            track = self.tracks.setdefault(block.time.date, Track([self._tags[c] for c in wanted]))
            track.extend(stamps, batch.lines, [self._values(batch, c, block.values[c]) for c in wanted])
        return len(batch) * len(wanted)

    def _add_rows(self, block: ColumnGroup, batch: Batch, stamps: Stamps) -> int:
        """With several columns of values, each gives a tag of its own, such as `Pump 1.Flow`."""
        parts = [as_text(batch.column(column)) for column in block.tags]
        coded = pc.binary_join_element_wise(*parts, ".").dictionary_encode()
        added = 0
        for column, judges in block.values.items():
            suffix = f".{self._layout.header.names[column]}" if len(block.values) > 1 else ""
            tags, owner = self._owners(coded, suffix, batch.lines)
            if not tags:
                continue
            wanted = owner >= 0
            rows, owner, times = batch.where(wanted), owner[wanted], stamps.take(wanted)
            numbers = self._values(rows, column, judges)
            if not suffix and (blank := numbers == NO_READING).any():
                self._report.add("Bad, no value", int(blank.sum()), self._table.at(rows.lines[blank][0]))
                numbers[blank] = np.nan
            by_tag = np.split(np.argsort(owner, kind="stable"), np.cumsum(np.bincount(owner))[:-1])
            for tag, own in zip(tags, by_tag, strict=True):
                self.tracks.setdefault(tag, Track([tag])).extend(
                    times.take(own), rows.lines[own], [numbers[own]]
                )
            added += len(rows)
        return added

    def _owners(
        self, coded: pa.DictionaryArray, suffix: str, lines: NDArray[np.uint32]
    ) -> tuple[list[str], NDArray[np.int16]]:
        """Give the wanted tags that some rows name, and each row's place among them, or -1."""
        codes, names = coded.indices.to_numpy(), coded.dictionary.to_pylist()
        tags: dict[str, int] = {}
        places = np.full(len(names), -1, np.int16)
        for code, name in enumerate(names):
            if not name:
                raise InputError(f"{self._table.at(lines[codes == code][0])}: no tag is named; fill it in")
            if MARKER.fullmatch(name):
                events = lines[codes == code]
                first = f"{self._table.at(events[0])}: {name}"
                self._report.add("Skipped, the logger's markers", len(events), first)
            elif tag := self._names.of_row(restore(name) + suffix):
                places[code] = tags.setdefault(tag, len(tags))
        return list(tags), places[codes]
