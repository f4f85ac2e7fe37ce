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
from typing import Any, cast

from starlette.types import Scope
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

log = logging.getLogger(__name__)

HEAD_SECONDS = 15.0
"""For the TLS handshake and a request's line and headers, and for a stranger's body too."""
STALL_SECONDS = 60.0
"""For the next part of a body, and for a client to read on."""
IDLE_SECONDS = 130
"""Between requests: longer than two polls of a one-minute sensor."""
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
        """Run until cancelled. Looking at every connection once a second costs a poll nothing."""
        while True:
            await asyncio.sleep(1)
            now = time.monotonic()
            for connection in [*self.strangers, *self.known]:
                if connection.overdue(now, known=self._knows(connection)):
                    connection.drop()

    def end_forbidden_streams(self) -> None:
        """End each stream whose token is no longer good."""
        for connection in [*self.strangers, *self.known]:
            if (
                (request := connection.request)
                and request["path"] == "/v1/stream"
                and not self.may_read(request)
            ):
                connection.drop()

    def _knows(self, connection: "_Connection") -> bool:
        if connection in self.strangers and (request := connection.request) and self.may_read(request):
            self.known[connection] = self.strangers.pop(connection)
        return connection in self.known

    def _make_room(self) -> None:
        """A few strangers are spared, since every client is one until its first request has come."""
        self._warn(f"{self.limit} HTTP connections are open, which is the limit; idle ones are being closed")
        while (victim := next(iter(self.strangers), None)) and self._knows(victim):
            pass
        if 8 * len(self.strangers) <= self.limit:
            idle = (each for each in self.known if each.cycle.response_complete)
            victim = min(idle, key=lambda each: each.since, default=victim)
        (victim or next(reversed(self.known))).drop()

    def _warn(self, message: str) -> None:
        if (now := time.monotonic()) > self._warned_at + 600:
            self._warned_at = now
            log.warning("%s", message)


class _Connection(HttpToolsProtocol):
    def __init__(self, listener: Listener, **uvicorn: Any) -> None:
        super().__init__(**uvicorn)
        self._listener = listener
        self.since = time.monotonic()
        """When it was last seen to have moved on."""
        self._stage, self._cycle = ("head", 0), self.cycle
        self._head = self._received = 0

    @property
    def request(self) -> Scope | None:
        """The last one whose head is whole."""
        return cast(Scope, self.cycle.scope) if self.cycle else None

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
        super().data_received(data)
        self._received += len(data)
        self._head = 0 if self.cycle and self.cycle.scope is self.scope else self._head + len(data)
        if self._head > MAX_HEAD:
            self.drop()

    def overdue(self, now: float, *, known: bool) -> bool:
        """Say whether it has stayed at one stage of one request for longer than that may take."""
        cycle = self.cycle
        if not cycle or cycle.scope is not self.scope:
            stage, allowed = ("head", 0), HEAD_SECONDS
        elif unsent := self.transport.get_write_buffer_size():
            stage, allowed = ("unread", unsent), STALL_SECONDS
        elif cycle.response_complete:
            stage, allowed = ("idle", 0), IDLE_SECONDS
        elif cycle.more_body:
            stage, allowed = (
                (("body", self._received), STALL_SECONDS) if known else (("body", 0), HEAD_SECONDS)
            )
        else:
            stage, allowed = ("answer", 0), _NEVER
        if stage != self._stage or cycle is not self._cycle:
            self._stage, self._cycle, self.since = stage, cycle, now
        return now - self.since > allowed

    def _forget(self) -> None:
        self._listener.strangers.pop(self, None)
        self._listener.known.pop(self, None)
