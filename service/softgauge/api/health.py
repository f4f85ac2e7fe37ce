"""Probes for a supervisor. They need no token, and name nothing of the plant."""

from fastapi import APIRouter, Response

from softgauge.api import schemas
from softgauge.api.dependencies import TheService, answer

router = APIRouter(tags=["health"])


@router.get("/healthz", response_model=schemas.Health)
async def healthz(service: TheService) -> Response:
    """200 whenever the service takes calls."""
    return answer({"status": "ok", "storage": service.plant.recorder.fault or "ok"})


@router.get(
    "/readyz",
    responses={
        503: {"model": schemas.Readiness, "description": "Some sensor is not good, or the disk is failing"}
    },
    response_model=schemas.Readiness,
)
async def readyz(service: TheService) -> Response:
    """200 when every sensor's forecast is good and the state folder can be written."""
    qualities = [service.publisher.current(name).quality for name in service.config.sensors]
    counts = {quality: qualities.count(quality) for quality in ("good", "uncertain", "bad")}
    fault = service.plant.recorder.fault
    ready = counts["good"] == len(qualities) and not fault
    return answer({"ready": ready, "sensors": counts, "storage": fault or "ok"}, 200 if ready else 503)
