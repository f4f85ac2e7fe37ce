"""Accept HTTP connections, no more than the process has room for, and close those that stall.

uvicorn accepts without limit, and waits for ever on a client that sends nothing. It also learns of a TLS
client only after the handshake. So the accepting is done here, and uvicorn is handed each socket.
"""

import asyncio
import errno
import logging
import socket
import ssl
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from starlette.types import Scope
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

log = logging.getLogger(__name__)

HEAD_SECONDS = 15.0
"""For the TLS handshake and a request's line and headers, and for a stranger's body too."""
STALL_SECONDS = 60.0
"""For the next part of a body, and for a client to read on."""
MAX_HEAD = 2**16
_NEVER = float("inf")


def connection_limit() -> int:
    """Leave a quarter of the descriptors to the store, the workers, the sources and the outputs."""
    if sys.platform == "win32":
        most = 512  # the sockets that its selector loop can watch
    else:
        import resource

        most = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
    return 3 * (most if 0 < most < 4096 else 4096) // 4


def bind(host: str, port: int) -> list[socket.socket]:
    """Listen on every address of the host that this machine has."""
    sockets, fault = [], OSError()
    for family, *_, address in dict.fromkeys(socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)):
        try:
            sockets.append(socket.create_server(address, family=family, backlog=2048))
        except OSError as error:
            fault = error
    if not sockets or fault.errno == errno.EADDRINUSE:
        for each in sockets:
            each.close()
        raise fault
    return sockets


class Listener:
    """At the limit a new connection takes the place of a stranger's, or else of the longest idle.

    A *stranger* is a connection on which no request has yet had the right to read.
    """

    def __init__(self, may_read: Callable[[Scope], bool], tls: ssl.SSLContext | None, **uvicorn: Any) -> None:
        """`uvicorn` holds the arguments of its protocol."""
        self.may_read, self.tls, self.limit = may_read, tls, connection_limit()
        self.strangers: dict[_Connection, None] = {}
        self.known: dict[_Connection, None] = {}
        self._uvicorn = uvicorn
        self._warned_at = -_NEVER

    async def accept(self, listening: socket.socket) -> None:
        """Run until cancelled."""
        loop = asyncio.get_running_loop()
        listening.setblocking(False)
        with listening:
            while True:
                try:
                    client, _ = await loop.sock_accept(listening)
                except OSError as error:
                    self._warn(f"cannot accept a connection: {error.strerror}")
                    await asyncio.sleep(0.1)
                    continue
                if len(self.strangers) + len(self.known) >= self.limit:
                    self._make_room()
                _Connection(self, **self._uvicorn).open(client)
                await asyncio.sleep(0)  # so that a flood holds up nothing else

    async def enforce_deadlines(self) -> None:
        """Run until cancelled."""
        while True:
            await asyncio.sleep(1)
            now = time.monotonic()
            for connection in [*self.strangers, *self.known]:
                if now > min(connection.read_by, connection.write_by):
                    connection.drop()

    def end_forbidden_streams(self) -> None:
        """End each stream whose token is no longer good."""
        for connection in list(self.known):
            if connection.scope.get("path") == "/v1/stream" and not self.may_read(connection.scope):  # type: ignore[arg-type]
                connection.drop()

    def _make_room(self) -> None:
        """A few strangers are spared, since every client is one until its first request has come."""
        self._warn(f"{self.limit} HTTP connections are open, which is the limit; idle ones are being closed")
        idle = (each for each in self.known if each.idle_since < _NEVER)
        oldest = None if 8 * len(self.strangers) > self.limit else min(idle, key=_idle_since, default=None)
        (oldest or next(iter(self.strangers), None) or next(reversed(self.known))).drop()

    def _warn(self, message: str) -> None:
        if (now := time.monotonic()) > self._warned_at + 600:
            self._warned_at = now
            log.warning("%s", message)


class _Connection(HttpToolsProtocol):
    def __init__(self, listener: Listener, **uvicorn: Any) -> None:
        super().__init__(**uvicorn)
        self._listener = listener
        self.read_by, self.write_by, self.idle_since = time.monotonic() + HEAD_SECONDS, _NEVER, _NEVER
        self._head: int | None = 0
        """The bytes so far of the request's head, while that is being read."""
        self._in_body = False

    def open(self, client: socket.socket) -> None:
        async def connect() -> None:
            with suppress(OSError):
                client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                await self.loop.connect_accepted_socket(lambda: self, client, ssl=self._listener.tls)

        def opened(_: object) -> None:
            if self.transport is None:
                client.close()
                self._forget()

        self._listener.strangers[self] = None
        self._opening = self.loop.create_task(connect())
        self._opening.add_done_callback(opened)

    def drop(self) -> None:
        self._forget()
        self._opening.cancel()
        if self.transport is not None:
            self.transport.abort()

    def connection_lost(self, exc: Exception | None) -> None:
        self._forget()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        if not self._in_body:
            self._expect_head()
        elif self in self._listener.known:
            self.read_by = time.monotonic() + STALL_SECONDS
        if self._head is not None:
            self._head += len(data)
        super().data_received(data)
        if (self._head or 0) > MAX_HEAD:
            self.drop()

    def on_message_begin(self) -> None:
        self._expect_head()
        super().on_message_begin()

    def on_headers_complete(self) -> None:
        listener, self._head, self._in_body, self.idle_since = self._listener, None, True, _NEVER
        if self in listener.strangers and listener.may_read(self.scope):  # type: ignore[arg-type]
            listener.known[self] = listener.strangers.pop(self)
        if self in listener.known:
            self.read_by = time.monotonic() + STALL_SECONDS
        super().on_headers_complete()

    def on_message_complete(self) -> None:
        self._head, self._in_body, self.read_by = 0, False, _NEVER
        super().on_message_complete()

    def on_response_complete(self) -> None:
        self.idle_since = time.monotonic()
        super().on_response_complete()

    def pause_writing(self) -> None:
        self.write_by = time.monotonic() + STALL_SECONDS
        super().pause_writing()

    def resume_writing(self) -> None:
        self.write_by = _NEVER
        super().resume_writing()

    def _expect_head(self) -> None:
        self.read_by = min(self.read_by, time.monotonic() + HEAD_SECONDS)

    def _forget(self) -> None:
        self._listener.strangers.pop(self, None)
        self._listener.known.pop(self, None)


def _idle_since(connection: _Connection) -> float:
    return connection.idle_since
