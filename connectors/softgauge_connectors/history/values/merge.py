"""Gathers readings as they come, then puts each tag's in order with no time repeated."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from softgauge_connectors.errors import InputError
from softgauge_connectors.history.files.table import Mask, Table
from softgauge_connectors.history.layout.layout import ColumnGroup, unexplained
from softgauge_connectors.history.layout.sheet import Sheet
from softgauge_connectors.history.options import find_zone
from softgauge_connectors.history.patterns import fold
from softgauge_connectors.history.report import ImportReport, quote
from softgauge_connectors.history.times.clocks import MONTH, check_order, may_repeat, to_utc
from softgauge_connectors.history.times.stamps import DAY, NO_OFFSET, Stamps, Times
from softgauge_connectors.history.values.numbers import NO_READING, drop_codes, settle_states
from softgauge_connectors.reading import Series


class Piece(NamedTuple):
    """One tag's readings from one place in one table."""

    table: Table
    time: Times
    value: NDArray[np.float64]
    lines: NDArray[np.uint32]
    block: ColumnGroup


class Track:
    """Rows that share their times. Growing byte arrays spare the second copy that joining batches takes."""

    def __init__(self, tags: list[str], block: ColumnGroup) -> None:
        self.tags, self.block, self._columns = tags, block, [bytearray() for _ in range(3 + len(tags))]

    def extend(self, stamps: Stamps, lines: NDArray[np.uint32], values: list[NDArray[np.float64]]) -> None:
        arrays: list[NDArray[Any]] = [stamps.clock, stamps.offset, lines, *values]
        for column, array in zip(self._columns, arrays, strict=True):
            column += array.data

    def finish(self, sheet: Sheet, report: ImportReport) -> Iterator[tuple[str, Piece]]:
        kinds = [np.int64, np.int16, np.uint32] + [np.float64] * len(self.tags)
        arrays = [np.frombuffer(column, kind) for column, kind in zip(self._columns, kinds, strict=True)]
        self._columns = []
        rising = np.sign(np.diff(arrays[0])).sum() + 2 * np.sign(np.diff(arrays[0] // DAY)).sum() >= 0
        clock, offset, lines, *values = arrays if rising else [array[::-1] for array in arrays]
        table, zone = sheet.table, find_zone(sheet.options.timezone) if sheet.options.timezone else None
        time = clock - 60_000 * offset.astype(np.int64)
        if (local := offset == NO_OFFSET).any():
            time[local] = to_utc(clock[local], zone, lambda row: table.at(lines[local][row]), report)
        doubted = not sheet.options.trust_times and (np.diff(time) // MONTH).any()
        for tag, value in zip(self.tags, values, strict=True):
            kept = slice(None) if (held := value != NO_READING).all() else held
            if doubted and (rows := held if zone else held & ~may_repeat(clock)).sum() > 2:
                check_order(table, clock[rows], time[rows], value[rows], lines[rows])
                doubted = not held.all() or (np.diff(time) < 0).any()  # Else it has spoken for all the tags.
            value = value[kept] if sheet.options.missing == "none" else drop_codes(tag, value[kept], report)
            yield tag, Piece(table, time[kept], value, lines[kept], self.block)


def merge(tag: str, pieces: list[Piece], report: ImportReport) -> Series:
    """Of readings with one time, keep the first good one."""
    labels: dict[str, str] = {}
    for table, name, text in ((p.table, *label) for p in pieces for label in p.block.constants.items()):
        if fold(labels.setdefault(name, text)) != fold(text):
            raise unexplained(table.name, [name], labels[name], text)
    time, value = pieces[0].time, pieces[0].value
    if len(pieces) > 1:
        time, value = np.concatenate([p.time for p in pieces]), np.concatenate([p.value for p in pieces])
    value = settle_states(tag, value, report)
    if (time[1:] <= time[:-1]).any():
        order, own_step = np.lexsort((np.isnan(value), time)), pd.Series(value).diff().abs().median()
        time, value = time[order], value[order]
        source = np.repeat(np.arange(len(pieces)), [len(piece.time) for piece in pieces])[order]
        lines = np.concatenate([piece.lines for piece in pieces])[order]
        first = np.diff(time, prepend=time[0] - 1) > 0
        # Two exports of one reading may be rounded differently.
        differs = ~np.isclose(value, value[first][np.cumsum(first) - 1], rtol=1e-3, equal_nan=True)
        turns = first & (np.diff(source, prepend=source[0]) != 0)

        def place(flags: Mask) -> str:
            return f"{pieces[source[flags.argmax()]].table.at(lines[flags.argmax()])}: {quote(tag)}"

        if differs.sum() > max(len(time) / 4, 3):
            raise InputError(
                f"{place(differs)} has another value for the same time, as have {differs.sum():,} of its "
                f"{len(time):,} readings; look for lost seconds, a lost AM or PM, or a column of tag names "
                "that is missing or needs --series-column"
            )
        if turns.sum() > len(pieces) and pd.Series(value).diff()[turns].abs().median() > 3 * own_step:
            other = f"at another level than in {pieces[source[0]].table.name}, over the same span"
            raise InputError(f"{place(turns)} is {other}; if they are two, rename one or choose a --sheet")
        for what, flags in (("the same value", ~first & ~differs), ("another value", differs)):
            report.add(f"Skipped, a time repeated with {what}", int(flags.sum()), place(flags))
        time, value = time[first], value[first]
    return Series(np.ascontiguousarray(time), np.ascontiguousarray(value), ~np.isnan(value))
