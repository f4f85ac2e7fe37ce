"""Readings pushed over HTTP."""

import math
from typing import Annotated, NotRequired

from fastapi import APIRouter, Response
from pydantic import ConfigDict, Field, with_config
from typing_extensions import TypedDict

from softgauge.api import answers
from softgauge.api.dependencies import Body, Moment, TheService, answer, millis
from softgauge.api.tokens import needs
from softgauge.config import Config
from softgauge_connectors.errors import InputError
from softgauge_connectors.reading import Reading
from softgauge_connectors.settings import suggest

router = APIRouter(prefix="/v1", tags=["readings"], dependencies=[needs("readings")])

MAX_READINGS = 200_000


@with_config(ConfigDict(extra="forbid", allow_inf_nan=True))
class PushedReading(TypedDict):
    """A value that is null or not finite is stored as a bad reading, as is one with `good` false."""

    tag: Annotated[str, Field(max_length=200)]
    time: Moment
    value: float | None
    good: NotRequired[bool]


class Push(Body):
    readings: list[PushedReading] = Field(max_length=MAX_READINGS, fail_fast=True)
    leap: bool = Field(False, description="Confirms that the data clock is meant to leap.")


@router.post("/readings", response_model=answers.PushAnswer)
async def push_readings(push: Push, service: TheService) -> Response:
    """Store all of the readings or none. Of two with the same tag and time, the first stands."""
    for tag in {each["tag"] for each in push.readings}:
        _check_pushable(service.config, tag)
    readings = []
    for each in push.readings:
        value = each["value"]
        number = value if value is not None and math.isfinite(value) else math.nan
        good = each.get("good", True) and not math.isnan(number)
        readings.append(Reading(each["tag"], millis(each["time"], service), number, good))
    closed = max((forecast.issued_at for forecast in service.forecasts.values()), default=0)
    await service.push(readings, leap=push.leap)
    return answer({"stored": len(readings), "late": sum(reading.time <= closed for reading in readings)})


def _check_pushable(config: Config, tag: str) -> None:
    if tag not in config.tags:
        raise InputError(f"there is no tag {tag!r}; {suggest(tag, config.tags)}")
    if source := config.tags[tag].source:
        raise InputError(f"the tag {tag!r} comes from the source {source!r}, so it cannot be pushed")
    if config.tags[tag].formula:
        raise InputError(f"the tag {tag!r} has a formula, so it cannot be pushed; push the tags in that")
    if tag in config.gauges:
        raise InputError(f"the tag {tag!r} is measured by a gauge, so it cannot be pushed; upload a scan")
