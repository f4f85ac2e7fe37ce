"""The built-in page and the API's browser. Their files say nothing of the plant, and so need no token."""

from importlib.resources import files
from pathlib import Path

import orjson
from fastapi import APIRouter, HTTPException, Request, Response

from softgauge.api import schemas
from softgauge.api.dependencies import TheService, answer
from softgauge.api.tokens import Bearer, Tokens, needs
from softgauge.engine.control.loop import WITHHELD
from softgauge.reasons import WORDS
from softgauge_connectors.times import iso

router = APIRouter()

_SWAGGER = files("fastapi_offline") / "static"
_FILES = {path.name: path for path in Path(__file__).with_name("static").glob("*")} | {
    name: _SWAGGER / name for name in ("swagger-ui-bundle.js", "swagger-ui.css")
}
# Windows takes media types from its registry, where .js is often text/plain, which no browser will run.
_TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".json": "application/json",
    ".svg": "image/svg+xml",
}
_POLICY = (
    "default-src 'none'; script-src 'self'; connect-src 'self'; base-uri 'none'; form-action 'none'; "
    "frame-ancestors 'none'; "
)
_PAGE_POLICY = _POLICY + "style-src 'self'; img-src 'self'; require-trusted-types-for 'script'"
_SWAGGER_POLICY = _POLICY + "style-src 'self' 'unsafe-inline'; img-src 'self' data:"
_HEADERS = {
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-cache",
}


@router.get("/", include_in_schema=False)
def page() -> Response:
    return static("index.html")


@router.get("/docs", include_in_schema=False)
def docs() -> Response:
    return static("docs.html")


@router.get("/static/{name}", include_in_schema=False)
def static(name: str) -> Response:
    if name not in _FILES:
        raise HTTPException(404, "there is no such file")
    headers = _HEADERS | {"Content-Security-Policy": _SWAGGER_POLICY if name == "docs.html" else _PAGE_POLICY}
    return Response(_FILES[name].read_bytes(), headers=headers, media_type=_TYPES[Path(name).suffix])


@router.get("/v1/plant", tags=["forecasts"], dependencies=[needs("read")], response_model=schemas.Plant)
async def describe_plant(service: TheService) -> Response:
    """The plant's name, clock, units and links, and the plain words for each reason's code."""
    config = service.config
    return answer(
        {
            "name": config.plant.name,
            "timezone": config.plant.timezone,
            "clock": config.service.clock,
            "now": iso(service.now()),
            "units": {name: tag.unit for name, tag in config.tags.items()},
            "labels": {name: tag.label for name, tag in config.tags.items() if tag.label},
            "gauges": list(config.gauges),
            "sources": {name: source.connected for name, source in service.sources.items()},
            "outputs": {name: output.connected for name, output in service.publisher.outputs.items()},
            "storage_fault": service.plant.recorder.fault,
            "reasons": {reason.format(): words for reason, words in WORDS.items()},
            "advice_withheld": WITHHELD,
        }
    )


@router.get("/v1/newest", tags=["forecasts"], dependencies=[needs("read")], response_model=schemas.Newest)
async def newest(service: TheService) -> Response:
    """Every sensor's newest forecast and every gauge's newest result, as the stream gave them."""
    return answer({"newest": [orjson.Fragment(record.body) for record in service.publisher.everything()]})


@router.get("/v1/token", tags=["service"], response_model=schemas.Rights)
async def describe_token(request: Request, bearer: Bearer) -> Response:
    """The name of the token that was sent, and every scope that it may use."""
    tokens: Tokens = request.app.state.tokens
    name, scopes = tokens.rights(bearer.credentials if bearer else "")
    return answer({"name": name, "scopes": scopes})
