"""The header that Modbus TCP puts before each request and reply."""

import asyncio
import struct

HEADER = struct.Struct(">HHHB")
"""The transaction's number, 0 for the protocol, how many bytes follow this count, and the unit id."""
MOST_REGISTERS, MOST_BITS = 125, 2000
"""In one read."""

_LONGEST = 254


async def read_frame(reader: asyncio.StreamReader) -> bytes:
    """Give the next frame, or raise `ValueError` if what comes is not one."""
    header = await reader.readexactly(HEADER.size)
    _, protocol, length, _ = HEADER.unpack(header)
    if protocol or not 2 <= length <= _LONGEST:
        raise ValueError("not Modbus TCP")
    return header + await reader.readexactly(length - 1)
