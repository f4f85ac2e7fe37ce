"""Where records wait for an output. It holds one for each sensor, however slow the output is."""

import asyncio

from softgauge_connectors.record import Record


class Mailbox:
    def __init__(self) -> None:
        self.newest: dict[str, Record] = {}
        self._waiting: dict[str, None] = {}
        self._posted = asyncio.Event()

    def put(self, record: Record) -> None:
        """Replace the sensor's waiting record, if it has one, and keep its place in the line."""
        self.newest[record.sensor] = record
        self._waiting[record.sensor] = None
        self._posted.set()

    async def take(self) -> Record:
        await asyncio.sleep(0)  # a long line must not hold up the event loop
        while not self._waiting:
            self._posted.clear()
            await self._posted.wait()
        sensor = next(iter(self._waiting))
        del self._waiting[sensor]
        self.newest[sensor] = self.newest.pop(sensor)
        return self.newest[sensor]

    def resend(self) -> None:
        """Line up each sensor's newest record again, for a peer that may have lost it.

        The one taken last goes last, so a record that ends a connection cannot starve the others.
        """
        self._waiting = dict.fromkeys(self.newest)
