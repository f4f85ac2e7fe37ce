"""Reads a table's times, whichever way they are kept."""

import re
from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from softgauge_connectors.errors import InputError
from softgauge_connectors.history.files.table import Batch, Columns, Table, as_mask, as_text
from softgauge_connectors.history.options import DateOrder, Options
from softgauge_connectors.history.report import quote
from softgauge_connectors.history.times.clocks import mend
from softgauge_connectors.history.times.columns import TimeColumn
from softgauge_connectors.history.times.numeric import is_packed, read_numeric
from softgauge_connectors.history.times.offsets import read_offset
from softgauge_connectors.history.times.stamps import EARLIEST, LATEST, NO_OFFSET, NO_TIME, Stamps
from softgauge_connectors.history.times.written import TextTimes, read_date, runs_through_midnight

_YEAR_2060 = 2_840_140_800_000


class TimeReader:
    """It looks through `columns` for the order of day and month only if a date leaves that open."""

    def __init__(self, table: Table, options: Options, columns: Columns) -> None:
        self._table, self._options, self._columns, self.order = table, options, columns, options.dates

    def read(self, batch: Batch, column: TimeColumn) -> Stamps:
        cells, options = column.cells(batch), self._options
        if options.time_format and not pa.types.is_timestamp(cells.type):
            clock, offset = _formatted(as_text(cells), options.time_format)
        elif column.counted and (options.epoch or not any(map(is_packed, as_text(cells[:20]).to_pylist()))):
            clock, offset = read_numeric(as_text(cells), options.epoch)
            if not options.epoch and (clock > _YEAR_2060).any():
                hint = "for LabVIEW's times give --epoch 'seconds since 1904-01-01T00:00Z'"
                raise InputError(f"{self._table.at(batch.lines[clock.argmax()])}: past 2060; {hint}")
        else:
            clock, offset = _standard(cells) or self._written(cells)
        sound = (clock >= EARLIEST) & (clock < LATEST)
        if column.millis is not None:
            millis = as_text(batch.column(column.millis))
            sound &= as_mask(pc.match_substring_regex(millis, "^[0-9]{1,3}$"))
            clock = clock + pc.if_else(sound & (clock % 1000 == 0), millis, "0").cast(pa.int64()).to_numpy()
        clock = np.where(sound, mend(clock, options), NO_TIME)
        offset = np.where(offset == NO_OFFSET, np.int16(column.offset), offset)
        if column.zone is not None:
            local = (clock != NO_TIME) & (offset == NO_OFFSET)
            offset[local] = self._offsets(batch.where(local, [column.zone]), column.zone)
        return Stamps(clock, offset)

    def _offsets(self, batch: Batch, column: int) -> NDArray[np.int16]:
        coded = as_text(batch.column(column)).dictionary_encode()
        rows, texts = coded.indices.to_numpy(), coded.dictionary.to_pylist()
        offsets = [NO_OFFSET if text in ("", self._options.timezone) else read_offset(text) for text in texts]
        for code in (code for code, offset in enumerate(offsets) if offset is None):
            cell = f"{self._table.at(batch.lines[rows == code][0])}: {quote(texts[code])}"
            raise InputError(f"{cell} is not an offset such as +08:00; see --timezone and --ignore-column")
        return np.asarray(np.array(offsets, np.int16)[rows])

    def _written(self, cells: pa.Array) -> Stamps:
        coded = cells.dictionary_encode(null_encoding="encode")
        return TextTimes(as_text(coded.dictionary)).stamps(self._midnight).take(coded.indices.to_numpy())

    def _midnight(self, date: str) -> int:
        days = read_date(date)
        if self.order is None and len(set(days.values())) > 1:
            self.order = self._settle(date)
        return days.get(self.order, NO_TIME) if self.order else next(iter(days.values()), NO_TIME)

    def _settle(self, doubtful: str) -> DateOrder:
        """Drop each order that some date rules out, and then look for one that runs through a midnight."""
        seen = {order: np.empty(0, np.int64) for order in read_date(doubtful)}
        for cells in self._columns():
            written = TextTimes(cells.unique())
            for days in map(read_date, written.dates()):
                seen = {order: seen[order] for order in seen if order in days} or seen
            if len(seen) == 1:
                return next(iter(seen))
            for order in seen:
                clock = written.stamps(lambda date: read_date(date).get(order, NO_TIME)).clock  # noqa: B023
                seen[order] = np.union1d(seen[order], clock[clock != NO_TIME])
            if len(smooth := [order for order in seen if runs_through_midnight(seen[order])]) == 1:
                return smooth[0]
        choices = " or ".join(f"--dates {order}" for order in seen)
        raise InputError(f"{self._table.name}: the date {quote(doubtful)} is ambiguous; give {choices}")


def _standard(cells: pa.Array) -> Stamps | None:
    """The quick path: Parquet's own times, and ISO 8601 with no offset. Both round up to a millisecond."""
    with suppress(pa.ArrowInvalid, pa.ArrowNotImplementedError):
        cells[:1].cast(pa.timestamp("ns"))  # Failing is slow, so fail on one cell.
        nanoseconds = cells.cast(pa.timestamp("ns")).cast(pa.int64()).fill_null(0).to_numpy()
        zoned = pa.types.is_timestamp(cells.type) and cells.type.tz
        return Stamps.all_with(-(-nanoseconds // 1_000_000), 0 if zoned else NO_OFFSET)
    return None


def _formatted(cells: pa.Array, pattern: str) -> Stamps:
    try:
        times = pd.to_datetime(cells.to_pandas(), format=pattern, errors="coerce", utc=True)
    except (ValueError, re.error) as error:
        raise InputError(f"--time-format {pattern!r}: {error}") from None
    clock = times.dt.ceil("ms").dt.tz_localize(None).to_numpy("datetime64[ms]").view(np.int64)
    return Stamps.all_with(clock, 0 if "%z" in pattern.lower() else NO_OFFSET)
