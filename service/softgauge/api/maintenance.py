"""Meters out of service, recalibrations, and periods that must not be learned from."""

from typing import Annotated

from fastapi import APIRouter, Depends, HTTPException, Response
from pydantic import Field

from softgauge.api import schemas
from softgauge.api.dependencies import Body, Moment, SensorName, TheService, answer, millis
from softgauge.api.tokens import Engineer, needs
from softgauge.live.commands import accept, add_event, exclude, set_outage, withdraw_event
from softgauge.maintenance import OPEN, MaintenanceEvent
from softgauge_connectors.settings import suggest
from softgauge_connectors.times import iso

router = APIRouter(prefix="/v1", tags=["maintenance"])


async def _tag(tag: str, service: TheService) -> str:
    if tag not in service.config.tags:
        raise HTTPException(404, f"there is no tag {tag[:200]!r}; {suggest(tag[:200], service.config.tags)}")
    return tag


TagName = Annotated[str, Depends(_tag)]


class Outage(Body):
    out_of_service: bool


class Recalibration(Body):
    at: Moment | None = Field(None, description="By default, now.")


class Exclusion(Body):
    start: Moment
    end: Moment
    rebuild: bool = Field(True, description="Train a new model from nothing, without that period.")


@router.post("/tags/{tag:path}/maintenance", response_model=schemas.OutageSet)
async def set_maintenance(who: Engineer, tag: TagName, outage: Outage, service: TheService) -> Response:
    """Take a meter out of service from now on, or put it back."""
    await service.call(lambda: set_outage(service.plant, tag, outage.out_of_service, who))
    return answer({"tag": tag, "out_of_service": outage.out_of_service})


@router.post("/tags/{tag:path}/recalibration", response_model=schemas.Recalibrated)
async def add_recalibration(
    who: Engineer, tag: TagName, body: Recalibration, service: TheService
) -> Response:
    """Reset the lab bias of the sensors that forecast this tag, and bar training across that time."""
    at = millis(body.at, service) if body.at else service.now()
    await service.call(lambda: add_event(service.plant, MaintenanceEvent("recalibration", tag, at, at), who))
    return answer({"tag": tag, "at": iso(at)})


@router.post("/sensors/{name}/exclusions", response_model=schemas.Excluded)
async def add_exclusion(who: Engineer, name: SensorName, body: Exclusion, service: TheService) -> Response:
    """Keep a past period out of all later training."""
    start, end = millis(body.start, service), millis(body.end, service)
    await service.call(lambda: exclude(service.plant, name, start, end, body.rebuild, who))
    return answer({"sensor": name, "start": iso(start), "end": iso(end), "rebuild": body.rebuild})


@router.post(
    "/sensors/{name}/accept",
    responses={409: {"model": schemas.Refusal, "description": "The sensor doubts nothing"}},
    response_model=schemas.Accepted,
)
async def accept_level(who: Engineer, name: SensorName, service: TheService) -> Response:
    """Confirm that a doubted level is real. The doubt ends with the next forecast, and advice resumes."""
    at = await service.call(lambda: accept(service.plant, name, who))
    return answer({"sensor": name, "accepted_at": iso(at)})


@router.get("/maintenance", dependencies=[needs("read")], response_model=schemas.Marks)
def list_events(service: TheService) -> Response:
    """Every outage, recalibration, exclusion and acceptance. An outage that goes on has no end."""
    with service.reader() as store:
        events = store.events()
    rows = [
        {
            "id": number,
            "kind": m.kind,
            "subject": m.subject,
            "start": iso(m.start),
            "end": None if m.until == OPEN else iso(m.until),
        }
        for number, m in events.items()
    ]
    return answer({"marks": rows})


@router.delete("/maintenance/{number}", response_model=schemas.MarkWithdrawal)
async def remove_event(who: Engineer, number: int, service: TheService) -> Response:
    """Withdraw a mark that was made by mistake."""
    await service.call(lambda: withdraw_event(service.plant, number, who))
    return answer({"withdrawn": number})
