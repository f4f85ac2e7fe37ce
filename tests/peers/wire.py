"""A TCP relay on loopback that can cut its connections, or let them fall silent while they stay open."""

import asyncio
from contextlib import suppress

from tests.support import free_port


class Wire:
    def __init__(self, target_port):
        self.port, self._target = free_port(), target_port
        self.url = f"opc.tcp://127.0.0.1:{self.port}"
        self.sent, self.listening = bytearray(), False
        self._open, self._silent = set(), set()

    async def run(self):
        async with await asyncio.start_server(self._relay, "127.0.0.1", self.port):
            self.listening = True
            try:
                await asyncio.Future()
            finally:
                self.cut()

    def cut(self):
        for writer in self._open:
            writer.transport.abort()

    def silence(self):
        """Pass nothing more on the present connections, not even their closing. New ones work."""
        self._silent |= self._open

    async def _relay(self, from_client, to_client):
        with suppress(OSError, asyncio.CancelledError):
            from_server, to_server = await asyncio.open_connection("127.0.0.1", self._target)
            self._open |= {to_client, to_server}
            await asyncio.gather(self._copy(from_client, to_server), self._copy(from_server, to_client))
        to_client.close()

    async def _copy(self, reader, writer):
        with suppress(OSError):
            while data := await reader.read(65536):
                if writer not in self._silent and not writer.is_closing():
                    self.sent += data
                    writer.write(data)
        if writer not in self._silent:
            self._open.discard(writer)
            writer.close()
