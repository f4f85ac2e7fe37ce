"""A span of a sensor's past, thinned for drawing: its extremes, every spell that was not good, its events."""

from collections.abc import Iterable, Iterator
from typing import Annotated, Any

import numpy as np
from fastapi import APIRouter, Query, Response

from softgauge.api import schemas
from softgauge.api.dependencies import Moment, SensorName, TheService, answer
from softgauge.api.history import span_of, stored_rows
from softgauge.api.tokens import needs
from softgauge.config.sensor import SensorSettings
from softgauge.live.commands import model_changes
from softgauge.maintenance import OPEN
from softgauge.store import Store
from softgauge_connectors.times import iso
from softgauge_models.arrays import Floats, Ints

router = APIRouter(prefix="/v1", tags=["forecasts"], dependencies=[needs("read")])

Verdict = tuple[int, int, str | None, tuple[str, ...]]
"""Two times or a time and a period, with a quality and its reasons."""


@router.get("/sensors/{name}/trend", response_model=schemas.Trend)
def trend(
    name: SensorName,
    service: TheService,
    start: Moment | None = None,
    end: Moment | None = None,
    bins: Annotated[int, Query(ge=1, le=5000, description="About the most bins to give.")] = 1500,
    inputs: Annotated[bool, Query(description="Whether to give the inputs too.")] = True,
) -> Response:
    """The rows in `(start, end]` in bins, which keep their extremes. Spells and events are never thinned."""
    config, settings = service.config, service.config.sensors[name]
    period, horizon, control = settings.period, settings.horizon, settings.control
    after, until = span_of(service, name, start, end)
    tags = dict.fromkeys((*([control.input] if control else ()), *settings.inputs) if inputs else ())
    with service.reader() as store:
        rows = stored_rows(config, name, store, after, until, tags)
        outline = store.forecasts.outline(name, after - horizon, until, horizon)
        issued_until = min(until, store.forecasts.newest(name) or service.now())
        spells = _spells(store.forecasts.verdicts(name, after, until), after, issued_until, period)
        events = list(_events(store, name, settings, after, until))
    size = max(1, -(-len(rows) // bins))
    firsts = np.unique(-(-rows.stamps // size), return_index=True)[1]  # bins that stay put as time passes
    times = rows.stamps * period
    value, lower, upper, _ = _issued(outline, times - horizon)

    def extremes(low: Floats, high: Floats | None = None) -> dict[str, Floats]:
        high = low if high is None else high
        return {
            "low": np.fmin.reduceat(low, firsts).round(6),
            "high": np.fmax.reduceat(high, firsts).round(6),
        }

    return answer(
        {
            "sensor": name,
            "bin_seconds": size * period / 1000,
            "time": [*map(iso, np.maximum.reduceat(times, firsts).tolist())],
            "reading": extremes(rows.measured),
            "forecast": extremes(value),
            "band": extremes(lower, upper),
            "advice": extremes(_issued(outline, times)[3]),
            "inputs": {tag: extremes(rows.table[:, config.columns(name).index(tag)]) for tag in tags},
            "spells": [
                {"start": iso(first), "end": iso(last), "quality": quality, "reasons": reasons}
                for first, last, quality, reasons in spells
            ],
            "events": events,
        }
    )


def _issued(outline: dict[int, tuple[Any, ...]], times: Ints) -> Floats:
    """Give the value, lower, upper and advice that were issued at each time."""
    found = (outline.get(time, (None,) * 5) for time in times.tolist())
    return np.array([(*row[:3], row[4]) for row in found], np.float64).reshape(-1, 4).T


def _spells(verdicts: Iterable[Verdict], after: int, until: int, period: int) -> list[Verdict]:
    """Give the first and last time of each run that was not good, or in which nothing was issued."""
    spells: list[Verdict] = []
    last = after // period * period
    for time, step, quality, reasons in verdicts:
        if time - last >= 2 * step:
            spells.append((last + step, time - step, None, ()))
        if spells and spells[-1][1:] == (last, quality, reasons):
            spells[-1] = (spells[-1][0], time, quality, reasons)
        elif quality != "good":
            spells.append((time, time, quality, reasons))
        last = time
    if until - last >= period:
        spells.append((last + period, until // period * period, None, ()))
    return spells


def _events(
    store: Store, name: str, settings: SensorSettings, after: int, until: int
) -> Iterator[dict[str, str | None]]:
    def event(kind: str, subject: str, start: int, end: int) -> dict[str, str | None]:
        return {
            "kind": kind,
            "subject": subject,
            "start": iso(start),
            "end": None if end == OPEN else iso(end),
        }

    for mark in store.events().values():
        subjects = settings.tags if mark.kind in ("outage", "recalibration") else (name,)
        if mark.subject in subjects and mark.until > after and mark.start <= until:
            yield event(mark.kind, mark.subject, mark.start, mark.until)
    for change in model_changes(store, name, after, until):
        yield event(change.action, name, change.time, change.time)
    for job in store.audit.entries(after, until, action="training", subject=name, limit=5000):
        if job.detail["outcome"] in ("trained", "rolled_back"):
            yield event(job.detail["outcome"], name, job.time, job.time)
