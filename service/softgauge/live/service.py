"""The service: sources feed the plant on the engine's thread, and its forecasts go to the publisher."""

import asyncio
import logging
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any, Protocol, TypeVar

from softgauge.config import Config
from softgauge.engine.training.trainer import Trainer
from softgauge.errors import Conflict
from softgauge.forecast import Forecast
from softgauge.live.connections import build_outputs, build_sources, wiring
from softgauge.live.edits import edits, needs_restart
from softgauge.live.gauge import Gauge
from softgauge.live.lab_folder import LabFolders
from softgauge.live.plant import Plant
from softgauge.live.publisher import QUEUE, Publisher
from softgauge.live.sensor_runner import Stopping
from softgauge.reasons import Reason
from softgauge.store import Store
from softgauge.store.takeover import Takeover
from softgauge.thz.measure import load_calibration
from softgauge_connectors.finding import Finding
from softgauge_connectors.kinds import OUTPUTS
from softgauge_connectors.reading import Reading, Series, Source
from softgauge_connectors.record import Output, Record

log = logging.getLogger(__name__)

T = TypeVar("T")

_LAST_WORD = 0.5
"""Seconds that outputs get, before they are started anew, to say that a sensor is gone."""


class Part(Protocol):
    """A source, an output or a gauge."""

    async def run(self) -> None: ...


@dataclass(frozen=True)
class Connections:
    sources: dict[str, Source]
    outputs: dict[str, Output]


class Service:
    """Its methods are for the event loop. Whatever touches `plant` goes through `call`."""

    def __init__(self, config: Config, store: Store, trainer: Trainer) -> None:
        self.config = config
        self.plant = Plant(config, store, trainer)
        self.now = self.plant.now
        self.units = config.units
        self.publisher = Publisher(self.now, wall=self.plant.clock.wall)
        connections = self._connections(config)
        self.sources, self.publisher.outputs = connections.sources, connections.outputs
        self.forecasts: dict[str, Forecast] = {}
        """Each sensor's newest forecast as issued. Ask the publisher whether it still stands."""
        self.gauges = {name: Gauge(name, self) for name in config.gauges}
        self.changing = asyncio.Lock()
        """Held through a reload or a rewind."""
        self.steady = asyncio.Event()
        """Clear for the moment in which `config` and the plant's may differ."""
        self.steady.set()
        self._group: asyncio.TaskGroup | None = None
        self._tasks: dict[Part, asyncio.Task[None]] = {}
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="engine")
        self._trainer = trainer
        self._inbox: list[Reading] = []
        self._heartbeats: Counter[str] = Counter()

    async def call(self, work: Callable[[], T]) -> T:
        """Run `work` on the engine's thread, between cycles."""
        return await asyncio.get_running_loop().run_in_executor(self._thread, work)

    def reader(self) -> Store:
        """Open the store for reading, in any thread. Use it in a `with` block."""
        return Store(self.config.service.state_dir, write=False)

    def reasons(self, sensor: str) -> tuple[str, ...]:
        """Say why a sensor's forecast is not good now."""
        expired = self.publisher.current(sensor).reason_code == Reason.EXPIRED
        return (Reason.EXPIRED.format(),) if expired else self.forecasts[sensor].reasons

    def deliver(self, readings: Sequence[Reading]) -> None:
        """Take readings from a source, for the next cycle."""
        self._inbox += readings

    async def push(self, readings: Sequence[Reading], *, leap: bool = False) -> None:
        """Return once the readings are stored and, on the data clock, the forecasts from them are out."""
        work = partial(self.plant.push, readings, leap=leap)
        await (self.call(work) if self.plant.clock.wall else asyncio.shield(self._cycle(work)))

    def audit(self, who: str, action: str, subject: str, detail: Mapping[str, object]) -> None:
        """Add to the audit trail with the next cycle."""
        entry = self.plant.audit(who, action, subject, detail)
        self._thread.submit(lambda: self.plant.recorder.entries.append(entry))

    async def start(self) -> None:
        """Open the sensors, and issue what can be issued from the stored state."""
        self._announce()
        await self._cycle(self.plant.note_config)
        for gauge in self.gauges.values():
            await gauge.start()

    async def run(self) -> None:
        """Run until cancelled."""
        async with asyncio.TaskGroup() as group:
            group.create_task(self._keep_time())
            group.create_task(self._watch_expiry())
            group.create_task(LabFolders(self.plant, self.call).run())
            self._group = group
            self._start_parts()

    async def prepare(self, config: Config) -> tuple[list[Finding], Connections]:
        """Say what another config would change, and build its connections; or raise if it cannot serve."""
        if fixed := needs_restart(self.config, config):
            raise Conflict(
                f"a reload cannot change {' or '.join(fixed)}; put it back, or restart the service"
            )
        for gauge in config.gauges.values():
            load_calibration(gauge.calibration)
        connections = self._connections(config)
        takeover = await self.call(lambda: Takeover(config, self.plant.store))
        takeover.require_settled()
        return [*await asyncio.to_thread(list, edits(self.config, config)), *takeover.findings], connections

    async def reconfigure(self, config: Config, fresh: Connections, who: str, changes: object) -> None:
        """Take up a prepared config. The sensors and parts that it does not change go on as they are."""
        before, after = wiring(self.config), wiring(config)
        same = {table for table in before if before[table] == after.get(table)}
        sources = fresh.sources | {n: each for n, each in self.sources.items() if f"sources.{n}" in same}
        outputs = fresh.outputs | {
            n: each for n, each in self.publisher.outputs.items() if f"outputs.{n}" in same
        }
        gauges = {n: each for n, each in self.gauges.items() if self.config.gauges[n] == config.gauges.get(n)}
        self.steady.clear()
        try:
            # What the old sources and gauges deliver is in the old names and scales, so they stop first.
            await self._stop_parts({*sources.values(), *self.publisher.outputs.values(), *gauges.values()})
            take_inbox = self._take_inbox()

            def switch() -> list[str]:
                take_inbox()
                changed = self.plant.reconfigure(config, who)
                self.plant.waiting = set(changed)
                self.plant.recorder.entries.append(self.plant.audit(who, "reload", "", {"changes": changes}))
                return changed

            changed = await self.call(switch)
            self.config, self.sources = config, sources
            self.units |= config.units
            for name in (gone := self.units.keys() - config.units.keys()):
                self.publisher.withdraw(name)
                self.forecasts.pop(name, None)
                del self.units[name]
            self._announce()
            self.gauges = {name: gauges.get(name) or Gauge(name, self) for name in config.gauges}
            for name in self.gauges.keys() - gauges.keys():
                await self.gauges[name].start()
        finally:
            self.steady.set()
            self._start_parts()
        if gone and outputs != self.publisher.outputs:
            await asyncio.sleep(_LAST_WORD)
        await self._stop_parts({*sources.values(), *outputs.values(), *self.gauges.values()})
        self.publisher.set_outputs(
            outputs, resend=[name for name in outputs if OUTPUTS[config.outputs[name].kind].resends]
        )
        self._start_parts()
        await self._let_in(changed)

    async def rewind(self, to: int | None, who: str) -> dict[str, Any]:
        """Take back the readings after a time, and forecast from those that are left."""

        def work() -> dict[str, Any]:
            detail = self.plant.rewind(to, who)
            self.plant.waiting = set(self.plant.runners)
            return detail

        async with self.changing:
            detail = await self.call(work)
            self.forecasts = {
                name: each for name, each in self.forecasts.items() if each.issued_at <= self.now()
            }
            self._announce()
            await self._let_in(list(self.plant.runners))
        return detail

    def interrupt(self) -> None:
        """End the streams, any training, and any cycle that waits for it."""
        self.publisher.close()
        for runner in self.plant.runners.values():
            runner.stopping = True
        self._trainer.executor.shutdown(cancel_futures=True)

    async def stop(self) -> None:
        self.interrupt()
        await self.call(self._take_inbox())
        await self.call(self.plant.recorder.flush)
        self._thread.shutdown()

    async def _keep_time(self) -> None:
        """Wake as each row is due, and each second, so that readings are stored and a new time is noticed."""
        while True:
            await asyncio.sleep(min([1000, *self.plant.clock.waits(self._periods())]) / 1000 + 0.001)
            with suppress(Stopping):
                await self._cycle(self._take_inbox())

    async def _watch_expiry(self) -> None:
        """Outputs must lose a forecast that expires, even while the engine's thread is stuck."""
        while True:
            await asyncio.sleep(min([1000, *(period / 4 for period in self._periods())]) / 1000)
            self.publisher.everything()

    def _periods(self) -> set[int]:
        return {runner.settings.period for runner in self.plant.runners.values()}

    def _connections(self, config: Config) -> Connections:
        sources = build_sources(config, self.deliver, self.plant.newest.get, self._backfill)
        return Connections(sources, build_outputs(config, self.units, self.now, self._audit_write))

    def _start_parts(self) -> None:
        for parts in (self.sources, self.publisher.outputs, self.gauges):
            for part in parts.values():
                if self._group and part not in self._tasks:
                    self._tasks[part] = self._group.create_task(part.run())

    async def _stop_parts(self, staying: set[Part]) -> None:
        tasks = [self._tasks.pop(part) for part in self._tasks.keys() - staying]
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, asyncio.sleep(0), return_exceptions=True)

    def _announce(self) -> None:
        """Give each sensor that has no forecast one that says so."""
        for name, runner in self.plant.runners.items():
            if name not in self.forecasts:
                self.forecasts[name] = runner.bad_forecast(self.now(), Reason.WARMING_UP)
                self.publisher.publish(self.forecasts[name].record(self.units[name], 0))

    async def _let_in(self, names: Sequence[str]) -> None:
        """Load one sensor a cycle, so that the others' rows close on time."""
        await self._cycle(lambda: None)
        for name in names:
            await self._cycle(partial(self.plant.waiting.discard, name))

    def _take_inbox(self) -> Callable[[], None]:
        readings, self._inbox = self._inbox, []
        return lambda: self.plant.take(readings)

    async def _cycle(self, first: Callable[[], None]) -> None:
        def work() -> list[tuple[Forecast, Record]]:
            first()
            return self._serialised(self.plant.cycle())

        for forecast, record in await self.call(work):
            self.forecasts[forecast.sensor] = forecast
            # A sensor that is loaded anew repeats the forecast that stands.
            if record.body != self.publisher.body(record.sensor):
                self.publisher.publish(record)
        self._thread.submit(self._keep_up)

    def _serialised(self, forecasts: list[Forecast]) -> list[tuple[Forecast, Record]]:
        """Of one sensor's many forecasts from a large push, no subscriber could hold more than the newest."""
        left = Counter(forecast.sensor for forecast in forecasts)
        records = []
        for forecast in forecasts:
            name = forecast.sensor
            self._heartbeats[name] += Reason.FAILED.format() not in forecast.reasons
            left[name] -= 1
            if left[name] < QUEUE:
                records.append((forecast, forecast.record(self.units[name], self._heartbeats[name])))
        return records

    def _keep_up(self) -> None:
        try:
            self.plant.keep_up()
        except Exception:
            log.exception("checkpoints or retention failed; forecasts go on")

    async def _backfill(self, history: dict[str, Series]) -> None:
        await self.call(lambda: self.plant.backfill(history))

    def _audit_write(self, action: str, detail: Mapping[str, object]) -> None:
        self.audit("softgauge", action, str(detail.get("sensor", "")), detail)
