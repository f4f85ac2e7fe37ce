"""Terahertz scans sent over HTTP, and each gauge's newest result."""

from typing import Annotated

import orjson
from fastapi import APIRouter, Depends, HTTPException, Query, Request, Response

from softgauge.api import schemas
from softgauge.api.dependencies import TheService, answer
from softgauge.api.middleware import status_of
from softgauge.api.tokens import needs
from softgauge.live.gauge import Gauge
from softgauge_connectors.settings import suggest

router = APIRouter(prefix="/v1/gauges", tags=["gauges"])

_FILE_BODY = {"requestBody": {"required": True, "content": {"application/octet-stream": {}}}}


async def _gauge(name: str, service: TheService) -> Gauge:
    if name not in service.gauges:
        raise HTTPException(404, f"there is no gauge {name[:80]!r}; {suggest(name[:80], service.gauges)}")
    return service.gauges[name]


TheGauge = Annotated[Gauge, Depends(_gauge)]


@router.get("", dependencies=[needs("read")], response_model=schemas.Gauges)
async def list_gauges(service: TheService) -> Response:
    """Every gauge's newest result."""
    return answer(
        {"gauges": [orjson.Fragment(service.publisher.current(name).body) for name in service.gauges]}
    )


@router.get(
    "/{name}/result",
    dependencies=[needs("read")],
    responses={503: {"model": schemas.GaugeResult, "description": "No result stands: every value is null"}},
    response_model=schemas.GaugeResult,
)
async def result(gauge: TheGauge, service: TheService) -> Response:
    """The newest result: 200 when it is good or uncertain."""
    record = service.publisher.current(gauge.name)
    return answer(orjson.Fragment(record.body), status_of(record))


@router.post("/{name}/scans", openapi_extra=_FILE_BODY, response_model=schemas.GaugeResult)
async def upload_scan(
    who: Annotated[str, needs("readings")],
    gauge: TheGauge,
    request: Request,
    thickness_mm: Annotated[float | None, Query(allow_inf_nan=False)] = None,
    file: Annotated[
        str, Query(min_length=1, max_length=200, description="Its name, for the record.")
    ] = "upload",
    pellet: Annotated[
        str | None,
        Query(min_length=1, max_length=200, description="Scans in a row with one name are averaged."),
    ] = None,
) -> Response:
    """Measure the spectrometer's file, sent as the body. A 200 answer holds the result, which is stored."""
    if request.headers.get("content-type", "").startswith("multipart/"):
        raise HTTPException(415, "send the file itself as the body, as with curl --data-binary @FILE")
    content = await request.body()
    try:
        record = await gauge.upload(who, file, content, thickness_mm, pellet)
    except OSError as error:
        raise HTTPException(503, f"the gauge cannot read its calibration or reference: {error}") from None
    return answer(orjson.Fragment(record.body))
