"""Reads of a source's tags, arranged so that a dead device behind a gateway costs only its own.

A gateway waits for each tag of a device that does not answer, and a call that holds a few of them outlasts
any timeout. So only tags that are good are read together, and the rest are asked for one at a time.
"""

import asyncio
import time
from collections.abc import Callable, Sequence

from asyncua import ua

from softgauge_connectors.opcua.faults import is_good, is_missing
from softgauge_connectors.opcua.session import Session
from softgauge_connectors.opcua.subscription import Samples

_REST = 3  # times as long as a failing tag took, so that the gateway is mostly free for the others
_LONGEST_PAUSE = 3000


async def read_alone(session: Session, node: ua.NodeId | None, max_age: int = 0) -> ua.DataValue:
    try:
        return (await session.read([node], max_age=max_age))[0]
    except TimeoutError:
        return ua.DataValue(StatusCode=ua.StatusCode(ua.StatusCodes.BadTimeout))


class Polling:
    """It outlives a session, since a slow call can be what ended that."""

    def __init__(self, interval: int, max_age: int) -> None:
        """A value that the server has held for less than `max_age` need not be fetched from its device."""
        self.apart: dict[int, ua.DataValue | None] = {}
        """The positions of the tags that are read alone, each with its last sample if that was not good."""
        self._pause, self._max_age = min(interval, _LONGEST_PAUSE) / 1000, max_age
        self._resting_until = 0.0

    def note(self, position: int, sample: ua.DataValue) -> None:
        """Take note of every sample, whether it was read or notified."""
        self.apart.pop(position, None)
        if not (is_good(sample.StatusCode) or is_missing(sample.StatusCode)):
            self.apart[position] = sample

    async def read_together(self, session: Session, nodes: Sequence[ua.NodeId | None]) -> Samples:
        """Read the tags that are not apart. Whether silence is the server's own is left to its probe."""
        positions = [position for position in range(len(nodes)) if position not in self.apart]
        try:
            samples = await session.read([nodes[position] for position in positions], max_age=self._max_age)
        except TimeoutError:
            self.apart |= {position: self.apart.get(position) for position in positions}
            return []
        return list(zip(positions, samples, strict=True))

    async def read_apart(
        self, session: Session, nodes: Sequence[ua.NodeId | None], take: Callable[[Samples], None]
    ) -> None:
        """Go round the tags that are apart, until cancelled."""
        while True:
            for position in list(self.apart):
                started = time.monotonic()
                if position not in self.apart or (self.apart[position] and started < self._resting_until):
                    continue
                take([(position, await read_alone(session, nodes[position], self._max_age))])
                if position in self.apart and (took := time.monotonic() - started) > self._pause / 10:
                    self._resting_until = time.monotonic() + _REST * took
            await asyncio.sleep(self._pause)
