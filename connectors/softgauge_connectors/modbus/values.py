"""Numbers in registers. Modbus fixes the byte order of one register, and each maker chose the rest."""

import struct
from array import array
from collections.abc import Callable
from functools import cache
from typing import Literal

Type = Literal["int16", "uint16", "int32", "uint32", "int64", "uint64", "float16", "float32", "float64"]
Order = Literal["ABCD", "CDAB", "BADC", "DCBA"]
"""How the bytes of a 32-bit number arrive, A being the highest. Other widths swap words and bytes alike."""

_SWAPPED = ("CDAB", "BADC")  # those that are neither big-endian nor little-endian
_CODES: dict[Type, str] = {
    "int16": "h",
    "uint16": "H",
    "int32": "i",
    "uint32": "I",
    "int64": "q",
    "uint64": "Q",
    "float16": "e",
    "float32": "f",
    "float64": "d",
}


def width(kind: Type) -> int:
    """Give the registers that a type takes."""
    return struct.calcsize(">" + _CODES[kind]) // 2


@cache
def decoder(kind: Type, order: Order) -> Callable[[bytes], float]:
    unpack = _layout(kind, order).unpack
    if order in _SWAPPED:
        return lambda raw: unpack(_swap_bytes(raw))[0]
    return lambda raw: unpack(raw)[0]


def encode(number: float, kind: Type, order: Order) -> bytes:
    raw = _layout(kind, order).pack(number)
    return _swap_bytes(raw) if order in _SWAPPED else raw


def spell(raw: bytes) -> str:
    """Give registers as a device's manual or a test tool shows them."""
    return raw.hex(" ", 2).upper()


@cache
def _layout(kind: Type, order: Order) -> struct.Struct:
    return struct.Struct(("<" if order in ("CDAB", "DCBA") else ">") + _CODES[kind])


def _swap_bytes(raw: bytes) -> bytes:
    words = array("H", raw)
    words.byteswap()
    return words.tobytes()
