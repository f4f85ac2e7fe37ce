"""What stands in front of FastAPI: the quick answer to a poll, and the limit on bodies."""

from fastapi import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from softgauge.api.tokens import Tokens
from softgauge.live.service import Service
from softgauge_connectors.record import Record

MAX_BODY = 32 * 2**20
MAX_OPEN_BODY = 2**16
"""For a caller without a token, since FastAPI parses a body before it checks who sent it."""
_BEFORE, _AFTER = "/v1/sensors/", "/forecast"
_HEADERS = [(b"content-type", b"application/json"), (b"cache-control", b"no-store")]


def status_of(record: Record) -> int:
    return 503 if record.quality == "bad" else 200


class PollShortcut:
    """Answers a poll that is allowed with its ready-made bytes, and no routing. All else goes to the app."""

    def __init__(self, app: ASGIApp, service: Service, tokens: Tokens) -> None:
        self._app, self._service, self._tokens = app, service, tokens

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        path, service = scope["path"], self._service
        name = path[len(_BEFORE) : -len(_AFTER)] if path.startswith(_BEFORE) and path.endswith(_AFTER) else ""
        if name in service.config.sensors and scope["method"] == "GET" and self._tokens.may_read(scope):
            record = service.publisher.current(name)
            headers = [*_HEADERS, (b"content-length", b"%d" % len(record.body))]
            await send({"type": "http.response.start", "status": status_of(record), "headers": headers})
            await send({"type": "http.response.body", "body": record.body})
        else:
            await self._app(scope, receive, send)


class BodyLimit:
    """Refuses a body that is too large: far sooner if the caller has no token."""

    def __init__(self, app: ASGIApp, tokens: Tokens) -> None:
        self._app, self._tokens = app, tokens

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if self._tokens.knows(scope):
            limit, refusal = (
                MAX_BODY,
                HTTPException(413, f"a request may hold at most {MAX_BODY // 2**20} MB"),
            )
        else:
            limit, refusal = MAX_OPEN_BODY, self._tokens.refusal()
        await self._app(scope, _limited(scope, receive, limit, refusal), send)


def _limited(scope: Scope, receive: Receive, limit: int, refusal: HTTPException) -> Receive:
    """Refuse a body by its stated length, before any of it is read, or else as its chunks add up."""
    stated, received = int(dict(scope["headers"]).get(b"content-length", 0)), 0

    async def counted() -> Message:
        nonlocal received
        if stated <= limit:
            message = await receive()
            received += len(message.get("body", b""))
            if received <= limit:
                return message
        raise refusal

    return counted
