"""Numbers in registers. Modbus fixes the byte order of one register, and each maker chose the rest."""

import struct
from typing import Literal

Type = Literal["int16", "uint16", "int32", "uint32", "int64", "uint64", "float16", "float32", "float64"]
Order = Literal["ABCD", "CDAB", "BADC", "DCBA"]
"""How the bytes of a 32-bit number arrive, A being the highest. Other widths swap words and bytes alike."""

_CODES: dict[Type, str] = {
    "int16": ">h",
    "uint16": ">H",
    "int32": ">i",
    "uint32": ">I",
    "int64": ">q",
    "uint64": ">Q",
    "float16": ">e",
    "float32": ">f",
    "float64": ">d",
}


def width(kind: Type) -> int:
    """Give the registers that a type takes."""
    return struct.calcsize(_CODES[kind]) // 2


def decode(raw: bytes, kind: Type, order: Order) -> float:
    number: float = struct.unpack(_CODES[kind], _arrange(raw, order))[0]
    return number


def encode(number: float, kind: Type, order: Order) -> bytes:
    return _arrange(struct.pack(_CODES[kind], number), order)


def spell(raw: bytes) -> str:
    """Give registers as a device's manual or a test tool shows them."""
    return raw.hex(" ", 2).upper()


def _arrange(raw: bytes, order: Order) -> bytes:
    """Turn the highest byte first into the order on the wire, or back."""
    if order in ("CDAB", "DCBA"):
        raw = raw[::-1]
    if order in ("CDAB", "BADC"):
        raw = bytes(raw[at ^ 1] for at in range(len(raw)))
    return raw
