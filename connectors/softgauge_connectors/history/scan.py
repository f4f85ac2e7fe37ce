"""One pass through a table, from cells to tracks of readings."""

from collections.abc import Callable, Iterator

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from softgauge_connectors.errors import InputError
from softgauge_connectors.history.layout import Block, Values, find_layout
from softgauge_connectors.history.names import Names
from softgauge_connectors.history.numbers import NO_READING, NumberReader
from softgauge_connectors.history.options import Options
from softgauge_connectors.history.quality import QualityReader
from softgauge_connectors.history.sample import Sample
from softgauge_connectors.history.stamps import NO_TIME, Stamps, TimeReader
from softgauge_connectors.history.strays import Strays, check_nameless
from softgauge_connectors.history.table import Batch, Table, as_text
from softgauge_connectors.history.tally import Tally, quote
from softgauge_connectors.history.tracks import Track
from softgauge_connectors.history.words import MARKER
from softgauge_connectors.spreadsheet import restore


class Scan:
    def __init__(self, table: Table, sample: Sample, options: Options, names: Names, tally: Tally) -> None:
        self._table, self._sample, self._names, self._tally = table, sample, names, tally
        self._layout = layout = find_layout(table, sample, options)
        values = [values for block in layout.blocks for values in block.values]
        self._times = TimeReader(
            table, options, self._pooled(lambda b: [k.time.cells(b) for k in layout.blocks])
        )
        self._numbers = NumberReader(
            table, options, self._pooled(lambda b: [b.column(v.column)[:2000] for v in values]), tally
        )
        self._qualities = QualityReader(
            table, options, self._pooled(lambda b: [b.column(q) for v in values for q in v.qualities])
        )
        wide = values if layout.blocks[0].tag is None else []
        self._tags = dict(
            zip((v.column for v in wide), names.of_columns([v.name for v in wide]), strict=True)
        )
        self.units = {tag: v.unit for v in wide if v.unit and (tag := self._tags[v.column])}
        self.tracks: dict[int | str, Track] = {}
        self.offset: int | None = None
        """That of the first time."""

    def run(self) -> Iterator[int]:
        """Fill `tracks`, giving the number of readings that each batch adds."""
        layout, table, tally = self._layout, self._table, self._tally
        strays = [Strays(table, self._sample, block, tally) for block in layout.blocks]
        for batch in self._body():
            read = np.zeros(len(batch), bool)
            for block, watch in zip(layout.blocks, strays, strict=True):
                stamps = self._times.read(batch, block.time)
                kept = watch.keep(batch, stamps.clock != NO_TIME)
                read |= kept
                if kept.any():
                    stamps = Stamps(stamps.clock[kept], stamps.offset[kept])
                    self.offset = int(stamps.offset[0]) if self.offset is None else self.offset
                    add = self._add_columns if block.tag is None else self._add_rows
                    yield add(block, batch.where(kept, block.columns), stamps)
            for column in [*layout.nameless, *range(self._sample.width, len(batch.columns))]:
                check_nameless(table, batch.where(read, [column]), column, tally)
        order = f", dates {self._times.order}" if self._times.order else ""
        unused = ", ".join(
            quote(layout.names[c]) if layout.names[c] else f"column {c + 1}" for c in layout.unused
        )
        tally.remarks.append(
            f"{table.name}: {table.form}, {layout.form} from {table.row_word} {layout.first_line}{order}"
            + (f"; not used: {unused}" if unused else "")
        )

    def _body(self, counted: bool = True) -> Iterator[Batch]:
        top = self._sample.header[-1].line
        for batch in self._table.batches():
            batch = batch.where(batch.lines > top)
            filled = batch.filled([self._sample.anchor, *range(len(batch.columns))])
            if counted and not filled.all():
                self._tally.add(
                    "Skipped, empty rows", int((~filled).sum()), self._table.at(batch.lines[~filled][0])
                )
            if filled.any():
                yield batch.where(filled)

    def _pooled(self, pick: Callable[[Batch], list[pa.Array]]) -> Callable[[], Iterator[pa.Array]]:
        """Offer another pass over some columns, as one array of text for each batch."""
        return lambda: (
            pa.concat_arrays([as_text(c) for c in pick(batch)]) for batch in self._body(counted=False)
        )

    def _values(self, batch: Batch, values: Values) -> NDArray[np.float64]:
        numbers = self._numbers.read(batch.column(values.column), batch.lines)
        for column in values.qualities:
            cells, name = batch.column(column), self._layout.names[column]
            bad = ~self._qualities.read(cells, name) & ~np.isnan(numbers)
            if bad.any():
                first = (
                    f"{self._table.at(batch.lines[bad][0])}: {name} is {quote(str(cells[int(bad.argmax())]))}"
                )
                self._tally.add("Bad, by its quality", int(bad.sum()), first)
                numbers[bad] = np.nan
        return numbers

    def _add_columns(self, block: Block, batch: Batch, stamps: Stamps) -> int:
        wanted = [(tag, values) for values in block.values if (tag := self._tags[values.column])]
        if wanted:
            track = self.tracks.setdefault(block.time.date, Track([tag for tag, _ in wanted]))
            track.extend(stamps, batch.lines, [self._values(batch, values) for _, values in wanted])
        return len(batch) * len(wanted)

    def _add_rows(self, block: Block, batch: Batch, stamps: Stamps) -> int:
        coded = as_text(batch.column(block.tag or 0)).dictionary_encode()
        codes, names = coded.indices.to_numpy(), coded.dictionary.to_pylist()
        tags: dict[str, int] = {}
        tag_of_code = np.full(len(names), -1, np.int32)
        for code, name in enumerate(names):
            if not name or MARKER.fullmatch(name):
                lines = batch.lines[codes == code]
                if not name:
                    raise InputError(f"{self._table.at(lines[0])}: the tag's name is missing; fill it in")
                self._tally.add(
                    "Skipped, the logger's markers", len(lines), f"{self._table.at(lines[0])}: {name}"
                )
            elif tag := self._names.of_row(restore(name)):
                tag_of_code[code] = tags.setdefault(tag, len(tags))
        owner = tag_of_code[codes]
        wanted = owner >= 0
        if not tags:
            return 0
        batch, owner, stamps = (
            batch.where(wanted),
            owner[wanted],
            Stamps(stamps.clock[wanted], stamps.offset[wanted]),
        )
        numbers = self._values(batch, block.values[0])
        if (blank := numbers == NO_READING).any():
            self._tally.add("Bad, no value", int(blank.sum()), self._table.at(batch.lines[blank][0]))
            numbers[blank] = np.nan
        order = np.argsort(owner.astype(np.min_scalar_type(len(tags))), kind="stable")
        for tag, rows in zip(tags, np.split(order, np.cumsum(np.bincount(owner))[:-1]), strict=True):
            track = self.tracks.setdefault(tag, Track([tag]))
            track.extend(Stamps(stamps.clock[rows], stamps.offset[rows]), batch.lines[rows], [numbers[rows]])
        return len(batch)
