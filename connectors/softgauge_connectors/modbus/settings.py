"""The config tables for Modbus. The config imports this module, so it does not import pymodbus."""

from contextlib import suppress
from ipaddress import ip_address
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, BeforeValidator, Field, IPvAnyNetwork, model_validator

from softgauge_connectors.modbus.values import Order, Type, decoder, width
from softgauge_connectors.settings import Duration, Settings
from softgauge_connectors.urls import check_url, with_port

ADDRESSES = 65536
BLOCK = 20
"""The registers that our server keeps for each sensor."""

Table = Literal["holding", "input", "coil", "discrete"]
BIT_TABLES = ("coil", "discrete")
Url = Annotated[str, AfterValidator(lambda url: with_port(check_url(url, ("tcp",), "tcp://host:502"), 502))]
UnitId = Annotated[int, Field(ge=0, le=255)]


def _listed(tables: Any) -> Any:
    return [tables] if isinstance(tables, dict) else tables


class Register(Settings):
    """Where a number is in a device, and how it is written there."""

    address: int = Field(ge=0, lt=ADDRESSES)
    """As on the wire, from 0."""
    table: Table = "holding"
    type: Type = "uint16"
    order: Order = "ABCD"
    bit: int | None = Field(default=None, ge=0)
    """Take only this bit of the number, 0 being the lowest."""
    unit_id: UnitId | None = None
    """By default the source's."""

    @model_validator(mode="after")
    def _fits(self) -> Self:
        if self.table in BIT_TABLES and self.model_fields_set & {"type", "order", "bit"}:
            raise ValueError("a coil or a discrete input is one bit; leave out type, order and bit")
        if self.bit is not None and (self.type.startswith("float") or self.bit >= 16 * width(self.type)):
            raise ValueError(f"a {self.type} has no bit {self.bit}; count from 0, in an integer type")
        if self.address + width(self.type) > ADDRESSES:
            raise ValueError(f"a {self.type} there would run past the last address, {ADDRESSES - 1}")
        return self

    @property
    def label(self) -> str:
        noun = {"coil": "coil", "discrete": "discrete input"}.get(self.table, f"{self.table} register")
        return f"{noun} {self.address}"

    def number(self, raw: bytes, order: Order | None = None) -> float:
        number = decoder(self.type, order or self.order)(raw)
        return number if self.bit is None else int(number) >> self.bit & 1


class Voucher(Register):
    """A register that says whether other registers may be believed."""

    tags: tuple[str, ...] | None = None
    """By default, all that have its unit id."""


class Status(Voucher):
    good: tuple[int, ...] = Field(min_length=1)
    """What it holds while all is well."""
    mask: int | None = Field(default=None, gt=0)
    """The bits that count."""


class Heartbeat(Voucher):
    within: Annotated[Duration, Field(gt=0)] | None = None
    """The longest that it stands still in a live device; by default two periods."""


class ModbusSourceSettings(Settings):
    """A device, or a gateway to several, that tags are read from."""

    kind: Literal["modbus"] = "modbus"
    url: Url
    unit_id: UnitId = 1
    timeout: Duration = Field(default="2s", gt=0)  # type: ignore[assignment]
    """A reply that takes longer is not used."""
    max_gap: int = Field(default=10, ge=0)
    """The most addresses between two tags that are read only to save a request."""
    status: Annotated[tuple[Status, ...], BeforeValidator(_listed)] = ()
    heartbeat: Annotated[tuple[Heartbeat, ...], BeforeValidator(_listed)] = ()


class ModbusServerSettings(Settings):
    """Our own read-only server."""

    kind: Literal["modbus-server"] = "modbus-server"
    url: Url = "tcp://127.0.0.1:5020"
    allow: tuple[IPvAnyNetwork, ...] = ()
    """The addresses and networks of the clients that are let in."""
    order: Order = "ABCD"
    addresses: dict[str, Annotated[int, Field(ge=0, le=ADDRESSES - BLOCK, multiple_of=BLOCK)]] = Field(
        default_factory=dict
    )
    """The first address of each sensor that is not to be given the next free one."""

    @model_validator(mode="after")
    def _guarded_and_apart(self) -> Self:
        if not (self.allow or _is_loopback(urlsplit(self.url).hostname or "")):
            raise ValueError('Modbus has no login, so off loopback list the clients: allow = ["10.1.2.20"]')
        if len(set(self.addresses.values())) < len(self.addresses):
            raise ValueError("addresses: give each sensor one of its own")
        return self


def _is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ip_address(host).is_loopback
    return host == "localhost"
