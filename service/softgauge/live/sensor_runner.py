"""Runs one sensor live: advances it each period, checkpoints it, and loads it again after a failure."""

import logging
from collections import Counter
from collections.abc import Iterator

from softgauge.config import Config
from softgauge.engine.sensor import Sensor
from softgauge.engine.status import SensorStatus
from softgauge.engine.training.trainer import Trainer
from softgauge.forecast import LIFETIME, Forecast
from softgauge.live.recorder import Recorder
from softgauge.reasons import Reason
from softgauge.store.checkpoints import load_events, load_sensor, save_sensor
from softgauge_connectors.fault_log import FaultLog
from softgauge_connectors.reading import Reading
from softgauge_connectors.times import iso

log = logging.getLogger(__name__)

RETRY = 10
"""Periods before a failed sensor is loaded again. A clock set back by more than this reloads it too."""
CHECKPOINT_EVERY = 120
"""Rows between checkpoints while no job ends."""
_LEVELS = {"failed": logging.ERROR, "rolled_back": logging.WARNING, "trained": logging.INFO}


class Stopping(Exception):
    """The service stopped in the middle of a cycle."""


class SensorRunner:
    """Call it from the engine's thread only. Other threads may read its public attributes."""

    def __init__(self, config: Config, name: str, recorder: Recorder, trainer: Trainer) -> None:
        self.name, self.settings = name, config.sensors[name]
        self.status: SensorStatus | None = None
        """The sensor after its last cycle or command; None while it is not loaded."""
        self.outcomes: Counter[str] = Counter()
        """Training jobs that have ended since the service started."""
        self.outdated = False
        """Whether the store has history that the sensor has not seen."""
        self.stopping = False
        """Set from any thread, to end a long cycle. The next start issues what it did not."""
        self._config, self._recorder, self._trainer = config, recorder, trainer
        self._sensor: Sensor | None = None
        self._fault_log = FaultLog(f"sensor {name}")
        self._wall = config.service.clock == "wall"
        self._row: int | None = None
        self._retry_at: int | None = None
        self._saved_at = 0
        self._published = recorder.store.forecasts.newest(name) or 0

    @property
    def untrained(self) -> bool:
        return self.status is None or not self.status.serving

    def sensor(self, now: int | None) -> Sensor:
        return self._sensor or self.open(now)

    def add(self, reading: Reading) -> None:
        if self._sensor:
            self._sensor.add(reading)

    def cycle(self, now: int) -> list[Forecast]:
        """Give the forecasts of the rows that have closed by `now`. It raises only `Stopping`."""
        period = self.settings.period
        row = now // period * period
        if row == self._row:
            return []
        opening, self._row = self._row is None, row
        if self._retry_at is not None and 0 < self._retry_at - row <= RETRY * period:
            return self._issue([self.bad_forecast(row, Reason.FAILED)])
        try:
            forecasts = self._advance(now, row)
            stored = self._recorder.store.forecasts.at(self.name, row) if row <= self._published else None
        except Exception:
            self._sensor, self.status, self._retry_at = None, None, row + RETRY * period
            if self.stopping:
                raise Stopping("the service is stopping; its next start takes the stored readings") from None
            log.exception("sensor %s failed, and will be reopened; the others carry on", self.name)
            return self._issue([self.bad_forecast(row, Reason.FAILED)])
        if stored and opening:
            # After a change of config, what was stored came from a model that no longer applies.
            kept = self.status.kept if self.status else ()
            return forecasts[-1:] if forecasts and stored.model_version not in kept else [stored]
        if stored or not forecasts:
            return [self.bad_forecast(row, Reason.CLOCK)]
        return self._issue([each for each in forecasts if each.issued_at > self._published] or forecasts[-1:])

    def bad_forecast(self, row: int, reason: Reason) -> Forecast:
        settings, version = self.settings, self.status.serving if self.status else 0
        return Forecast(self.name, row, settings.period, settings.steps, "bad", (reason.format(),), version)

    def load_events(self, now: int | None) -> None:
        """Take up the stored events. Readings that a withdrawn outage masked count again at once."""
        if not self._sensor:
            return
        if load_events(self._sensor, self._recorder.store):
            self.outdated = True
            self._recorder.attempt(f"the checkpoint of {self.name}", self.save)
            if not self._recorder.fault:
                self.open(now)
        self.status = self._sensor.status()

    def save_if_due(self) -> None:
        """A checkpoint without a running job is preferred, since a restart from it repeats exactly."""
        status = self.status
        if status is None or status.closed_at is None:
            return
        rows = abs(status.closed_at - self._saved_at) // self.settings.period
        if status.jobs or rows >= CHECKPOINT_EVERY * (2 if status.busy else 1):
            self._recorder.attempt(f"the checkpoint of {self.name}", self.save)

    def save(self) -> None:
        if self._sensor:
            save_sensor(self._config, self._sensor, self._recorder.store)
            self.status, self._saved_at = self._sensor.status(), self._sensor.closed_at or 0

    def open(self, now: int | None, *, to_rebuild: bool = False) -> Sensor:
        self._recorder.flush()
        store = self._recorder.store
        sensor = load_sensor(self._config, self.name, store, self._trainer, now, to_rebuild=to_rebuild)
        self.close()
        self._sensor, self.status = sensor, sensor.status()
        self.outdated, self._retry_at, self._saved_at = False, None, sensor.closed_at or 0
        return sensor

    def close(self) -> None:
        """Drop the sensor. It is loaded from its checkpoint when it is next needed."""
        if self._sensor:
            self._sensor.abandon_job()
        self._sensor = self.status = None

    def _issue(self, forecasts: list[Forecast]) -> list[Forecast]:
        self._recorder.forecasts.extend(forecasts)
        self._published = max(self._published, forecasts[-1].issued_at)
        return forecasts

    def _advance(self, now: int, row: int) -> list[Forecast]:
        sensor, period = self._sensor, self.settings.period
        if sensor is None or (sensor.closed_at or 0) > row + RETRY * period or self._can_take_history():
            sensor = self.open(now)
            if self._wall or self._recorder.store.metadata("pushed") != now:  # else a push was cut short
                for _ in sensor.advance(now - self.settings.fine_tune_every - period, learn=False):
                    pass
        logged = len(self.status.jobs) if self.status else 0
        forecasts = list(self._forecasts(sensor, now))
        self.status = status = sensor.status()
        for job in status.jobs[logged:]:
            self.outcomes[job.outcome] += 1
            result = f"{job.outcome.replace('_', ' ')}, and version {job.version} serves"
            level = _LEVELS.get(job.outcome, logging.DEBUG)
            log.log(level, "sensor %s, %s: %s. %s", self.name, iso(job.time), result, job.why)
        for member in status.member_faults.keys() | self._fault_log.current.keys():
            if fault := status.member_faults.get(member):
                self._fault_log.failed(member, f"this member sits out: its {fault}", kind=fault.split()[0])
            else:
                self._fault_log.cleared(member)
        return forecasts

    def _can_take_history(self) -> bool:
        """Loading again would lose a network that is being built, and whatever is not stored yet."""
        status = self.status
        if not (self.outdated and status):
            return False
        building = status.busy and (self.untrained or status.rebuild_wanted)
        return not (building or status.jobs or self._recorder.fault)

    def _forecasts(self, sensor: Sensor, now: int) -> Iterator[Forecast]:
        """On the wall clock, a row that is caught up with too late is learned from but not issued."""
        oldest = now // self.settings.period - LIFETIME if self._wall else -1
        for batch in sensor.advance(now):
            if self.stopping:
                raise Stopping
            yield from map(
                batch.forecast, range(batch.block.stamps.searchsorted(oldest, "right"), len(batch))
            )
