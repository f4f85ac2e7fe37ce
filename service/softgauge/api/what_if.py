"""The forecast under a planned series of control input values."""

from dataclasses import replace

from fastapi import APIRouter, Response
from pydantic import Field

from softgauge.api import answers
from softgauge.api.dependencies import Body, SensorName, TheService, answer
from softgauge.api.tokens import needs
from softgauge.forecast import what_if_document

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


@router.post(
    "/what-if",
    responses={503: {"model": answers.WhatIfAnswer, "description": "The forecast is bad: no path"}},
    response_model=answers.WhatIfAnswer,
)
async def what_if(name: SensorName, plan: Plan, service: TheService) -> Response:
    """Give the path until the plan has had its effect: 503, with no path, while the forecast is bad."""
    quality = service.publisher.current(name).quality  # which knows of an expiry
    forecast = replace(service.forecasts[name], quality=quality, reasons=service.reasons(name))
    path = await service.call(lambda: service.plant.sensor(name).what_if(forecast, plan.input, plan.values))
    return answer(
        what_if_document(forecast, service.units[name], plan.input, path), 200 if len(path) else 503
    )
