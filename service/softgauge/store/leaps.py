"""Leaps of the data clock: notice one before it is stored, and take one back."""

from pathlib import Path
from tempfile import mkdtemp
from typing import Any

import numpy as np

from softgauge.config import Config
from softgauge.errors import Conflict
from softgauge.maintenance import OPEN
from softgauge.store.audit import Entry
from softgauge.store.store import Store
from softgauge_connectors.errors import InputError
from softgauge_connectors.files import put_in_place
from softgauge_connectors.times import DAY, HOUR, LATEST, iso
from softgauge_models.arrays import Ints

SHORTEST = 12 * HOUR
"""No shorter step is a leap. A mistaken date is off by more."""
_STEPS = 10
"""A leap is this many times the usual step, and this many times the span of the readings that follow it."""


def admit_times(config: Config, store: Store, now: int, times: Ints, *, confirmed: bool, how: str) -> None:
    """Refuse times that make the data clock leap from `now`, or note a leap that is `confirmed`.

    `how` tells the user how to confirm it.
    """
    times = np.unique(np.append(times[times > now], [now] if now else np.empty(0, np.int64)))
    steps = np.diff(times)
    if not len(steps) or steps.max() < SHORTEST:
        return
    stops = np.sort(np.diff(store.hours.starts(now)))  # a plant that stops each night does not leap
    usual = max(
        _STEPS * max((sensor.period for sensor in config.sensors.values()), default=0),
        _STEPS * np.median(steps) if len(steps) > _STEPS else 0,
        1.5 * stops[-3] if len(stops) >= 3 else 0,
    )
    leaps = np.flatnonzero(steps >= np.maximum(max(SHORTEST, usual), _STEPS * (times[-1] - times[1:])))
    if not len(leaps):
        return
    before, after = times[leaps[0] : leaps[0] + 2].tolist()
    if not confirmed:
        raise InputError(
            f"{iso(after)} is {(after - before) / DAY:,.1f} days after the last reading, {iso(before)}, "
            f"and would make all earlier readings late; check its date, or if it is right, {how}"
        )
    store.set_metadata("leap", after)


def rewind(config: Config, store: Store, to: int | None, who: str, now: int) -> dict[str, Any]:
    """Take out the readings after a time, by default from the last leap on, and the forecasts from them.

    They are first written to a folder, from which the readings can be imported again.
    """
    from softgauge.store.export import export_forecasts, export_readings  # Arrow takes long to load

    if config.service.clock == "wall":
        to = now if to is None else to
        if to < now:
            raise InputError(
                "on the wall clock only what is dated in the future can be taken back; give no time"
            )
    elif to is None:
        if not (leap := store.metadata("leap")) or leap > now:
            raise Conflict("the clock has made no leap; give the time of the last reading that is right")
        to = leap - 1
    kept = to if config.service.clock == "wall" else store.readings.latest(to)
    if store.readings.latest() <= to and not forecast_after(store, kept):
        raise Conflict(f"nothing is stored after {iso(to)}")
    folder = Path(mkdtemp(prefix="rewound-", dir=store.folder))
    draft, detail = folder / "partial.csv", {"now": iso(kept), "folder": str(folder)}
    counts = {}
    for name, export, after in (("readings", export_readings, to), ("forecasts", export_forecasts, kept)):
        counts[name] = export(config, store, draft, after, LATEST)
        put_in_place(draft, folder / f"{name}.csv")
    with store.transaction():
        store.readings.remove_after(to)
        store.forecasts.remove_after(kept)
        # A mark that was made under the wrong time still stands.
        query = """UPDATE marks
            SET start = min(start, ?1), until = CASE until WHEN ?2 THEN ?2 ELSE min(until, ?1) END"""
        store.execute(query, kept, OPEN)
        store.execute("DELETE FROM notes WHERE name IN ('leap', 'pushed')")
        store.audit.add(Entry(kept, who, "rewind", "", {"from": iso(now), **detail, **counts}))
    return detail | counts


def forecast_after(store: Store, time: int) -> bool:
    return any((store.forecasts.newest(sensor) or 0) > time for sensor in store.forecasts.sensors())
