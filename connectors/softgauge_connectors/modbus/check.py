"""What `softgauge check` finds in a Modbus device: each tag's value, and what it would be in each order."""

import asyncio
from contextlib import closing
from typing import get_args

from softgauge_connectors.contexts import SourceContext, TagAddress
from softgauge_connectors.errors import InputError
from softgauge_connectors.finding import Finding
from softgauge_connectors.modbus.connection import Connection, ReadFailed
from softgauge_connectors.modbus.settings import BIT_TABLES, ModbusSourceSettings
from softgauge_connectors.modbus.units import Sample, Unit, find_units
from softgauge_connectors.modbus.values import Order, spell
from softgauge_connectors.modbus.vouching import UNPROVEN

_HEARTBEAT_POLLS, _PAUSE_SECONDS = 40, 0.25
_TINY = 1e-12  # which is how an integer, or a float in the wrong order, often reads


async def check_units(settings: ModbusSourceSettings, context: SourceContext) -> list[Finding]:
    try:
        units = find_units(settings, context)
    except InputError as error:
        return [Finding("fail", settings.url, str(error).removeprefix(f"{settings.url}, "))]
    findings = []
    with closing(Connection(settings.url, settings.timeout)) as connection:
        for unit in units:
            samples = await _settled(unit, connection)
            findings += [judge_value(name, unit.tags[name], samples[name], context) for name in samples]
    if not (settings.status or settings.heartbeat):
        mend = "if the device has a status or a heartbeat register, name it"
        findings.append(Finding("warn", settings.url, f"a dead meter may go on answering; {mend}"))
    return findings


async def _settled(unit: Unit, connection: Connection) -> dict[str, Sample]:
    """A silent request hides those after it until the next poll, and a heartbeat must be seen to move."""
    samples = await unit.poll(connection)
    for count in range(_HEARTBEAT_POLLS):
        if count and all(sample.fault != UNPROVEN for sample in samples.values()):
            break
        await asyncio.sleep(_PAUSE_SECONDS)
        samples = await unit.poll(connection)
    return samples


def judge_value(name: str, tag: TagAddress, sample: Sample, context: SourceContext) -> Finding:
    if isinstance(sample.raw, ReadFailed):
        return Finding("fail", name, sample.fault or "")
    if sample.fault:
        finding = Finding("warn" if sample.fault == UNPROVEN else "fail", name, sample.fault)
    elif 0 < abs(tag.address.number(sample.raw)) < _TINY:
        finding = Finding("fail", name, "it is too small to be a measurement; check type and order")
    else:
        finding = context.judge(name, sample.value)
    if tag.address.table in BIT_TABLES:
        return finding
    orders = get_args(Order) if len(sample.raw) > 2 else ("ABCD", "BADC")
    readings = (
        f"{each} {tag.address.number(sample.raw, each) * tag.scale + tag.offset:g}" for each in orders
    )
    return finding._replace(message=f"{finding.message} [{spell(sample.raw)} reads as {', '.join(readings)}]")
