"""What stands in front of FastAPI: the quick answer to a poll, and the limit on bodies."""

from fastapi import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from softgauge.api.parts import answer
from softgauge.api.tokens import Tokens
from softgauge.live.service import Service
from softgauge_connectors.record import Record

MAX_BODY = 32 * 2**20
_HEADERS = [(b"content-type", b"application/json"), (b"cache-control", b"no-store")]
_TOO_LARGE = f"a request may hold at most {MAX_BODY // 2**20} MB"


def status_of(record: Record) -> int:
    return 503 if record.quality == "bad" else 200


class Front:
    """A poll that is allowed gets its ready-made bytes with no routing. All else goes on to the app."""

    def __init__(self, app: ASGIApp, service: Service, tokens: Tokens) -> None:
        self._app, self._board, self._tokens = app, service.board, tokens
        self._polls = {f"/v1/sensors/{name}/forecast": name for name in service.config.sensors}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        name = self._polls.get(scope["path"])
        if name and scope["method"] == "GET" and (self._tokens.open_reads or self._may_read(scope)):
            record = self._board.current(name)
            headers = [*_HEADERS, (b"content-length", b"%d" % len(record.body))]
            await send({"type": "http.response.start", "status": status_of(record), "headers": headers})
            await send({"type": "http.response.body", "body": record.body})
        elif int(dict(scope["headers"]).get(b"content-length", 0)) > MAX_BODY:
            await answer({"detail": _TOO_LARGE}, 413)(scope, receive, send)
        else:
            await self._app(scope, _limited(receive), send)

    def _may_read(self, scope: Scope) -> bool:
        scheme, _, secret = dict(scope["headers"]).get(b"authorization", b"").decode("latin-1").partition(" ")
        try:
            return scheme == "Bearer" and bool(self._tokens.holder(secret, "read"))
        except HTTPException:
            return False


def _limited(receive: Receive) -> Receive:
    """Count a body that comes in chunks, with no length stated."""
    received = 0

    async def counted() -> Message:
        nonlocal received
        message = await receive()
        received += len(message.get("body", b""))
        if received > MAX_BODY:
            raise HTTPException(413, _TOO_LARGE)
        return message

    return counted
