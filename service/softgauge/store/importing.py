"""Puts readings from history files into the state folder: all of them, or none."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np

from softgauge.config import Config
from softgauge.store import Store
from softgauge.store.audit import Entry
from softgauge.store.unit_changes import note_scales
from softgauge_connectors.errors import InputError
from softgauge_connectors.reading import Series
from softgauge_connectors.times import format_duration, iso, wall_clock

_AHEAD = 600_000
"""How far a historian's clock may be ahead of ours. A wrong time zone is off by more."""


def import_readings(config: Config, readings: Mapping[str, Series], paths: Sequence[Path]) -> list[str]:
    """Store what is new, and give the lines to tell the user."""
    oldest = min(int(series.time[0]) for series in readings.values())
    newest = max(int(series.time[-1]) for series in readings.values())
    if config.service.clock == "wall" and newest > wall_clock() + _AHEAD:
        raise InputError(
            f"the readings run to {iso(newest)}, which is in the future; check --timezone and --dates"
        )
    new = other = 0
    with Store(config.service.state_dir) as store, store.transaction():
        note_scales(config, store)
        for tag, series in readings.items():
            other += _contradicted(store, tag, series)
            new += store.readings.merge(tag, series)
        if new:
            detail = {
                "files": [path.name for path in paths],
                "readings": new,
                "from": iso(oldest),
                "to": iso(newest),
            }
            store.audit.add(Entry(wall_clock(), "command line", "import", "", detail))
    known = sum(map(len, readings.values())) - new
    lines = [f"Stored {new:,} new readings in {config.service.state_dir}; {known:,} were there already."]
    if other:
        lines.append(f"  {other:,} of those have another value in the files; the stored value stands.")
    if newest - oldest > config.service.retention:
        kept = format_duration(config.service.retention)
        lines.append(f"  serve will drop all but the newest {kept}; raise service.retention to keep more.")
    return [*lines, *_out_of_range(config, readings)]


def _contradicted(store: Store, tag: str, series: Series) -> int:
    stored = store.readings.series(tag, int(series.time[0]) - 1, int(series.time[-1]))
    index = np.searchsorted(series.time, stored.time)
    same = np.isclose(series.value[index], stored.value, rtol=1e-3) | ~(series.good[index] | stored.good)
    return int(((series.time[index] == stored.time) & ~same).sum())


def _out_of_range(config: Config, readings: Mapping[str, Series]) -> Iterator[str]:
    for tag, series in readings.items():
        low, high = config.tags[tag].bounds
        if count := int(((series.value < low) | (series.value > high)).sum()):
            yield f"  Out of range, and so not used, in {tag}: {count:,} ({count / len(series):.1%})"
