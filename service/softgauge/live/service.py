"""The service: sources feed the plant on the engine's thread, and its forecasts go to the board."""

import asyncio
import logging
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import TypeVar

from softgauge.config import Config
from softgauge.engine.training.trainer import Trainer
from softgauge.forecast import Forecast
from softgauge.live.connections import build_outputs, build_sources
from softgauge.live.gauge import Gauge
from softgauge.live.plant import Plant, grace
from softgauge.live.publisher import QUEUE, Publisher
from softgauge.live.sensor_runner import Stopping
from softgauge.reasons import Reason
from softgauge.store import Store
from softgauge_connectors.reading import Reading, Series
from softgauge_connectors.record import Record

log = logging.getLogger(__name__)

T = TypeVar("T")


class Service:
    """Its methods are for the event loop. Whatever touches `plant` goes through `call`."""

    def __init__(self, config: Config, store: Store, trainer: Trainer) -> None:
        self.config = config
        self.plant = Plant(config, store, trainer)
        self.now = self.plant.now
        self.units = config.units
        self.publisher = Publisher(self.now, wall=config.service.clock == "wall")
        self.publisher.outputs = build_outputs(config, self.now, self._audit_write)
        self.sources = build_sources(config, self.deliver, self.plant.newest.get, self._backfill)
        self.forecasts: dict[str, Forecast] = {}
        """Each sensor's newest forecast as issued. Ask the board whether it still stands."""
        self.gauges = {name: Gauge(name, self) for name in config.gauges}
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

    async def push(self, readings: Sequence[Reading]) -> None:
        """Return once the readings are stored and, on the data clock, the forecasts from them are out."""
        if self.config.service.clock == "wall":
            await self.call(lambda: self.plant.push(readings))
        else:
            await asyncio.shield(self._cycle(lambda: self.plant.push(readings)))

    def audit(self, who: str, action: str, subject: str, detail: Mapping[str, object]) -> None:
        """Add to the audit trail with the next cycle."""
        entry = self.plant.audit(who, action, subject, detail)
        self._thread.submit(lambda: self.plant.recorder.entries.append(entry))

    async def start(self) -> None:
        """Open the sensors, and issue what can be issued from the stored state."""
        for name, runner in self.plant.runners.items():
            self.forecasts[name] = runner.bad_forecast(self.now(), Reason.WARMING_UP)
            self.publisher.publish(self.forecasts[name].record(self.units[name], 0))
        await self._cycle(self.plant.note_config)
        for gauge in self.gauges.values():
            await gauge.start()

    async def run(self) -> None:
        """Run until cancelled."""
        async with asyncio.TaskGroup() as group:
            group.create_task(self._keep_time())
            group.create_task(self._watch_expiry())
            for parts in (self.sources, self.publisher.outputs, self.gauges):
                for part in parts.values():
                    group.create_task(part.run())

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
        periods = {sensor.period for sensor in self.config.sensors.values()}
        wall = self.config.service.clock == "wall"
        while True:
            now = self.now()
            waits = [period - (now - grace(period)) % period for period in periods if wall]
            await asyncio.sleep(min([1000, *waits]) / 1000 + 0.001)
            with suppress(Stopping):
                await self._cycle(self._take_inbox())

    async def _watch_expiry(self) -> None:
        """Outputs must lose a forecast that expires, even while the engine's thread is stuck."""
        pause = min([1000, *(sensor.period / 4 for sensor in self.config.sensors.values())]) / 1000
        while True:
            await asyncio.sleep(pause)
            self.publisher.everything()

    def _take_inbox(self) -> Callable[[], None]:
        readings, self._inbox = self._inbox, []
        return lambda: self.plant.take(readings)

    async def _cycle(self, first: Callable[[], None]) -> None:
        def work() -> list[tuple[Forecast, Record]]:
            first()
            return self._serialised(self.plant.cycle())

        for forecast, record in await self.call(work):
            self.forecasts[forecast.sensor] = forecast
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
