"""What the calls share: the service, names and times in requests, and JSON answers."""

from datetime import datetime
from typing import Annotated
from zoneinfo import ZoneInfo

import orjson
from fastapi import Depends, HTTPException, Request, Response
from pydantic import AfterValidator, BaseModel, ConfigDict

from softgauge.live.service import Service
from softgauge_connectors.settings import suggest
from softgauge_connectors.times import in_zone, to_millis


async def _service(request: Request) -> Service:
    service: Service = request.app.state.service
    await service.steady.wait()
    return service


TheService = Annotated[Service, Depends(_service)]


async def _sensor(name: str, service: TheService) -> str:
    if name not in service.config.sensors:
        raise HTTPException(
            404, f"there is no sensor {name[:80]!r}; {suggest(name[:80], service.config.sensors)}"
        )
    return name


SensorName = Annotated[str, Depends(_sensor)]


class Body(BaseModel):
    """A request's JSON. A field that would be ignored is refused."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


def _in_our_era(moment: datetime) -> datetime:
    if not 1971 <= moment.year < 2200:
        raise ValueError("the year must be from 1971 to 2199")
    return moment


Moment = Annotated[datetime, AfterValidator(_in_our_era)]


def millis(moment: datetime, service: Service) -> int:
    """A time without an offset is in the plant's zone."""
    return to_millis(in_zone(moment, ZoneInfo(service.config.plant.timezone)))


def answer(content: object, status: int = 200) -> Response:
    """Give JSON, in which a number that is not finite is null."""
    body = orjson.dumps(content, option=orjson.OPT_SERIALIZE_NUMPY)
    return Response(body, status, {"Cache-Control": "no-store"}, "application/json")
