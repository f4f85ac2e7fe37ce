"""The forecast under a planned series of control input values."""

from fastapi import APIRouter, Response
from pydantic import Field

from softgauge.api.dependencies import Body, SensorName, TheService, answer
from softgauge.api.tokens import needs
from softgauge.live.commands import Conflict, opened
from softgauge_connectors.times import iso

router = APIRouter(prefix="/v1/sensors/{name}", tags=["control"], dependencies=[needs("read")])

MAX_PLAN = 1440


class Plan(Body):
    input: str = Field(max_length=200)
    values: list[float] = Field(
        min_length=1,
        max_length=MAX_PLAN,
        fail_fast=True,
        description="One for each period from the next on. The last is then held.",
    )


@router.post("/what-if")
async def what_if(name: SensorName, plan: Plan, service: TheService) -> Response:
    """Give the path until the plan has had its effect: 503, with no path, while the forecast is bad."""
    period, forecast = service.config.sensors[name].period, service.forecasts[name]
    quality, reasons = service.publisher.current(name).quality, service.reasons(name)

    def work() -> list[float]:
        sensor = opened(service.plant, name)
        loop = sensor.forecaster.loop
        if loop is None:
            raise Conflict(f"the sensor {name!r} has no control table, so it takes no input {plan.input!r}")
        loop.check_plan(plan.input, plan.values)
        if quality == "bad":
            return []
        if loop.response is None:
            raise Conflict(loop.describe()["summary"])
        # The engine may have closed a row since this forecast was published.
        rows = sensor.buffer.rows
        rows = rows[: int(rows.stamps.searchsorted(forecast.issued_at // period, side="right"))]
        table = sensor.forecaster.loop_table(rows, 1)
        return list(loop.what_if(table, forecast.path[:, 0], plan.values).round(6).tolist())

    values = await service.call(work)
    body = {
        "sensor": name,
        "unit": service.units[name],
        "input": plan.input,
        "quality": quality,
        "reasons": reasons,
        "issued_at": iso(forecast.issued_at),
        "path": [
            {"time": iso(forecast.issued_at + step * period), "value": value}
            for step, value in enumerate(values, 1)
        ],
    }
    return answer(body, 200 if values else 503)
