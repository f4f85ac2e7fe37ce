"""A sensor's model versions: their history, and an engineer's hold on them."""

from fastapi import APIRouter, Response
from pydantic import Field

from softgauge.api import answers
from softgauge.api.dependencies import Body, SensorName, TheService, answer
from softgauge.api.tokens import Engineer, needs
from softgauge.engine.training.registry import ModelAction
from softgauge.live.commands import change_model, describe_models

router = APIRouter(prefix="/v1/sensors/{name}", tags=["models"])


class VersionChoice(Body):
    version: int | None = Field(None, ge=1, lt=2**31, description="For pin and rollback, to name a version.")


@router.get("/models", dependencies=[needs("read")], response_model=answers.ModelsAnswer)
async def list_models(name: SensorName, service: TheService) -> Response:
    """The kept versions, and the newest training jobs with why each was promoted or refused."""
    return answer(await service.call(lambda: describe_models(service.plant, name)))


@router.post("/models/{action}", response_model=answers.ModelsAnswer)
async def act_on_models(
    who: Engineer,
    name: SensorName,
    action: ModelAction,
    service: TheService,
    choice: VersionChoice | None = None,
) -> Response:
    """The change applies from the next forecast on."""
    await service.call(
        lambda: change_model(service.plant, name, action, choice.version if choice else None, who)
    )
    return await list_models(name, service)
