"""A table whose layout has been found, and passes over its body."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import pyarrow as pa

from softgauge_connectors.history.files.table import Batch, Columns, Table, as_text
from softgauge_connectors.history.layout.layout import Layout
from softgauge_connectors.history.patterns import fold
from softgauge_connectors.history.report import ImportReport
from softgauge_connectors.history.times.sample import TableSample


class Sheet(NamedTuple):
    table: Table
    sample: TableSample
    layout: Layout

    @property
    def heading(self) -> frozenset[str]:
        return frozenset(map(fold, self.layout.header.names))

    def body(self, report: ImportReport) -> Iterator[Batch]:
        for batch in self.table.batches():
            batch = batch.where(batch.lines > self.sample.header[-1].line)
            filled = batch.filled([self.sample.anchor, *range(len(batch.columns))])
            if len(empty := batch.lines[~filled]):
                report.add("Skipped, empty rows", len(empty), self.table.at(empty[0]))
            if filled.any():
                yield batch.where(filled)

    def again(self, pick: Callable[[Batch], list[pa.Array]]) -> Columns:
        return lambda: (
            pa.concat_arrays(list(map(as_text, pick(batch)))) for batch in self.body(ImportReport())
        )

    def times(self) -> Iterator[pa.Array]:
        return self.again(lambda batch: [block.time.cells(batch) for block in self.layout.blocks])()
