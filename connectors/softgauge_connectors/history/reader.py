"""Reads any number of history files as one."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import timedelta, timezone, tzinfo
from functools import cache, partial
from itertools import chain
from pathlib import Path

import pyarrow as pa

from softgauge_connectors.errors import InputError
from softgauge_connectors.history.files.formats import open_tables
from softgauge_connectors.history.files.table import MAX_FILE_BYTES, MAX_READINGS, refuse_past
from softgauge_connectors.history.layout.names import Names
from softgauge_connectors.history.layout.sheet import Sheet
from softgauge_connectors.history.options import Options, find_zone
from softgauge_connectors.history.patterns import fold
from softgauge_connectors.history.report import ImportReport
from softgauge_connectors.history.times.sample import take_sample
from softgauge_connectors.history.times.stamps import NO_OFFSET
from softgauge_connectors.history.values.merge import Piece, merge
from softgauge_connectors.history.values.scan import TablePass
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
        tags = f"{len(self.series):,} tag{'s' * (len(self.series) != 1)}"
        head = f"Read {total:,} readings of {tags}: {good:,} good, {total - good:,} bad."
        return "\n  ".join([head, *self.notes])


def read_exports(
    paths: Sequence[Path], options: Options | Mapping[Path, Options], wanted: Collection[str] | None = None
) -> FileReadings:
    """Read every tag, or the `wanted` ones, which are then keyed as they are spelled there."""
    each = dict.fromkeys(paths, options) if isinstance(options, Options) else options
    zones = [find_zone(own.timezone) for own in each.values() if own.timezone]
    for path in paths:
        refuse_past(MAX_FILE_BYTES, path.stat().st_size, "bytes", str(path))
    names, report, count = Names(wanted), ImportReport(), 0
    pieces: dict[str, list[Piece]] = {}
    units: dict[str, str] = {}
    offsets: list[int | None] = []
    unmet = {name for o in each.values() for name in (*o.series_column, *o.value_column, *o.quality_column)}
    every = cache(lambda: [sheet for path in paths for sheet in _sheets(path, each[path], ImportReport())])

    def times_like(sheet: Sheet) -> Iterator[pa.Array]:
        """Tables with the same columns come from one historian, so they can settle each other's dates."""
        yield from sheet.times()
        for other in (other for other in every() if other.table.name != sheet.table.name):
            yield from other.times() if other.headings == sheet.headings else ()

    for path in paths:
        before = len(offsets)
        for sheet in _sheets(path, each[path], report):
            scan = TablePass(sheet, names, report, partial(times_like, sheet))
            for added in scan.run():
                count += added
                refuse_past(MAX_READINGS, count, "readings at a time", sheet.table.name)
            for tag, piece in chain(*(track.finish(sheet, report) for track in scan.tracks.values())):
                pieces.setdefault(tag, []).append(piece)
            units |= scan.units
            offsets.append(scan.offset)
            unmet = {name for name in unmet if fold(name) not in sheet.headings}
        if all(offset is None for offset in offsets[before:]):
            hint = "check --time-column, --time-format, --epoch and --separator"
            found = f"found no rows with a time and a value; {hint}" if path.stat().st_size else "it is empty"
            raise InputError(f"{path}: {found}")
    for name in sorted(unmet):
        raise InputError(f"no file has the column {name!r} that an option names; check its spelling")
    series = {tag: merge(tag, pieces.pop(tag), report) for tag in list(pieces)}
    unwanted = list(names.unwanted)
    report.add("Skipped, tags that the config does not name", len(unwanted), repr(next(iter(unwanted), "")))
    stated = None if NO_OFFSET in offsets else timezone(timedelta(minutes=next(filter(None, offsets), 0)))
    return FileReadings(series, units, unwanted, next(iter(zones), stated), report.lines())


def _sheets(path: Path, options: Options, report: ImportReport) -> Iterator[Sheet]:
    for table in open_tables(path, options):
        if sample := take_sample(table, options):
            yield Sheet(table, sample, options)
        else:
            report.add("Skipped, sheets with no times", 1, table.name)
