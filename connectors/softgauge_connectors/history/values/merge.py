"""Gathers readings as they come, then puts each tag's in order with no time repeated."""

from dataclasses import dataclass, field
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np
from numpy.typing import NDArray

from softgauge_connectors.errors import InputError
from softgauge_connectors.history.files.table import Table
from softgauge_connectors.history.report import ImportReport, quote
from softgauge_connectors.history.times.stamps import NO_OFFSET, Stamps, Times
from softgauge_connectors.history.times.zones import as_written, to_utc
from softgauge_connectors.history.values.numbers import NO_READING, settle_states
from softgauge_connectors.reading import Series


@dataclass(frozen=True)
class Piece:
    """One tag's readings from one place in one table."""

    table: Table
    time: Times
    value: NDArray[np.float64]
    lines: NDArray[np.uint32]


@dataclass
class Track:
    """Rows that share their times. Growing byte arrays spare the second copy that joining batches takes."""

    tags: list[str]
    _columns: list[bytearray] = field(default_factory=list)

    def extend(self, stamps: Stamps, lines: NDArray[np.uint32], values: list[NDArray[np.float64]]) -> None:
        self._columns = self._columns or [bytearray() for _ in range(3 + len(values))]
        arrays: list[NDArray[Any]] = [stamps.clock, stamps.offset, lines, *values]
        for column, array in zip(self._columns, arrays, strict=True):
            column += array.data

    def finish(self, table: Table, zone: ZoneInfo | None, report: ImportReport) -> list[tuple[str, Piece]]:
        kinds = [np.int64, np.int16, np.uint32] + [np.float64] * len(self.tags)
        arrays = [np.frombuffer(column, kind) for column, kind in zip(self._columns, kinds, strict=True)]
        self._columns = []
        if np.sign(np.diff(arrays[0])).sum() < 0:
            arrays = [array[::-1] for array in arrays]
        time, offset, lines, *values = arrays
        local = offset == NO_OFFSET
        time[~local] -= 60_000 * offset[~local].astype(np.int64)
        if local.any():

            def place(row: int) -> str:
                return table.at(lines[local][row])

            time[local] = (
                to_utc(time[local], zone, place, report) if zone else as_written(time[local], place, report)
            )
        pieces = []
        for tag in self.tags:
            value = values.pop(0)
            held = slice(None) if (present := value != NO_READING).all() else present
            pieces.append((tag, Piece(table, time[held], value[held], lines[held])))
        return pieces


def merge(tag: str, pieces: list[Piece], report: ImportReport) -> Series:
    """Of readings with one time, keep the first good one."""
    time, value = pieces[0].time, pieces[0].value
    if len(pieces) > 1:
        time, value = np.concatenate([p.time for p in pieces]), np.concatenate([p.value for p in pieces])
    value = settle_states(tag, value, report)
    if (time[1:] <= time[:-1]).any():
        order = np.lexsort((np.isnan(value), time))
        time, value = time[order], value[order]
        first = np.diff(time, prepend=time[0] - 1) > 0
        kept = value[first][np.cumsum(first) - 1]
        # Two exports of one reading may be rounded differently.
        differs = ~np.isclose(value, kept, rtol=1e-3, equal_nan=True)

        def place(row: int) -> str:
            index = order[row]
            for piece in pieces:
                if index < len(piece.time):
                    break
                index -= len(piece.time)
            return f"{piece.table.at(piece.lines[index])}: {quote(tag)}"

        if differs.sum() > max(len(time) / 4, 3):
            raise InputError(
                f"{place(int(differs.argmax()))} has another value for the same time, "
                f"as have {differs.sum():,} of its {len(time):,} readings; "
                "look for lost seconds, a lost AM or PM, or two tags with one name"
            )
        for what, flags in (("the same value", ~first & ~differs), ("another value", differs)):
            report.add(f"Skipped, a time repeated with {what}", int(flags.sum()), place(int(flags.argmax())))
        time, value = time[first], value[first]
    return Series(np.ascontiguousarray(time), np.ascontiguousarray(value), ~np.isnan(value))
