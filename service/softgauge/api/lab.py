"""Laboratory results."""

from typing import Annotated

from fastapi import APIRouter, Response
from pydantic import Field

from softgauge.api.dependencies import Body, Moment, SensorName, TheService, answer, millis
from softgauge.api.tokens import needs
from softgauge.live.commands import add_lab_result, withdraw_lab_result
from softgauge_connectors.times import iso

router = APIRouter(prefix="/v1/sensors/{name}", tags=["laboratory"])

SHOWN = 100


class LabSample(Body):
    sampled_at: Moment
    sampled_until: Moment | None = Field(None, description="The end of a composite sample.")
    value: float


@router.post("/lab")
async def add_sample(
    who: Annotated[str, needs("lab")], name: SensorName, sample: LabSample, service: TheService
) -> Response:
    """Give the meter's mean over the sample, and the bias that applies from the next forecast on."""
    start = millis(sample.sampled_at, service)
    end = millis(sample.sampled_until or sample.sampled_at, service)
    return answer(
        await service.call(lambda: add_lab_result(service.plant, name, start, end, sample.value, who))
    )


@router.delete("/lab")
async def remove_sample(
    who: Annotated[str, needs("lab")], name: SensorName, sampled_at: Moment, service: TheService
) -> Response:
    """Withdraw a wrong result. The bias is worked out again without it."""
    at = millis(sampled_at, service)
    await service.call(lambda: withdraw_lab_result(service.plant, name, at, who))
    return answer({"withdrawn": iso(at)})


@router.get("/lab", dependencies=[needs("read")])
def list_samples(name: SensorName, service: TheService) -> Response:
    """The newest 100 accepted results, oldest first."""
    with service.reader() as store:
        results = store.lab_results(service.config.sensors[name].target)[-SHOWN:]
    rows = [
        {
            "sampled_at": iso(r.sampled_at),
            "sampled_until": iso(r.sampled_until),
            "value": r.value,
            "meter": r.meter,
        }
        for r in results
    ]
    return answer({"sensor": name, "results": rows})
