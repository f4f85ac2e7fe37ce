"""The tags that share a unit id, and what a poll of them gives."""

import math
from collections.abc import Mapping
from typing import NamedTuple

from softgauge_connectors.contexts import SourceContext, TagAddress
from softgauge_connectors.errors import InputError
from softgauge_connectors.modbus.connection import Connection, ReadFailed, Span
from softgauge_connectors.modbus.requests import Requests
from softgauge_connectors.modbus.settings import ModbusSourceSettings, Register, Voucher
from softgauge_connectors.modbus.values import spell, width
from softgauge_connectors.modbus.vouching import Vouching
from softgauge_connectors.settings import suggest


class Sample(NamedTuple):
    time: int
    raw: bytes | ReadFailed
    value: float
    fault: str | None
    fresh: bool
    """Whether it is known to hold now, even if it has not changed."""


class Unit:
    def __init__(self, settings: ModbusSourceSettings, tags: Mapping[str, TagAddress], period: int) -> None:
        self.tags = tags
        self._spans = {name: _span(settings, tag.address) for name, tag in tags.items()}
        self._vouchers: list[tuple[Span, Vouching]] = []
        self._vouched_by: dict[str, list[Vouching]] = {name: [] for name in tags}
        for voucher in (*settings.status, *settings.heartbeat):
            if names := _vouched_for(settings, voucher, tags):
                self._vouchers.append((_span(settings, voucher), vouching := Vouching(voucher, period)))
                for name in names:
                    self._vouched_by[name].append(vouching)
        self.requests = Requests(self._spans.values(), {span for span, _ in self._vouchers}, settings.max_gap)

    async def poll(self, connection: Connection) -> dict[str, Sample]:
        answers = await self.requests.read(connection)
        for span, vouching in self._vouchers:
            vouching.take(answers[span][1])
        return {name: self._sample(name, *answers[span]) for name, span in self._spans.items()}

    def _sample(self, name: str, time: int, raw: bytes | ReadFailed) -> Sample:
        register, scale, offset, _ = self.tags[name]
        if isinstance(raw, ReadFailed):
            return Sample(
                time, raw, math.nan, str(raw) if raw.is_silence else f"{register.label}: {raw}", True
            )
        value, vouchers = register.number(raw) * scale + offset, self._vouched_by[name]
        if not math.isfinite(value):
            fault = (
                f"{register.label} holds {spell(raw)}, which is no number; check the meter, type and order"
            )
            return Sample(time, raw, math.nan, fault, True)
        if not vouchers:
            return Sample(time, raw, value, None, True)
        doubt = next((each.doubt for each in vouchers if each.doubt), None)
        return Sample(time, raw, value, doubt, bool(doubt) or all(each.is_fresh for each in vouchers))


def find_units(settings: ModbusSourceSettings, context: SourceContext) -> list[Unit]:
    """Sort a source's tags by unit id. A voucher that would guard none of them is an error."""
    for voucher in (*settings.status, *settings.heartbeat):
        where = f"{settings.url}, {voucher.label}"
        for name in voucher.tags or ():
            if name not in context.tags:
                raise InputError(f"{where}: {name!r} is no tag of this source; {suggest(name, context.tags)}")
        if not _vouched_for(settings, voucher, context.tags):
            raise InputError(f"{where}: no tag has its unit id; give it tags, or their unit_id")
    units: dict[int, dict[str, TagAddress]] = {}
    for name, tag in context.tags.items():
        units.setdefault(_span(settings, tag.address).unit_id, {})[name] = tag
    return [Unit(settings, tags, context.period) for tags in units.values()]


def _span(settings: ModbusSourceSettings, register: Register) -> Span:
    unit_id = settings.unit_id if register.unit_id is None else register.unit_id
    return Span(unit_id, register.table, register.address, register.address + width(register.type))


def _vouched_for(
    settings: ModbusSourceSettings, voucher: Voucher, tags: Mapping[str, TagAddress]
) -> list[str]:
    if voucher.tags is not None:
        return [name for name in voucher.tags if name in tags]
    unit_id = _span(settings, voucher).unit_id
    return [name for name, tag in tags.items() if _span(settings, tag.address).unit_id == unit_id]
