"""Put readings from history files into the state folder, all of them or none, and take them out again."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Literal

import numpy as np

from softgauge.config import Config
from softgauge.errors import Conflict
from softgauge.store import Store
from softgauge.store.audit import Entry
from softgauge.store.contradictions import Comparison, compare
from softgauge.store.leaps import admit_times, forecast_after, rewind
from softgauge.store.packing import among
from softgauge.store.takeover import Takeover
from softgauge_connectors.errors import InputError
from softgauge_connectors.reading import Series
from softgauge_connectors.times import HOUR, MINUTE, format_duration, iso, wall_clock
from softgauge_models.arrays import Ints

_AHEAD = 10 * MINUTE
"""How far a historian's clock may be ahead of ours. A wrong time zone is off by more."""
_WHO = "command line"
_NONE = np.empty(0, np.int64)
_RETRAIN = "  A sensor that has learned from the readings that are gone needs `softgauge train`."

Winner = Literal["files", "stored"] | None
"""Which side stands where they contradict each other. With none, the import is refused."""


def import_readings(
    config: Config,
    readings: Mapping[str, Series],
    paths: Sequence[Path],
    winner: Winner = None,
    *,
    leap: bool = False,
) -> list[str]:
    """Store what is new, and give the lines to tell the user. `leap` confirms a leap of the data clock."""
    oldest = min(int(series.time[0]) for series in readings.values())
    newest = max(int(series.time[-1]) for series in readings.values())
    if config.service.clock == "wall" and newest > wall_clock() + _AHEAD:
        raise InputError(
            f"the readings run to {iso(newest)}, which is in the future; check --timezone and --dates"
        )
    detail = {"files": [path.name for path in paths], "from": iso(oldest), "to": iso(newest)}
    new = replaced = 0
    with Store(config.service.state_dir) as store:
        Takeover(config, store).apply(_WHO)
        comparison = compare(store, readings)
        if not winner and (comparison.offset or comparison.contradicted):
            raise InputError(_refusal(comparison))
        with store.transaction():
            if config.service.clock == "data":
                times = _all_times(readings)
                admit_times(config, store, store.readings.latest(), times, confirmed=leap, how="give --leap")
            number = store.imports.begin(detail)
            for tag, series in readings.items():
                gone = _superseded(store, tag, series, comparison.offset) if winner == "files" else _NONE
                new += store.readings.merge_import(number, tag, series, gone)
                replaced += len(gone)
            if new:
                store.audit.add(
                    Entry(wall_clock(), _WHO, "import", "", detail | {"readings": new, "replaced": replaced})
                )
            else:
                store.imports.take(number)
        cutoff = store.hours.cutoff(config.service.retention, store.readings.latest())
    known = sum(map(len, readings.values())) - new
    lines = [f"Stored {new:,} new readings in {config.service.state_dir}; {known:,} were there already."]
    if replaced:
        lines += [f"  They replace {replaced:,} stored ones, which --undo puts back.", _RETRAIN]
    elif other := sum(count for count, _ in comparison.differing.values()):
        lines.append(
            f"  {other:,} have another value in the files; the stored one stands, unless you --replace it."
        )
    if oldest < cutoff:
        kept = format_duration(config.service.retention)
        lines.append(f"  serve will drop all but the newest {kept}; raise service.retention to keep more.")
    return [*lines, *_out_of_range(config, readings)]


def undo_import(config: Config) -> list[str]:
    """Take back the newest import that still stands, and give the lines to tell the user."""
    with Store(config.service.state_dir) as store:
        if not (newest := store.imports.newest()):
            raise Conflict("no import is left to undo; --replace corrects one that is older than the record")
        number, detail = newest
        with store.transaction():
            removed, restored = store.readings.undo_import(number)
            counts = {"removed": removed, "restored": restored}
            store.audit.add(Entry(wall_clock(), _WHO, "import undone", "", detail | counts))
            files = ", ".join(detail["files"])
            lines = [
                f"Undid the import of {files}: {removed:,} readings removed, and {restored:,} put back.",
                _RETRAIN,
            ]
            if config.service.clock == "data" and forecast_after(store, now := store.readings.latest()):
                folder = rewind(config, store, now, _WHO, now)["folder"]
                lines.append(f"  The forecasts after {iso(now)} are now in {folder}.")
    return lines


def _all_times(readings: Mapping[str, Series]) -> Ints:
    """The tags of a wide table share their times, which are then given once."""
    first, *others = (series.time for series in readings.values())
    return np.concatenate([first, *(times for times in others if not np.array_equal(times, first))])


def _superseded(store: Store, tag: str, series: Series, offset: int | None) -> Ints:
    """Give the times of the stored readings that a file replaces.

    They are those in its span, outside its gaps, and its own copies that were stored at the wrong time.
    """
    first, last, shift = int(series.time[0]), int(series.time[-1]), offset or 0
    stored = store.readings.series(tag, min(first, first + shift) - 1, max(last, last + shift))
    steps = np.diff(series.time)
    bridged = np.concatenate(
        ([False], steps <= max(HOUR, 10 * np.median(steps) if len(steps) else 0), [False])
    )
    gone = bridged[series.time.searchsorted(stored.time)] | among(stored.time, series.time)
    twin = series.time.searchsorted(stored.time - shift).clip(max=len(series) - 1)
    same = np.isclose(series.value[twin], stored.value, rtol=1e-9, atol=0, equal_nan=True)
    times: Ints = stored.time[gone | (same & (series.time[twin] + shift == stored.time))]
    return times


def _refusal(comparison: Comparison) -> str:
    said = "the files contradict the stored readings"
    if faults := [
        "{}: {:,} of {:,}".format(tag, *comparison.differing[tag]) for tag in comparison.contradicted
    ]:
        said += f" ({'; '.join(faults[:3])})"
    if offset := comparison.offset:
        moved = f"{format_duration(abs(offset))} {'later' if offset > 0 else 'earlier'}"
        said += f". They would match if their times were {moved}, so one side has the wrong --timezone"
    mend = "give --replace if the files are right, or --keep to add only what is missing"
    return f"{said}. Nothing was stored; {mend}"


def _out_of_range(config: Config, readings: Mapping[str, Series]) -> Iterator[str]:
    for tag, series in readings.items():
        low, high = config.tags[tag].bounds
        if count := int(((series.value < low) | (series.value > high)).sum()):
            yield f"  Out of range, and so not used, in {tag}: {count:,} ({count / len(series):.1%})"
