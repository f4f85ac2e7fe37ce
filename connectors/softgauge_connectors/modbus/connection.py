"""One connection to a device or gateway, and its failures in words that say what to fix.

pymodbus writes and reads the messages. Its client is not used: that hides why a connection failed, takes a
reply numbered 0 as the answer to any request, and waits out a dead unit with every other held up behind it.
"""

import asyncio
import logging
import struct
from contextlib import suppress
from typing import NamedTuple
from urllib.parse import urlsplit

from pymodbus.exceptions import ModbusException
from pymodbus.framer.base import FramerSocket
from pymodbus.pdu import PDUexception, data_message

from softgauge_connectors.modbus.frames import read_frame
from softgauge_connectors.modbus.settings import BIT_TABLES, Table
from softgauge_connectors.outages import explain_outage

logging.getLogger("pymodbus").setLevel(logging.CRITICAL + 1)  # every failure is raised too, and logged once

_REQUESTS: dict[Table, type[data_message.PDUreadCoils | data_message.PDUreadHoldingRegisters]] = {
    "coil": data_message.PDUreadCoils,
    "discrete": data_message.PDUreadDiscreteInputs,
    "holding": data_message.PDUreadHoldingRegisters,
    "input": data_message.PDUreadInputRegisters,
}
_EXCEPTIONS = {
    1: "illegal function; it has no such table, so check table",
    2: "illegal data address; check table, type and address, which counts from 0: a manual's 40101 is 100",
    3: "illegal data value; check address and type",
    4: "device failure; see its own display",
    6: "device busy; see what else polls it",
    10: "no path through the gateway; check unit_id",
    11: "no reply behind the gateway; check unit_id, and that device's power and wiring",
}
_GARBLED = "its reply is cut short, or is not Modbus TCP; check the port, and a gateway's mode"


class Span(NamedTuple):
    """Addresses that lie together, from `start` up to but not including `end`."""

    unit_id: int
    table: Table
    start: int
    end: int


class ReadFailed(Exception):
    """A read brought no value, for the reason in the message. `code` is that of an exception reply."""

    def __init__(self, message: str, code: int | None = None) -> None:
        super().__init__(message)
        self.code = code

    @property
    def is_silence(self) -> bool:
        """Say whether the device gave no answer, to us or to its gateway."""
        return self.code in (None, 10, 11)


class Connection:
    """Opened whenever it is needed. It carries one read at a time, as the simplest devices require."""

    def __init__(self, url: str, timeout: int) -> None:
        self._address, self._timeout = urlsplit(url), timeout / 1000
        self._framer = FramerSocket(False, None)
        self._turn = asyncio.Lock()
        self._open: tuple[asyncio.StreamWriter, asyncio.Task[None]] | None = None
        self._waiting: dict[int, asyncio.Future[bytes | ReadFailed]] = {}
        self._transaction = self._heard = 0

    async def read(self, span: Span) -> bytes:
        """Give two bytes for each address: a register, or a bit as 0 or 1."""
        async with self._turn:
            try:
                return await self._receive(span, await self._send(span))
            except ReadFailed as failure:
                if failure.code is None:  # so that a late or partial reply cannot pass for a later one
                    self.close()
                raise

    async def knock(self, span: Span, patience: float) -> None:
        """Raise unless a unit that was silent answers. Other reads wait only `patience` seconds for it.

        Their replies may then mingle with this one, so what it holds is not given.
        """
        heard = self._heard
        try:
            async with self._turn:
                sent = await self._send(span)
                await asyncio.wait([sent.reply], timeout=min(patience, self._timeout))
            await self._receive(span, sent)
        except ReadFailed as failure:
            if heard == self._heard and not self._turn.locked():
                self.close()
            if failure.is_silence:
                raise

    def close(self, why: str = "the connection was closed") -> None:
        if self._open:
            writer, listener = self._open
            writer.transport.abort()
            listener.cancel()
        waiting, self._waiting, self._open = self._waiting, {}, None
        for reply in waiting.values():
            reply.set_result(ReadFailed(why))

    async def _send(self, span: Span) -> "_Sent":
        if self._open and self._open[0].is_closing():
            self.close()
        if not self._open:
            try:
                async with asyncio.timeout(self._timeout):
                    reader, writer = await asyncio.open_connection(self._address.hostname, self._address.port)
            except (OSError, UnicodeError) as error:
                raise ReadFailed(f"{self._address.geturl()}: {explain_outage(error)}") from None
            self._open = writer, asyncio.create_task(self._listen(reader))
        self._transaction = number = self._framer.next_transaction_id(self._transaction)
        request = _REQUESTS[span.table](
            True, span.unit_id, number, address=span.start, count=span.end - span.start
        )
        self._open[0].write(self._framer.buildFrame(request))
        loop = asyncio.get_running_loop()
        self._waiting[number] = loop.create_future()
        return _Sent(number, self._waiting[number], loop.time() + self._timeout)

    async def _receive(self, span: Span, sent: "_Sent") -> bytes:
        with suppress(TimeoutError):
            async with asyncio.timeout_at(sent.deadline):
                await asyncio.shield(sent.reply)
        self._waiting.pop(sent.number, None)
        if not sent.reply.done():
            mend = "check unit_id, and that the device is on"
            raise ReadFailed(f"unit {span.unit_id} gave no whole reply in {self._timeout:g} s; {mend}")
        if isinstance(frame := sent.reply.result(), ReadFailed):
            raise frame
        return self._content(span, frame)

    def _content(self, span: Span, frame: bytes) -> bytes:
        try:
            _, reply = self._framer.handleFrame(frame, span.unit_id, 0)
        except (ModbusException, struct.error):
            reply = None
        if reply is None or reply.function_code & 0x7F != _REQUESTS[span.table].function_code:
            raise ReadFailed(f"unit {span.unit_id}: {_GARBLED}")
        if isinstance(reply, PDUexception):
            code = reply.exception_code
            meaning = _EXCEPTIONS.get(code, "which its manual explains")
            raise ReadFailed(f"unit {span.unit_id} answers exception {code}, {meaning}", code)
        count, bits = span.end - span.start, span.table in BIT_TABLES
        values = reply.bits if bits else reply.registers
        if len(values) != (count + -count % 8 if bits else count):
            raise ReadFailed(f"unit {span.unit_id} sent {len(values)} values for {count}; set max_gap = 0")
        return struct.pack(f">{count}H", *values[:count])

    async def _listen(self, reader: asyncio.StreamReader) -> None:
        try:
            while True:
                frame = await read_frame(reader)
                self._heard += 1
                if reply := self._waiting.pop(int.from_bytes(frame[:2]), None):
                    reply.set_result(frame)
        except ValueError:
            self.close(f"{self._address.geturl()}: {_GARBLED}")
        except (OSError, EOFError):
            self.close(f"{self._address.geturl()} hung up; check unit_id, and that it has a connection free")


class _Sent(NamedTuple):
    number: int
    reply: asyncio.Future[bytes | ReadFailed]
    deadline: float
