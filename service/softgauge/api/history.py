"""Past readings, each beside what had been forecast for it."""

from collections.abc import Collection
from datetime import datetime
from typing import Annotated

import numpy as np
from fastapi import APIRouter, Query, Response

from softgauge.api import schemas
from softgauge.api.dependencies import Moment, SensorName, TheService, answer, millis
from softgauge.api.tokens import needs
from softgauge.config import Config
from softgauge.engine.intake.intake import CheckedRows, Intake
from softgauge.live.service import Service
from softgauge.store import Store
from softgauge_connectors.errors import InputError

router = APIRouter(prefix="/v1", tags=["forecasts"], dependencies=[needs("read")])

DEFAULT_ROWS, MAX_ROWS = 360, 50_000
_FIELDS = ("time", "reading", "forecast", "lower", "upper", "quality", "advice")
_NOTHING = (None,) * 5


@router.get("/sensors/{name}/history", response_model=schemas.History)
def history(
    name: SensorName,
    service: TheService,
    start: Moment | None = None,
    end: Moment | None = None,
    stride: Annotated[int, Query(ge=1, le=MAX_ROWS, description="Give one row in this many.")] = 1,
) -> Response:
    """The rows in `(start, end]`, by default the last 360.

    `forecast`, `lower`, `upper` and `quality` were issued a horizon before `time`; `advice` at `time`.
    A meter that was out of service has no `reading`.
    """
    settings = service.config.sensors[name]
    period, tag = settings.period, service.config.tags[settings.target]
    after, until = span_of(service, name, start, end)
    with service.reader() as store:
        cells = stored_rows(service.config, name, store, after, until)
        outline = store.forecasts.outline(name, after - settings.horizon, until, settings.horizon)
    kept = cells.stamps % stride == 0
    times = cells.stamps[kept] * period
    spelled = np.datetime_as_string(times.astype("datetime64[ms]"), "ms" if period % 1000 else "s", "UTC")
    rows = []
    for time, text, reading in zip(
        times.tolist(), spelled.tolist(), cells.measured[kept].tolist(), strict=True
    ):
        forecast, advice = outline.get(time - settings.horizon, _NOTHING)[:4], outline.get(time, _NOTHING)[4]
        rows.append(dict(zip(_FIELDS, (text, reading, *forecast, advice), strict=True)))
    return answer({"sensor": name, "unit": tag.unit, "rows": rows})


def span_of(service: Service, name: str, start: datetime | None, end: datetime | None) -> tuple[int, int]:
    """Give the `(after, until]` that a call asks for, as far as it has come to pass."""
    period = service.config.sensors[name].period
    until = min(millis(end, service), service.now()) if end else service.forecasts[name].issued_at
    after = millis(start, service) if start else until - DEFAULT_ROWS * period
    if start and end and after >= millis(end, service):
        raise InputError("start must be before end")
    if until - after > MAX_ROWS * period:
        raise InputError(f"one call covers at most {MAX_ROWS:,} periods; ask for fewer")
    return after, until


def stored_rows(
    config: Config, name: str, store: Store, after: int, until: int, inputs: Collection[str] = ()
) -> CheckedRows:
    """Put the stored readings of a sensor's target, and of `inputs`, through its intake."""
    intake, tags = Intake(config, name, MAX_ROWS), {config.sensors[name].target, *inputs}
    tags |= {*config.ingredients(tags)}
    intake.events = [
        each for each in store.events().values() if each.kind == "outage" and each.subject in tags
    ]
    switches = {config.tags[tag].maintenance for tag in tags}
    for column, tag in enumerate(intake.columns):
        if tag in tags | switches:
            intake.grid.add_series(column, store.readings.series(tag, after - intake.grid.max_age, until))
    intake.close(after)
    return intake.close(until)
