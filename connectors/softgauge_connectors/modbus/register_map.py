"""Where each sensor is in our server's registers, and what its block holds."""

import json
import math
import zlib
from collections.abc import Callable, Collection, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock

from softgauge_connectors.errors import InputError
from softgauge_connectors.fields import QUALITY_CODES
from softgauge_connectors.files import make_private, write_whole
from softgauge_connectors.modbus.settings import ADDRESSES, BLOCK
from softgauge_connectors.modbus.values import Order, Type, encode
from softgauge_connectors.record import Record
from softgauge_connectors.settings import suggest

MAP_FILE = "modbus-map.json"

_WRAP = 32768  # so that a PLC's signed word holds it too


def sensor_id(sensor: str) -> int:
    """Give the number by which a PLC can tell that it is reading the right sensor. It is never 0."""
    return zlib.crc32(sensor.encode()) % (_WRAP - 1) + 1


class Entry(NamedTuple):
    offset: int
    name: str
    type: Type
    read: Callable[[Record], float | None]
    note: str
    """A template, which may name the sensor's `unit` and `id`."""


ENTRIES = (
    Entry(0, "value", "float32", lambda r: r.value, "{unit}"),
    Entry(2, "lower", "float32", lambda r: r.lower, "{unit}"),
    Entry(4, "upper", "float32", lambda r: r.upper, "{unit}"),
    Entry(6, "advice", "float32", lambda r: r.advice, "NaN means hold"),
    Entry(8, "quality", "uint16", lambda r: QUALITY_CODES[r.quality], "2 good, 1 uncertain, 0 bad"),
    Entry(9, "reason", "uint16", lambda r: r.reason_code, "0 for none"),
    Entry(10, "heartbeat", "uint16", lambda r: r.heartbeat % _WRAP, "counts cycles, and wraps at 32768"),
    Entry(11, "id", "uint16", lambda r: sensor_id(r.sensor), "always {id}"),
    Entry(12, "issued_at", "uint32", lambda r: r.issued_at // 1000 % 2**32, "seconds since 1970, in UTC"),
)
"""With no gaps. PLCs are wired to these offsets: add at the end, and never move one."""


def pack(record: Record | None, order: Order) -> bytes:
    """Give a block's registers. A number that is missing is NaN, and with no record the rest are 0."""
    parts = []
    for _, _, kind, read, _ in ENTRIES:
        number = read(record) if record else None
        if number is None:
            number = math.nan if kind == "float32" else 0
        parts.append(encode(number, kind, "ABCD" if kind == "uint16" else order))
    return b"".join(parts).ljust(2 * BLOCK, b"\0")


def describe_block(first: int, sensor: str, unit: str, order: Order) -> Iterator[tuple[str, ...]]:
    """Give each entry's address, its reference in PLC tools, and its sensor, name, type and note."""
    for offset, name, kind, _, note in ENTRIES:
        address, typed = first + offset, kind if kind == "uint16" else f"{kind} {order}"
        yield (
            str(address),
            str(400_001 + address),
            sensor,
            name,
            typed,
            note.format(unit=unit, id=sensor_id(sensor)),
        )


def assign_blocks(state_dir: Path, sensors: Collection[str], placed: Mapping[str, int]) -> dict[int, str]:
    """Give the owner of each block by its first address, and keep the new ones in the state folder.

    A block stays its first owner's, even when the config drops that sensor, so a PLC never finds another at
    its address by accident. `placed` overrules that only for as long as it is given.
    """
    path = state_dir / MAP_FILE
    make_private(state_dir)
    with FileLock(path.with_suffix(".lock")):
        known, owners = _load(path), plan_blocks(state_dir, sensors, placed)
        if owners.keys() != known.keys():
            _save(path, owners | known)
    return owners


def rename_owner(state_dir: Path, old: str, new: str) -> None:
    """A renamed sensor keeps its block."""
    if (path := state_dir / MAP_FILE).exists():
        with FileLock(path.with_suffix(".lock")):
            _save(path, {address: new if owner == old else owner for address, owner in _load(path).items()})


def plan_blocks(state_dir: Path, sensors: Collection[str], placed: Mapping[str, int]) -> dict[int, str]:
    """Give each new sensor the first block that was never used. Nothing is written."""
    known = _load(state_dir / MAP_FILE)
    for sensor, address in placed.items():
        if sensor not in sensors:
            raise InputError(f"Modbus addresses: {sensor!r} is not defined; {suggest(sensor, sensors)}")
        if (owner := known.get(address)) in sensors and owner not in placed:
            raise InputError(f"{owner} has Modbus address {address}; give {sensor} another, or place both")
    owners = known | {address: sensor for sensor, address in placed.items()}
    free = (address for address in range(0, ADDRESSES - BLOCK, BLOCK) if address not in owners)
    housed = set(owners.values())
    for sensor in (sensor for sensor in sensors if sensor not in housed):
        if (vacant := next(free, None)) is None:
            raise InputError(f"Modbus has no addresses left for {sensor}; place it on a dropped sensor's")
        owners[vacant] = sensor
    return dict(sorted(owners.items()))


def _save(path: Path, owners: Mapping[int, str]) -> None:
    write_whole(path, json.dumps(owners, indent=0, sort_keys=True).encode())


def _load(path: Path) -> dict[int, str]:
    try:
        return {int(address): str(sensor) for address, sensor in json.loads(path.read_bytes()).items()}
    except FileNotFoundError:
        return {}
    except (ValueError, AttributeError):
        raise InputError(f"{path} is damaged; restore it, or delete it and rewire the PLCs") from None
