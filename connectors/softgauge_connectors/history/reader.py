"""Reads any number of history files as one."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from datetime import timedelta, timezone, tzinfo
from functools import cache, partial
from pathlib import Path

import pyarrow as pa

from softgauge_connectors.errors import InputError
from softgauge_connectors.history.files.formats import open_tables
from softgauge_connectors.history.files.table import MAX_FILE_BYTES, MAX_READINGS, refuse_past
from softgauge_connectors.history.layout.layout import find_layout
from softgauge_connectors.history.layout.names import Names
from softgauge_connectors.history.options import Options, find_zone
from softgauge_connectors.history.report import ImportReport
from softgauge_connectors.history.times.sample import take_sample
from softgauge_connectors.history.times.stamps import NO_OFFSET
from softgauge_connectors.history.values.merge import Piece, merge
from softgauge_connectors.history.values.scan import TablePass
from softgauge_connectors.history.values.sheet import Sheet
from softgauge_connectors.reading import Series


@dataclass(frozen=True)
class FileReadings:
    """What some files hold. A bad reading's value is NaN."""

    series: dict[str, Series]
    units: dict[str, str]
    unwanted: list[str]
    """The tags that were there and not asked for."""
    zone: tzinfo | None
    """The zone to show times in; None where they are kept as written."""
    notes: list[str]

    def summary(self) -> str:
        total = sum(map(len, self.series.values()))
        good = sum(int(series.good.sum()) for series in self.series.values())
        tags = f"{len(self.series):,} {'tag' if len(self.series) == 1 else 'tags'}"
        head = f"Read {total:,} readings of {tags}: {good:,} good, {total - good:,} bad."
        return "\n  ".join([head, *self.notes])


def read_exports(
    paths: Sequence[Path], options: Options, wanted: Collection[str] | None = None
) -> FileReadings:
    """Read every tag, or the `wanted` ones, which are then keyed as they are spelled there."""
    zone = find_zone(options.timezone) if options.timezone else None
    for path in paths:
        refuse_past(MAX_FILE_BYTES, path.stat().st_size, "bytes", str(path))
    names, report, count = Names(wanted), ImportReport(), 0
    pieces: dict[str, list[Piece]] = {}
    units: dict[str, str] = {}
    offsets: list[int | None] = []
    every = cache(lambda: [each for path in paths for each in _sheets(path, options, names, ImportReport())])

    def times_like(sheet: Sheet) -> Iterator[pa.Array]:
        """Tables with the same columns come from one historian, so they can settle each other's dates."""
        yield from sheet.times()
        heading = sheet.heading
        for other in every():
            if other.table.name != sheet.table.name and other.heading == heading:
                yield from other.times()

    for path in paths:
        before = len(offsets)
        for sheet in _sheets(path, options, names, report):
            scan = TablePass(sheet, options, names, report, partial(times_like, sheet))
            for added in scan.run():
                count += added
                refuse_past(MAX_READINGS, count, "readings at a time", sheet.table.name)
            for track in scan.tracks.values():
                for tag, piece in track.finish(sheet.table, zone, report):
                    pieces.setdefault(tag, []).append(piece)
            units |= scan.units
            offsets.append(scan.offset)
        if all(offset is None for offset in offsets[before:]):
            raise InputError(_no_readings(path, options))
    series = {tag: merge(tag, pieces.pop(tag), report) for tag in list(pieces)}
    if names.unwanted:
        report.add(
            "Skipped, tags that the config does not name",
            len(names.unwanted),
            repr(next(iter(names.unwanted))),
        )
    stated = None if NO_OFFSET in offsets else timezone(timedelta(minutes=next(filter(None, offsets), 0)))
    return FileReadings(series, units, list(names.unwanted), zone or stated, report.lines())


def _sheets(path: Path, options: Options, names: Names, report: ImportReport) -> Iterator[Sheet]:
    for table in open_tables(path, options):
        if sample := take_sample(table, options):
            yield Sheet(table, sample, find_layout(table, sample, options, names.asked_for))
        else:
            report.add("Skipped, sheets with no times", 1, table.name)


def _no_readings(path: Path, options: Options) -> str:
    if not path.stat().st_size:
        return f"{path}: the file is empty; export it again"
    if options.time_column:
        return f"{path}: no column {options.time_column!r} has times; check it, or give --time-format"
    hint = "if it has some, give --time-column, --time-format or --separator"
    return f"{path}: found no rows with a time and a value; {hint}"
