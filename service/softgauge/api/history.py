"""Past readings, each beside what had been forecast for it."""

from typing import Annotated

import numpy as np
from fastapi import APIRouter, Query, Response

from softgauge.api.dependencies import Moment, SensorName, TheService, answer, millis
from softgauge.api.tokens import needs
from softgauge.engine.intake.formulas import Formulas
from softgauge.engine.intake.grid import Grid
from softgauge_connectors.errors import InputError

router = APIRouter(prefix="/v1", tags=["forecasts"], dependencies=[needs("read")])

DEFAULT_ROWS, MAX_ROWS = 360, 50_000
_FIELDS = ("time", "reading", "forecast", "lower", "upper", "quality", "advice")
_NOTHING = (None,) * 5


@router.get("/sensors/{name}/history")
def history(
    name: SensorName,
    service: TheService,
    start: Moment | None = None,
    end: Moment | None = None,
    stride: Annotated[int, Query(ge=1, le=MAX_ROWS, description="Give one row in this many.")] = 1,
) -> Response:
    """The rows in `(start, end]`, by default the last 360.

    `forecast`, `lower`, `upper` and `quality` were issued a horizon before `time`; `advice` at `time`.
    """
    settings = service.config.sensors[name]
    period, tag = settings.period, service.config.tags[settings.target]
    until = min(millis(end, service), service.now()) if end else service.forecasts[name].issued_at
    after = millis(start, service) if start else until - DEFAULT_ROWS * period
    if start and end and after >= millis(end, service):
        raise InputError("start must be before end")
    if until - after > MAX_ROWS * period:
        raise InputError(f"one call covers at most {MAX_ROWS:,} periods; ask for fewer")
    columns = (settings.target, *service.config.ingredients([settings.target]))
    grid = Grid([service.config.tags[each] for each in columns], period, MAX_ROWS)
    with service.reader() as store:
        for column, each in enumerate(columns):
            grid.add_series(column, store.readings.series(each, after - grid.max_age, until))
        outline = store.forecasts.outline(name, after - settings.horizon, until, settings.horizon)
    grid.close(after)
    cells = grid.close(until)
    Formulas(service.config, columns, period).work_out(cells)
    kept = cells.stamps % stride == 0
    times = cells.stamps[kept] * period
    spelled = np.datetime_as_string(times.astype("datetime64[ms]"), "ms" if period % 1000 else "s", "UTC")
    rows = []
    for time, text, reading in zip(
        times.tolist(), spelled.tolist(), cells.table[kept, 0].tolist(), strict=True
    ):
        forecast, advice = outline.get(time - settings.horizon, _NOTHING)[:4], outline.get(time, _NOTHING)[4]
        rows.append(dict(zip(_FIELDS, (text, reading, *forecast, advice), strict=True)))
    return answer({"sensor": name, "unit": tag.unit, "rows": rows})
