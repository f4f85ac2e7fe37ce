"""Put the API together."""

from importlib.metadata import version

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.types import ASGIApp

from softgauge.api import (
    audit,
    explanation,
    forecasts,
    health,
    history,
    lab,
    maintenance,
    metrics,
    models,
    page,
    readings,
    reloading,
    scans,
    schemas,
    trend,
    what_if,
)
from softgauge.api.dependencies import answer
from softgauge.api.middleware import BodyLimit, PollShortcut
from softgauge.api.tokens import Tokens
from softgauge.errors import Conflict
from softgauge.live.recorder import StorageFault
from softgauge.live.sensor_runner import Stopping
from softgauge.live.service import Service
from softgauge_connectors.errors import InputError
from softgauge_models.errors import DataError

_FOR_CLIENTS = (forecasts, history, trend, explanation, what_if, readings, lab, scans, page)
_FOR_ENGINEERS = (models, maintenance, reloading, audit, health, metrics)
_STATUSES = {Conflict: 409, InputError: 422, DataError: 422, Stopping: 503, StorageFault: 507}


def build_app(service: Service, tokens: Tokens, reloader: reloading.Reloader | None = None) -> ASGIApp:
    # FastAPI's own docs pages load their scripts from the internet.
    app = FastAPI(
        title="softgauge",
        version=version("softgauge"),
        docs_url=None,
        redoc_url=None,
        servers=[{"url": "."}],  # beside this document, under whatever path a proxy gives it
        responses={"4XX": {"model": schemas.Refusal, "description": "Refused: `detail` says why"}},
    )
    app.state.service, app.state.tokens = service, tokens
    app.state.reloader = reloader or reloading.Reloader(service, tokens)
    for module in (*_FOR_CLIENTS, *_FOR_ENGINEERS):
        app.include_router(module.router)
    for kind in _STATUSES:
        app.add_exception_handler(kind, _refuse)
    app.add_exception_handler(RequestValidationError, _refuse_malformed)
    return PollShortcut(BodyLimit(app, tokens), service, tokens)


async def _refuse(_: Request, error: Exception) -> Response:
    status = next(status for kind, status in _STATUSES.items() if isinstance(error, kind))
    return answer({"detail": _sendable(str(error))}, status)


async def _refuse_malformed(request: Request, error: Exception) -> Response:
    """Name the first faults, without echoing the input as FastAPI would."""
    assert isinstance(error, RequestValidationError)
    if isinstance(error.body, bytes):
        return answer({"detail": "send the body as JSON, with Content-Type: application/json"}, 422)
    faults = (f"{'.'.join(map(str, fault['loc']))[:200]}: {fault['msg']}" for fault in error.errors()[:3])
    hint = "; in a URL, write + as %2B" if "+" in request.url.query else ""
    return answer({"detail": _sendable("; ".join(faults) + hint)}, 422)


def _sendable(text: str) -> str:
    """JSON can bring in half a surrogate pair, which UTF-8 cannot carry out."""
    return text.encode(errors="replace").decode()
