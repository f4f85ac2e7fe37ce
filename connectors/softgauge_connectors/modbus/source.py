"""The Modbus source: each unit is polled at its own pace, so that a dead one costs only its own tags."""

import asyncio
import time
from collections.abc import Mapping

from softgauge_connectors.contexts import LiveSourceContext, SourceContext
from softgauge_connectors.fault_log import FaultLog
from softgauge_connectors.finding import Finding
from softgauge_connectors.modbus.check import check_units, judge_value
from softgauge_connectors.modbus.connection import Connection, ReadFailed
from softgauge_connectors.modbus.settings import ModbusSourceSettings
from softgauge_connectors.modbus.units import Sample, Unit, find_units
from softgauge_connectors.modbus.vouching import UNPROVEN
from softgauge_connectors.reading import Reading
from softgauge_connectors.sampling import Changes, next_read, sampling_interval
from softgauge_connectors.tasks import together

_RETRY = 2000
"""The longest between the polls of a unit that has a failing tag."""
_KNOCK_SECONDS = 1


class ModbusSource:
    skew = None

    def __init__(self, name: str, settings: ModbusSourceSettings, context: LiveSourceContext) -> None:
        self._context, self._interval = context, sampling_interval(context.period)
        self._units = find_units(settings, context)
        self._connection = Connection(settings.url, settings.timeout)
        self._changes = Changes(context.period)
        self._fault_log, self._range_log = FaultLog(f"source {name}"), FaultLog(f"source {name}")
        self._unjudged = set(context.tags)
        self._answering: set[Unit] = set()
        self._connections = 0
        self._knocking = asyncio.Lock()

    @property
    def connected(self) -> bool:
        return bool(self._answering)

    @property
    def reconnects(self) -> int:
        return max(self._connections - 1, 0)

    @property
    def failing(self) -> Mapping[str, str]:
        return self._fault_log.current

    async def run(self) -> None:
        try:
            await together(*map(self._follow, self._units))
        finally:
            self._answering.clear()
            self._connection.close()

    async def _follow(self, unit: Unit) -> None:
        """While a tag fails the polls are quicker, and the extra ones give readings only for its sake."""
        closing, failing, sampled_at = False, set(unit.tags), time.monotonic()
        while True:
            samples = await unit.poll(self._connection)
            was_failing, failing = failing, {name for name, sample in samples.items() if sample.fault}
            if closing or not was_failing or time.monotonic() - sampled_at > self._interval / 1000:
                self._take(unit, samples, closing)
                sampled_at = time.monotonic()
            else:
                self._take(unit, {name: samples[name] for name in failing | was_failing}, closing)
            if all(isinstance(each.raw, ReadFailed) and each.raw.is_silence for each in samples.values()):
                self._answering.discard(unit)
                await self._until_it_answers(unit)
                closing = False
            else:
                self._connections += not self._answering
                self._answering.add(unit)
                step = min(self._interval, _RETRY) if failing else self._interval
                closing = await next_read(self._context.period, step)

    def _take(self, unit: Unit, samples: Mapping[str, Sample], closing: bool) -> None:
        """What a device or its gateway refuses is a bad reading. Where nothing answers, there is none."""
        samples = {name: sample for name, sample in samples.items() if sample.fault != UNPROVEN}
        self._fault_log.update({name: sample.fault for name, sample in samples.items()})
        readings = []
        for name, sample in samples.items():
            if not isinstance(sample.raw, ReadFailed) or sample.raw.code:
                reading = Reading(name, sample.time, sample.value, not sample.fault)
                readings += self._changes.take(reading, closing and sample.fresh)
            if (
                name in self._unjudged and not sample.fault
            ):  # a wrong type or order shows only as a wild value
                self._unjudged.remove(name)
                if (finding := judge_value(name, unit.tags[name], sample, self._context)).verdict == "fail":
                    self._range_log.failed(name, finding.message)
        if readings:
            self._context.deliver(readings)

    async def _until_it_answers(self, unit: Unit) -> None:
        """One silent unit is tried at a time, with the line left free in between."""
        await asyncio.sleep(_KNOCK_SECONDS)
        while True:
            async with self._knocking:
                try:
                    return await self._connection.knock(unit.requests.next_knock(), self._interval / 4000)
                except ReadFailed as failure:
                    self._fault_log.update(dict.fromkeys(unit.tags, str(failure)))
                await asyncio.sleep(_KNOCK_SECONDS)


def build(name: str, settings: ModbusSourceSettings, context: LiveSourceContext) -> ModbusSource:
    return ModbusSource(name, settings, context)


async def check(settings: ModbusSourceSettings, context: SourceContext) -> list[Finding]:
    return await check_units(settings, context)
