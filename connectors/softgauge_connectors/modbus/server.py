"""Our own Modbus TCP server, for PLCs to poll. It answers reads of registers, and nothing else."""

import asyncio
import struct
from collections.abc import Callable, Mapping
from contextlib import suppress
from ipaddress import ip_address
from urllib.parse import urlsplit

from softgauge_connectors.contexts import LiveOutputContext, OutputContext
from softgauge_connectors.errors import InputError
from softgauge_connectors.fault_log import FaultLog
from softgauge_connectors.finding import Finding
from softgauge_connectors.modbus.frames import HEADER, MOST_REGISTERS, read_frame
from softgauge_connectors.modbus.register_map import assign_blocks, pack, plan_blocks
from softgauge_connectors.modbus.settings import BLOCK, ModbusServerSettings
from softgauge_connectors.ports import check_free, require_free
from softgauge_connectors.record import Record

_READ = struct.Struct(">BHH")
_READ_FUNCTIONS = (3, 4)
_ILLEGAL_FUNCTION, _ILLEGAL_ADDRESS, _ILLEGAL_VALUE = 1, 2, 3
_MOST_CLIENTS = 100
_RETRY_SECONDS = 2


class ModbusServer:
    def __init__(
        self,
        name: str,
        settings: ModbusServerSettings,
        assign: Callable[[], Mapping[int, str]],
        now: Callable[[], int],
    ) -> None:
        """`assign` gives the sensor of each block, by its first address. It is called at each start."""
        self.connected = False
        self.failing: dict[str, str] = {}
        self._settings, self._assign, self._now = settings, assign, now
        self._owners: Mapping[int, str] = {}
        self._end = 0
        self._blank = pack(None, settings.order)
        self._blocks: dict[str, tuple[Record, bytes]] = {}
        self._clients: dict[asyncio.StreamWriter, None] = {}
        """The one that has been quiet longest comes first."""
        self._fault_log = FaultLog(f"output {name}")

    def publish(self, record: Record) -> None:
        self._blocks[record.sensor] = record, pack(record, self._settings.order)

    async def run(self) -> None:
        while True:
            try:
                await self._serve()
            except Exception as error:  # the forecasts must go on through the other outputs
                self._fault_log.failed(self._settings.url, str(error))
            await asyncio.sleep(_RETRY_SECONDS)

    async def _serve(self) -> None:
        await require_free(self._settings.url)
        self._owners = await asyncio.to_thread(self._assign)
        self._end = max(self._owners, default=0) + BLOCK
        address = urlsplit(self._settings.url)
        server = await asyncio.start_server(self._converse, address.hostname, address.port)
        try:
            self.connected = True
            self._fault_log.up(self._settings.url, "serving")
            await asyncio.Future()
        finally:
            self.connected = False
            server.close()
            for writer in self._clients:
                writer.transport.abort()

    async def _converse(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        try:
            with suppress(OSError, EOFError, ValueError, asyncio.CancelledError):
                if not self._admit(writer):
                    return
                while (frame := await read_frame(reader)) and not writer.is_closing():
                    self._clients[writer] = self._clients.pop(writer)
                    transaction, _, _, unit_id = HEADER.unpack_from(frame)
                    reply = self._answer(frame[HEADER.size :])
                    writer.write(HEADER.pack(transaction, 0, len(reply) + 1, unit_id) + reply)
                    await writer.drain()
                    await asyncio.sleep(
                        0
                    )  # a client that asks without waiting must not hold up the event loop
        finally:
            self._clients.pop(writer, None)
            writer.close()

    def _admit(self, writer: asyncio.StreamWriter) -> bool:
        """A PLC that restarts leaves its connection open, so the quietest makes room for a new one."""
        host, *_ = writer.get_extra_info("peername") or ("",)
        if self._settings.allow and not any(ip_address(host) in each for each in self._settings.allow):
            if len(self._fault_log.current) < _MOST_CLIENTS:
                self._fault_log.failed(f"client {host}", "refused; if it is yours, add it to allow")
            return False
        if len(self._clients) >= _MOST_CLIENTS:
            del self._clients[quietest := next(iter(self._clients))]
            quietest.transport.abort()
        self._clients[writer] = None
        return self.connected

    def _answer(self, request: bytes) -> bytes:
        """Nothing here waits, so one read never mixes two forecasts."""
        function, start, count = _READ.unpack(request) if len(request) == _READ.size else (request[0], 0, 0)
        if function not in _READ_FUNCTIONS:
            return bytes([function | 0x80, _ILLEGAL_FUNCTION])
        if not 1 <= count <= MOST_REGISTERS:
            return bytes([function | 0x80, _ILLEGAL_VALUE])
        if start + count > self._end:
            return bytes([function | 0x80, _ILLEGAL_ADDRESS])
        skipped, now = start % BLOCK, self._now()
        registers = b"".join(
            self._block(first, now) for first in range(start - skipped, start + count, BLOCK)
        )
        return bytes([function, 2 * count]) + registers[2 * skipped : 2 * (skipped + count)]

    def _block(self, address: int, now: int) -> bytes:
        record, registers = self._blocks.get(self._owners.get(address, ""), (None, self._blank))
        return (
            pack(record.at(now), self._settings.order) if record and now >= record.expires_at else registers
        )


def build(name: str, settings: ModbusServerSettings, context: LiveOutputContext) -> ModbusServer:
    """Nothing is written yet, since a reload may only be trying the config."""
    wanted = (context.state_dir, context.units, settings.addresses)
    plan_blocks(*wanted)
    return ModbusServer(name, settings, lambda: assign_blocks(*wanted), context.now)


async def check(settings: ModbusServerSettings, context: OutputContext) -> list[Finding]:
    try:
        plan_blocks(context.state_dir, context.units, settings.addresses)
        addresses = Finding(
            "ok", "registers", "each sensor has its own; `softgauge registers` prints the map"
        )
    except InputError as error:
        addresses = Finding("fail", "registers", str(error))
    return [await check_free(settings.url), addresses]
