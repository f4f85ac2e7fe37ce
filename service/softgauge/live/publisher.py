"""The newest record of each sensor and gauge. Polls, the stream and every output are served from here."""

import asyncio
import logging
import time
from collections import deque
from collections.abc import AsyncIterator, Callable, Collection
from dataclasses import replace

import orjson

from softgauge.reasons import Reason
from softgauge_connectors.record import Output, Record

log = logging.getLogger(__name__)

MAX_SUBSCRIBERS = 500
QUEUE = 2000
"""Events that wait for a slow subscriber. Past that it loses the oldest."""
KEEPALIVE = 15.0

_NUMBERS = ("value", "lower", "upper", "trend", "advice", "skill", "data_age")


class Publisher:
    """It lives on the event loop."""

    def __init__(self, now: Callable[[], int], *, wall: bool) -> None:
        self.outputs: dict[str, Output] = {}
        self.max_subscribers = MAX_SUBSCRIBERS
        self._now, self._wall = now, wall
        self._records: dict[str, Record] = {}
        self._deadlines: dict[str, float] = {}
        self._subscribers: dict[asyncio.Event, deque[bytes]] = {}
        self._closed = False

    @property
    def subscribers(self) -> int:
        return len(self._subscribers)

    def publish(self, record: Record) -> None:
        # The monotonic deadline holds even if the wall clock is set back.
        lifetime = (record.expires_at - self._now()) / 1000 if self._wall else float("inf")
        if record.quality != "bad" and lifetime <= 0:
            record = _voided(record)
        self._records[record.sensor], self._deadlines[record.sensor] = record, time.monotonic() + lifetime
        for name, output in self.outputs.items():
            try:
                output.publish(record)
            except Exception:
                log.exception("output %s failed; the others carry on", name)
        if self._subscribers:
            event = b"data: " + record.body + b"\n\n"
            for ready, queue in self._subscribers.items():
                queue.append(event)
                ready.set()

    def current(self, name: str) -> Record:
        """Give the newest record, or the bad one that takes its place once it has expired."""
        record = self._records[name]
        if record.quality != "bad" and (
            self._now() >= record.expires_at or time.monotonic() >= self._deadlines[name]
        ):
            self.publish(record := _voided(record))
        return record

    def body(self, name: str) -> bytes:
        return self._records[name].body

    def withdraw(self, name: str) -> None:
        """Tell everyone that a sensor or gauge is gone from the config, and forget it."""
        self.publish(_voided(self._records[name], Reason.REMOVED))
        del self._records[name], self._deadlines[name]

    def set_outputs(self, outputs: dict[str, Output], resend: Collection[str]) -> None:
        """Those that are new, and named in `resend`, are given every record that stands."""
        records = self.everything()
        for name in resend:
            if outputs[name] is not self.outputs.get(name):
                for record in records:
                    outputs[name].publish(record)
        self.outputs = outputs

    def everything(self) -> list[Record]:
        return [self.current(name) for name in self._records]

    async def stream(self) -> AsyncIterator[bytes]:
        """Give server-sent events, from now until the publisher closes."""
        ready, queue = asyncio.Event(), deque[bytes](maxlen=QUEUE)
        self._subscribers[ready] = queue
        try:
            yield b": connected\n\n"
            while not self._closed:
                try:
                    async with asyncio.timeout(KEEPALIVE):
                        await ready.wait()
                except TimeoutError:
                    yield b": alive\n\n"
                ready.clear()
                while queue:
                    yield b"".join(queue.popleft() for _ in range(min(len(queue), 16)))
        finally:
            del self._subscribers[ready]

    def close(self) -> None:
        self._closed = True
        for ready in self._subscribers:
            ready.set()


def _voided(record: Record, reason: Reason = Reason.EXPIRED) -> Record:
    document = orjson.loads(record.body)
    blank: dict[str, object] = dict.fromkeys((*_NUMBERS, "lab_corrected", "estimate")) | {
        "path": [],
        "members": {},
    }
    document |= {key: value for key, value in blank.items() if key in document}
    document |= {"quality": "bad", "reasons": [reason.format()]}
    return replace(
        record,
        quality="bad",
        reason_code=reason.value,
        path=(),
        body=orjson.dumps(document),
        **dict.fromkeys(_NUMBERS),  # type: ignore[arg-type]
    )
