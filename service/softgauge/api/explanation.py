"""What each input adds to a forecast, in figures and in words."""

from dataclasses import replace
from typing import Any
from zoneinfo import ZoneInfo

from fastapi import APIRouter, Response

from softgauge.api.answers import ExplanationAnswer
from softgauge.api.dependencies import SensorName, TheService, answer
from softgauge.api.tokens import needs
from softgauge.config import Config
from softgauge.engine.explanation import Part
from softgauge.forecast import Forecast
from softgauge.live.service import Service
from softgauge_connectors.times import iso, to_datetime

router = APIRouter(prefix="/v1/sensors/{name}", tags=["forecasts"], dependencies=[needs("read")])


@router.get(
    "/explanation",
    response_model=ExplanationAnswer,
    responses={503: {"model": ExplanationAnswer, "description": "The forecast is bad or expired: no parts"}},
)
async def explanation(name: SensorName, service: TheService) -> Response:
    """What each input, and the target's own past, adds to the newest forecast."""
    quality = service.publisher.current(name).quality  # which knows of an expiry
    forecast = replace(service.forecasts[name], quality=quality, reasons=service.reasons(name))
    document = await explained(service, forecast)
    return answer(document, 200 if document["parts"] else 503)


async def explained(service: Service, forecast: Forecast) -> dict[str, Any]:
    config, name = service.config, forecast.sensor
    found = await service.call(lambda: service.plant.sensor(name).explain(forecast))
    parts = (
        [
            {
                "tag": part.tag,
                "own_past": (own := part is found.parts[-1]),
                "adds": part.adds,
                "moved": part.moved,
                "moved_at": part.moved_at and iso(part.moved_at),
                "sentence": _sentence(part, own, config, forecast.period),
            }
            for part in found.parts
        ]
        if found
        else []
    )
    return {
        "sensor": name,
        "unit": service.units[name],
        "quality": forecast.quality,
        "reasons": forecast.reasons,
        "issued_at": iso(forecast.issued_at),
        "target_time": iso(forecast.target_time),
        "value": found and forecast.value,
        "reading": found and found.reading,
        "change": found and sum(part.adds for part in found.parts),
        "parts": parts,
        "cause": found and found.cause.tag,
        "summary": found and parts[found.parts.index(found.cause)]["sentence"],
    }


def _sentence(part: Part, own: bool, config: Config, period: int) -> str:
    effect = f"{'adds' if part.adds >= 0 else 'takes off'} {_amount(part.adds)}"
    if own:
        return f"The recent course of {part.tag} itself {effect}."
    if part.moved is None or part.moved_at is None:
        return f"{part.tag} shows no recent move, and {effect}."
    moment = to_datetime(part.moved_at).astimezone(ZoneInfo(config.plant.timezone))
    clock = moment.strftime(
        "%H:%M:%S" if period % 60_000 else "%H:%M" if period < 1_800_000 else "%d %b %H:%M"
    )
    size = f"{_amount(part.moved)} {config.tags[part.tag].unit}".strip()
    return f"{part.tag} {'rose' if part.moved > 0 else 'fell'} {size} at {clock}, which {effect}."


def _amount(value: float) -> str:
    return f"{abs(value):,.0f}" if abs(value) >= 10 else f"{round(abs(value), 9):.2g}"
