"""The list of sensors, the newest forecast, and the stream."""

from typing import Any

import orjson
from fastapi import APIRouter, HTTPException, Response
from fastapi.responses import StreamingResponse

from softgauge.api import answers, schemas
from softgauge.api.dependencies import SensorName, TheService, answer
from softgauge.api.lab import lab_document
from softgauge.api.middleware import status_of
from softgauge.api.tokens import needs
from softgauge.live.service import Service

router = APIRouter(prefix="/v1", tags=["forecasts"], dependencies=[needs("read")])

_EVENTS = {
    "description": "Each event's `data` is a forecast, or a gauge's result. The answer never ends.",
    "content": {"text/event-stream": {"schema": {"type": "string"}}},
}


@router.get("/sensors", response_model=schemas.Sensors)
async def list_sensors(service: TheService) -> Response:
    """Every sensor, with its settings, its quality and its live scores."""
    return answer({"sensors": [_summary(service, name) for name in service.config.sensors]})


@router.get("/sensors/{name}", response_model=answers.SensorAnswer)
async def describe_sensor(name: SensorName, service: TheService) -> Response:
    """One entry of the list, with its loop's identified response."""
    status = service.plant.runners[name].status
    return answer(_summary(service, name) | {"response": status and status.response})


@router.get(
    "/sensors/{name}/forecast",
    responses={503: {"model": answers.ForecastAnswer, "description": "Bad or expired: every value is null"}},
    response_model=answers.ForecastAnswer,
)
async def forecast(name: SensorName, service: TheService) -> Response:
    """The newest forecast: 200 when it is good or uncertain."""
    record = service.publisher.current(name)
    return answer(orjson.Fragment(record.body), status_of(record))


@router.get("/stream", response_class=StreamingResponse, responses={200: _EVENTS})
async def stream(service: TheService) -> Response:
    """Server-sent events: each forecast as it is issued, and a bad one when it expires."""
    if service.publisher.subscribers >= (most := service.publisher.max_subscribers):
        raise HTTPException(429, f"the stream has its limit of {most} subscribers")
    headers = {"Cache-Control": "no-store", "X-Accel-Buffering": "no"}
    return StreamingResponse(service.publisher.stream(), media_type="text/event-stream", headers=headers)


def _summary(service: Service, name: str) -> dict[str, Any]:
    runner, record = service.plant.runners[name], service.publisher.current(name)
    settings, status = runner.settings, runner.status
    return {
        "name": name,
        "label": service.config.sensors[name].label,
        "unit": service.units[name],
        "model": settings.model,
        "target": settings.target,
        "inputs": settings.inputs,
        "period_seconds": settings.period / 1000,
        "steps": settings.steps,
        "spec": settings.spec and service.forecasts[name].limits(settings.spec),
        "tolerance": settings.tolerance,
        "control": settings.control and settings.control.model_dump(mode="json"),
        "quality": record.quality,
        "reasons": service.reasons(name),
        "value": record.value,
        "model_version": record.model_version,
        "lab": status and lab_document(status.lab),
        "lab_bias": status and status.lab_bias,
        "scores": status and status.scores,
        "meter_check": status and status.meter_check,
        "member_faults": status.member_faults if status else {},
    }
