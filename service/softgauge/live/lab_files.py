"""From files of laboratory results to each target's events."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from softgauge.config import Config
from softgauge.config.history import options_for
from softgauge.engine.lab.results import LabResult, Span
from softgauge_connectors.errors import InputError
from softgauge_connectors.history.files.formats import open_tables
from softgauge_connectors.history.files.table import Table
from softgauge_connectors.history.options import Options
from softgauge_connectors.lab.reader import LabRow, LabTable
from softgauge_connectors.settings import suggest
from softgauge_connectors.times import LATEST, iso

_NAMED = 20
"""Rows that are named one by one."""


class NoResults(InputError):
    """The files are sound, and hold nothing for these sensors."""


@dataclass
class LabFiles:
    results: dict[str, list[LabResult]] = field(default_factory=dict)
    """By target."""
    skipped: list[str] = field(default_factory=list)
    undated: dict[str, str] = field(default_factory=dict)
    """For each target, a row of which nothing says when it became known. It counts from its sample's end."""

    def lines(self) -> list[str]:
        counts = ", ".join(f"{len(results):,} of {target}" for target, results in self.results.items())
        lines = [
            f"Read laboratory results: {counts}.",
            *(f"  Not used, {row}" for row in self.skipped[:_NAMED]),
        ]
        if rest := self.skipped[_NAMED:]:
            lines.append(
                f"  Not used either: {'; '.join(row.split(': ')[0].rsplit(', ')[-1] for row in rest[:500])}"
            )
        return lines

    def require_dated(self) -> None:
        for target, place in self.undated.items():
            raise InputError(
                f"{place}: this result of {target} has no reporting time, so a backtest would use it too "
                "early; add a column reported_at, or set its sensor's lab.delay to the "
                "usual time from sample to report"
            )


def read_lab_files(
    config: Config, names: Sequence[str], paths: Sequence[Path], options: Options, until: int = LATEST
) -> LabFiles:
    """Read the results for these sensors. Samples after `until` are in the future."""
    files = LabFiles()
    for path in paths:
        own = _options(config, path, options)
        read_lab_tables(config, names, str(path), open_tables(path, own), own, until, files)
    return files


def _options(config: Config, path: Path, given: Options) -> Options:
    """A historian's layout is not a laboratory's. Only a table for certain files may mend their dates."""
    kept = options_for(path, config.history, config.plant.timezone, given)
    own = options_for(path, [each for each in config.history if each.files != "*"], "UTC", given)
    mends = {name: getattr(own, name) for name in ("day_starts", "swapped_dates", "trust_times")}
    return replace(given, timezone=kept.timezone, dates=kept.dates, **mends)


def read_lab_tables(
    config: Config,
    names: Sequence[str],
    source: str,
    tables: Iterable[Table],
    options: Options,
    until: int,
    files: LabFiles,
) -> None:
    """Add one file's sheets to `files`."""
    sheets = [sheet for table in tables if (sheet := LabTable.open(table, options))]
    if not sheets:
        raise InputError(f"{source}: found no rows with a sampling time and a result")
    sensors = {config.sensors[name].target: name for name in names}
    inferred = {config.sensors[name].target for name in names if config.sensors[name].inferential}
    found = False
    for target, name in sensors.items():
        lab, unnamed = config.sensors[name].lab, {target} == (inferred or set(sensors))
        wanted = [lab.column] if lab.column else [*filter(None, (target, config.tags[target].column, name))]
        if rows := [row for sheet in sheets for row in sheet.rows(wanted, unnamed)]:
            files.results.setdefault(target, []).extend(_results(config, name, rows, until, files))
            found = True
    if not found:
        here = [name for sheet in sheets for name in sheet.columns.examples()]
        raise NoResults(
            f"{source}: found no results of {' or '.join(sensors)}; head their column with that name, or set "
            f"the sensor's lab.column: {suggest(next(iter(sensors)), here)}"
        )


def _results(
    config: Config, name: str, rows: Sequence[LabRow | str], until: int, files: LabFiles
) -> Iterator[LabResult]:
    """Of two rows for one sample, the one that was reported later is a correction."""
    target, delay = config.sensors[name].target, config.sensors[name].lab.delay
    (low, high), seen = config.tags[target].bounds, dict[tuple[Span, int | None], LabRow]()
    for row in rows:
        if isinstance(row, str):
            files.skipped.append(row)
            continue
        first = seen.get(key := ((row.sampled_at, row.sampled_until), row.reported_at))
        if not low <= row.value <= high:
            files.skipped.append(f"{row.place}: {row.value:g} is outside the range of {target}")
        elif row.sampled_until > until:
            files.skipped.append(f"{row.place}: {iso(row.sampled_until)} is in the future")
        elif first and first.value != row.value:
            files.skipped.append(f"{row.place}: {first.place} has another value for the same sample")
        elif not first:
            seen[key] = row
            if row.reported_at is None and delay is None:
                files.undated.setdefault(target, row.place)
            known_at = row.reported_at or row.sampled_until + (delay or 0)
            yield LabResult(row.sampled_at, row.sampled_until, min(known_at, until), row.value)
