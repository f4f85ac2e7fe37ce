"""Leaps of the clock: notice one before it is stored, take one back, and keep what was entered under one."""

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
from softgauge_connectors.times import DAY, HOUR, LATEST, MINUTE, iso
from softgauge_models.arrays import Ints

SHORTEST = 12 * HOUR
"""No shorter step is a leap. A mistaken date is off by more."""
_STEPS = 10
"""A leap is this many times the usual step, and this many times the span of the readings that follow it."""


def admit_times(config: Config, store: Store, now: int, times: Ints, *, confirmed: bool, how: str) -> None:
    """Refuse times that make the data clock leap from `now`, or note a leap that is `confirmed`.

    `how` tells the user how to confirm it.
    """
    times = np.sort(np.append(times[times > now], [now] if now else np.empty(0, np.int64)))
    times = times[np.diff(times, prepend=0) > 0]
    steps = np.diff(times)
    if not len(steps) or steps.max() < SHORTEST:
        return
    stops = np.sort(np.diff(store.hours.starts(now)))  # a plant that stops each night does not leap
    usual = max(
        _STEPS * _longest_period(config),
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

    if wall := config.service.clock == "wall":
        if to is not None:
            raise InputError("on the wall clock only what is dated in the future is taken back; give no time")
        to = now + MINUTE  # a sender's clock may be that far ahead
    elif to is None:
        if not (leap := store.metadata("leap")) or leap > now:
            raise Conflict("the clock has made no leap; give the time of the last reading that is right")
        if (store.hours.starts() >= leap).sum() > 24:
            raise Conflict(
                f"over a day of readings follows the last leap, to {iso(leap)}; to go back, give the time"
            )
        to = leap - 1
    kept = now if wall else store.readings.latest(to)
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
        # What was entered under the wrong time still stands, but for the acceptance of a level seen then.
        store.execute("DELETE FROM marks WHERE kind = 'acceptance' AND start > ?", kept)
        pull_back_lab_results(store, kept, LATEST if wall else now + _longest_period(config))
        query = """UPDATE marks
            SET start = min(start, ?1), until = CASE until WHEN ?2 THEN ?2 ELSE min(until, ?1) END"""
        store.execute(query, kept, OPEN)
        store.execute("DELETE FROM notes WHERE name IN ('leap', 'pushed', 'outage starts')")
        store.audit.add(Entry(kept, who, "rewind", "", {"from": iso(now), **detail, **counts}))
    return detail | counts


def forecast_after(store: Store, time: int) -> bool:
    return any((store.forecasts.newest(sensor) or 0) > time for sensor in store.forecasts.sensors())


def pull_back_outages(store: Store, now: int) -> bool:
    """Start each outage that goes on no later than `now`, so that a clock which is set back ends none.

    Its own start returns when the clock does, or it would mask the history in between. Say whether any moved.
    """
    starts, moved = store.metadata("outage starts") or {}, False
    for number, stored in store.execute("SELECT id, start FROM marks WHERE until = ?", OPEN):
        own = starts.setdefault(str(number), stored)
        if (start := own if own <= now + 1 else min(stored, now + 1)) != stored:
            store.execute("UPDATE marks SET start = ? WHERE id = ?", start, number)
            moved = True
    if moved:
        store.set_metadata("outage starts", starts)
    return moved


def pull_back_lab_results(store: Store, now: int, until: int = LATEST) -> None:
    """Results that became known under a clock that was ahead, up to `until`, are known from `now`."""
    query = "SELECT id FROM lab WHERE sampled_until <= ?1 AND known_at > ?1 AND known_at <= ?2"
    for (number,) in store.execute(query, now, until):
        store.execute("UPDATE lab SET known_at = ? WHERE id = ?", now, number)


def _longest_period(config: Config) -> int:
    return max((sensor.period for sensor in config.sensors.values()), default=0)
