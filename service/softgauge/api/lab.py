"""Laboratory results."""

from typing import Annotated, Any

from fastapi import APIRouter, Query, Response
from pydantic import Field

from softgauge.api import answers, schemas
from softgauge.api.dependencies import Body, Moment, SensorName, TheService, answer, millis
from softgauge.api.tokens import needs
from softgauge.engine.lab.status import LabStatus
from softgauge.live.lab_results import add_lab_result, withdraw_lab_result
from softgauge.live.service import Service
from softgauge_connectors.times import iso

router = APIRouter(prefix="/v1/sensors/{name}", tags=["laboratory"])

Chemist = Annotated[str, needs("lab")]


class LabSample(Body):
    sampled_at: Moment
    sampled_until: Moment | None = Field(None, description="The end of a composite sample.")
    reported_at: Moment | None = Field(None, description="When the result became known; by default now.")
    value: float
    confirmed: bool = Field(False, description="A person vouches for it, so it is never held aside.")


@router.post("/lab", response_model=answers.LabAnswer)
async def add_sample(who: Chemist, name: SensorName, sample: LabSample, service: TheService) -> Response:
    """Give the meter's mean over the sample, the bias from now on, and any reason to hold it."""
    return await _take(who, name, sample, service, correction=False)


@router.put("/lab", response_model=answers.LabAnswer)
async def correct_sample(who: Chemist, name: SensorName, sample: LabSample, service: TheService) -> Response:
    """Replace a sample's result, or confirm one that is held aside."""
    return await _take(who, name, sample, service, correction=True)


@router.delete("/lab", response_model=schemas.LabWithdrawal)
async def remove_sample(
    who: Chemist,
    name: SensorName,
    sampled_at: Moment,
    service: TheService,
    sampled_until: Moment | None = None,
) -> Response:
    """Withdraw a wrong result. All that followed from it is worked out again."""
    start, end = millis(sampled_at, service), millis(sampled_until, service) if sampled_until else None
    await service.call(lambda: withdraw_lab_result(service.plant, name, start, end, who))
    return answer({"withdrawn": iso(start)})


@router.get("/lab", dependencies=[needs("read")], response_model=schemas.LabResults)
async def list_samples(
    name: SensorName, service: TheService, limit: Annotated[int, Query(ge=1, le=10_000)] = 100
) -> Response:
    """The newest results that stand, oldest first, each with the meter's control chart as it left it."""
    results = await service.call(lambda: service.plant.sensor(name).lab_results(most=limit))
    times = ("sampled_at", "sampled_until", "known_at")
    rows = [vars(each) | {key: iso(getattr(each, key)) for key in times} for each in results]
    return answer({"sensor": name, "results": rows})


def lab_document(status: LabStatus) -> dict[str, Any]:
    return vars(status) | {"overdue_at": status.overdue_at and iso(status.overdue_at)}


async def _take(who: str, name: str, sample: LabSample, service: Service, correction: bool) -> Response:
    start, end = (millis(each or sample.sampled_at, service) for each in (None, sample.sampled_until))
    reported_at = millis(sample.reported_at, service) if sample.reported_at else None

    def add() -> dict[str, Any]:
        how = {"confirmed": sample.confirmed, "correction": correction}
        return add_lab_result(
            service.plant, name, start, end, sample.value, who, reported_at=reported_at, **how
        )

    return answer(await service.call(add))
