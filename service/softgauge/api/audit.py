"""The audit trail, and the account of one past forecast."""

import asyncio
from contextlib import suppress
from typing import Annotated, Any

from fastapi import APIRouter, HTTPException, Query, Response

from softgauge.api import answers, schemas
from softgauge.api.dependencies import Moment, SensorName, TheService, answer, millis
from softgauge.api.explanation import explained
from softgauge.api.tokens import needs
from softgauge.errors import Conflict
from softgauge.forecast import Forecast
from softgauge.live.service import Service
from softgauge.store.audit import Entry
from softgauge_connectors.times import EARLIEST, LATEST, iso

router = APIRouter(prefix="/v1", tags=["audit"])

Text = Annotated[str | None, Query(max_length=200)]


@router.get("/audit", dependencies=[needs("engineer")], response_model=schemas.AuditTrail)
def audit(
    service: TheService,
    start: Moment | None = None,
    end: Moment | None = None,
    action: Text = None,
    subject: Text = None,
    by_people: Annotated[bool, Query(description="Leave out what the service did by itself.")] = False,
    limit: Annotated[int, Query(ge=1, le=1000)] = 100,
) -> Response:
    """Who changed what and when, newest first."""
    after, until = millis(start, service) if start else EARLIEST, millis(end, service) if end else LATEST
    with service.reader() as store:
        entries = store.audit.entries(
            after, until, action=action, subject=subject, by_people=by_people, limit=limit
        )
    return answer({"entries": [_spelled(entry) for entry in entries]})


@router.get("/sensors/{name}/why", dependencies=[needs("read")], response_model=answers.WhyAnswer)
async def why(name: SensorName, at: Moment, service: TheService) -> Response:
    """The forecast that stood at a time, with its inputs, explanation, advice, model, config and writes."""
    forecast, account = await asyncio.to_thread(_account, name, millis(at, service), service)
    told = {}
    if service.plant.runners[name].status:  # a sensor that has failed still has its past
        with suppress(Conflict):
            told = await explained(service, forecast)
    return answer(account | {"explanation": told if told.get("parts") else None})


def _account(name: str, time: int, service: Service) -> tuple[Forecast, dict[str, Any]]:
    with service.reader() as store:
        forecast = store.forecasts.at(name, store.forecasts.newest(name, time) or 0)
        if forecast is None or time >= forecast.expires_at:
            raise HTTPException(404, f"no forecast of {name} stood at {iso(time)}, or it is past retention")
        configs = store.audit.entries(until=forecast.expires_at, action="config", subject="", limit=1)
        origin = store.audit.origin(name, forecast.model_version, forecast.issued_at)
        events = store.audit.entries(
            forecast.issued_at - 1, forecast.issued_at + forecast.period - 1, subject=name
        )
    config = configs[0].detail if configs else {}
    tags = config.get("tags", {})
    return forecast, {
        "forecast": forecast.document(service.units[name]),
        "model": origin and _spelled(origin),
        "config": {
            "since": iso(configs[0].time) if configs else None,
            "sensor": config.get("sensors", {}).get(name),
            "tags": {tag: tags[tag] for tag in service.config.columns(name) if tag in tags},
        },
        "events": [_spelled(entry) for entry in events],
    }


def _spelled(entry: Entry) -> dict[str, Any]:
    return vars(entry) | {"time": iso(entry.time)}
