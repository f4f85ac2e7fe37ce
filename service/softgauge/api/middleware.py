"""What stands in front of FastAPI: the quick answer to a poll, and the limit on bodies."""

from fastapi import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from softgauge.api.tokens import Tokens
from softgauge.live.service import Service
from softgauge_connectors.record import Record

MAX_BODY = 32 * 2**20
MAX_OPEN_BODY = 2**16
"""For a caller without a token, since FastAPI parses a body before it checks who sent it."""
_HEADERS = [(b"content-type", b"application/json"), (b"cache-control", b"no-store")]


def status_of(record: Record) -> int:
    return 503 if record.quality == "bad" else 200


class PollShortcut:
    """Answers a poll that is allowed with its ready-made bytes, and no routing. All else goes to the app."""

    def __init__(self, app: ASGIApp, service: Service, tokens: Tokens) -> None:
        self._app, self._publisher, self._tokens = app, service.publisher, tokens
        self._polls = {f"/v1/sensors/{name}/forecast": name for name in service.config.sensors}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        name = self._polls.get(scope["path"])
        if name and scope["method"] == "GET" and (self._tokens.open_reads or _has_token(scope, self._tokens)):
            record = self._publisher.current(name)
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
        if _has_token(scope, self._tokens):
            limit, refusal = (
                MAX_BODY,
                HTTPException(413, f"a request may hold at most {MAX_BODY // 2**20} MB"),
            )
        else:
            limit, refusal = MAX_OPEN_BODY, self._tokens.refusal()
        await self._app(scope, _limited(scope, receive, limit, refusal), send)


def _has_token(scope: Scope, tokens: Tokens) -> bool:
    scheme, _, secret = dict(scope["headers"]).get(b"authorization", b"").decode("latin-1").partition(" ")
    return scheme.lower() == "bearer" and tokens.knows(secret.strip())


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
