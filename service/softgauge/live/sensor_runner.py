"""Runs one sensor live: advances it each period, checkpoints it, and loads it again after a failure."""

import logging
from collections import Counter
from collections.abc import Iterator, Sequence

from softgauge.config import Config
from softgauge.engine.buffer import MEMORY
from softgauge.engine.lab.results import LabResult
from softgauge.engine.sensor import Sensor
from softgauge.engine.status import SensorStatus
from softgauge.engine.training.registry import JobRecord
from softgauge.engine.training.trainer import Trainer
from softgauge.forecast import LIFETIME, Forecast
from softgauge.live.recorder import Recorder
from softgauge.reasons import Reason
from softgauge.store.checkpoints import load_events, load_sensor, save_sensor
from softgauge.store.succession import succession_of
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
    """Call it from the engine's thread only. Other threads may read its public attributes.

    A model that was trained for other settings may go on serving as it was, and learns no more. Unless it is
    pinned, its *successor* runs beside it on the same readings, and takes over once it has been trained.
    """

    def __init__(self, config: Config, name: str, recorder: Recorder, trainer: Trainer) -> None:
        self.name, self.config = name, config
        self._former = former = succession_of(config, name, recorder.store).former
        self.settings = (former or config).sensors[name]
        """Those of the model that serves."""
        self.tags = {*config.columns(name), *(former or config).columns(name)}
        self.status: SensorStatus | None = None
        """The sensor after its last cycle or command; None while it is not loaded."""
        self.outcomes: Counter[str] = Counter()
        """Training jobs that have ended since the service started."""
        self.outdated = False
        """Whether the store has history that the sensor has not seen."""
        self.stopping = False
        """Set from any thread, to end a long cycle. The next start issues what it did not."""
        self._recorder, self._trainer = recorder, trainer
        self._sensor: Sensor | None = None
        self._successor: Sensor | None = None
        self._fault_log = FaultLog(f"sensor {name}")
        self._wall = config.service.clock == "wall"
        self._row: int | None = None
        self._retry_at: int | None = None
        self._saved_at = 0
        self._published = recorder.store.forecasts.newest(name) or 0

    @property
    def untrained(self) -> bool:
        return self.status is None or not self.status.serving

    @property
    def superseded(self) -> bool:
        """Whether the model that serves was trained for other settings than the config's."""
        return self._former is not None

    def same_under(self, config: Config) -> bool:
        return config.sensors.get(self.name) == self.config.sensors[self.name] and all(
            config.tags.get(tag) == self.config.tags[tag] for tag in self.tags
        )

    def sensor(self, now: int | None) -> Sensor:
        return self._sensor or self.open(now)

    def add(self, reading: Reading) -> None:
        for sensor in (self._sensor, self._successor):
            if sensor and reading.tag in sensor.columns:
                sensor.add(reading)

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
            kept = self.status.kept if self.status else ()
            # A model that was trained on a doubted meter would take its readings for right.
            if self._successor and self.status and not self.status.doubted:
                self._raise_successor(self._successor, now)
        except Exception:
            self._sensor = self._successor = self.status = None
            self._retry_at = row + RETRY * period
            if self.stopping:
                raise Stopping("the service is stopping; its next start takes the stored readings") from None
            log.exception("sensor %s failed, and will be reopened; the others carry on", self.name)
            return self._issue([self.bad_forecast(row, Reason.FAILED)])
        if stored and opening:
            # After a change of config, what was stored came from a model that no longer applies.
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
        if self._successor:
            load_events(self._successor, self._recorder.store)
        if load_events(self._sensor, self._recorder.store):
            self.outdated = True
            self._recorder.attempt(f"the checkpoint of {self.name}", self.save)
            if not self._recorder.fault:
                self.open(now)
        self.status = self._sensor.status()

    def add_lab_results(self, events: Sequence[LabResult]) -> None:
        """Take events that have been stored. A sample from before the buffer needs the stored readings."""
        for sensor in filter(None, (self._sensor, self._successor)):
            sensor.add_lab_results(events)
        if self._sensor:
            self.status = self._sensor.status()
            oldest = (self.status.closed_at or 0) - MEMORY * self.settings.period
            self.outdated |= any(event.sampled_at < oldest for event in events)

    def save_if_due(self) -> None:
        """A checkpoint without a running job is preferred, since a restart from it repeats exactly."""
        status = self.status
        if status is None or status.closed_at is None:
            return
        rows = abs(status.closed_at - self._saved_at) // self.settings.period
        if status.jobs or status.doubts or rows >= CHECKPOINT_EVERY * (2 if status.busy else 1):
            self._recorder.attempt(f"the checkpoint of {self.name}", self.save)

    def save(self) -> None:
        if self._sensor:
            save_sensor(self._former or self.config, self._sensor, self._recorder.store)
            self.status, self._saved_at = self._sensor.status(), self._sensor.closed_at or 0

    def open(self, now: int | None, *, to_rebuild: bool = False) -> Sensor:
        self._recorder.flush()
        store, name = self._recorder.store, self.name
        succession = succession_of(self.config, name, store)
        former = succession.former
        if to_rebuild and succession.fate != "pinned":  # which refuses by itself
            former = None
        sensor = load_sensor(former or self.config, name, store, self._trainer, now, to_rebuild=to_rebuild)
        self.close()
        self._sensor, self._former = sensor, former
        self.settings, self.status = sensor.settings, sensor.status()
        if former and succession.fate == "bridges":
            self._successor = load_sensor(self.config, name, store, self._trainer, now)
        self.outdated, self._retry_at, self._saved_at = False, None, sensor.closed_at or 0
        return sensor

    def close(self) -> None:
        """Drop the sensor. It is loaded from its checkpoint when it is next needed."""
        for sensor in filter(None, (self._sensor, self._successor)):
            sensor.abandon_job()
        self._sensor = self._successor = self.status = None

    def _issue(self, forecasts: list[Forecast]) -> list[Forecast]:
        self._recorder.forecasts.extend(forecasts)
        self._published = max(self._published, forecasts[-1].issued_at)
        return forecasts

    def _advance(self, now: int, row: int) -> list[Forecast]:
        sensor, period = self._sensor, self.settings.period
        if sensor is None or (sensor.closed_at or 0) > row + RETRY * period or self._must_reload():
            sensor = self.open(now)
            # A push that a stop cut short is forecast from in full.
            cut_short = not self._wall and self._recorder.store.metadata("pushed") == now
            seen = min(now, self._published) if cut_short else now
            for _ in sensor.advance(seen - self.settings.fine_tune_every - period, learn=False):
                pass
        logged, told = (len(self.status.jobs), len(self.status.doubts)) if self.status else (0, 0)
        forecasts = list(self._forecasts(sensor, now))
        self.status = status = sensor.status()
        self._log(status.jobs[logged:])
        for record in status.doubts[told:]:
            level = logging.WARNING if record.doubted else logging.INFO
            log.log(level, "sensor %s, %s: %s", self.name, iso(record.time), record.why)
        for member in status.member_faults.keys() | self._fault_log.current.keys():
            if fault := status.member_faults.get(member):
                self._fault_log.failed(member, f"this member sits out: its {fault}", kind=fault.split()[0])
            else:
                self._fault_log.cleared(member)
        return forecasts

    def _raise_successor(self, successor: Sensor, now: int) -> None:
        logged = len(successor.status().jobs)
        for _ in successor.advance(now):
            pass
        status = successor.status()
        self._log(status.jobs[logged:])
        if status.serving:
            self._sensor, self.settings, self.status = successor, successor.settings, status
            self._successor = self._former = None
            self._row = now // self.settings.period * self.settings.period

    def _log(self, jobs: Sequence[JobRecord]) -> None:
        for job in jobs:
            self.outcomes[job.outcome] += 1
            result = f"{job.outcome.replace('_', ' ')}, and version {job.version} serves"
            level = _LEVELS.get(job.outcome, logging.DEBUG)
            log.log(level, "sensor %s, %s: %s. %s", self.name, iso(job.time), result, job.why)

    def _must_reload(self) -> bool:
        """Say whether a superseded model's pin has changed, or there is history to take up.

        History waits while loading would lose a network that is being built, or what is not stored yet.
        """
        status = self.status
        if status and self._former and status.pinned == bool(self._successor):
            return True
        if not (self.outdated and status):
            return False
        building = status.busy and (self.untrained or status.rebuild_wanted)
        building |= bool(self._successor and self._successor.status().busy)
        return not (building or status.jobs or self._recorder.fault)

    def _forecasts(self, sensor: Sensor, now: int) -> Iterator[Forecast]:
        """On the wall clock, a row that is caught up with too late is learned from but not issued."""
        oldest = now // self.settings.period - LIFETIME if self._wall else -1
        for batch in sensor.advance(now, learn=not self._former):
            if self.stopping:
                raise Stopping
            yield from map(
                batch.forecast, range(batch.block.stamps.searchsorted(oldest, "right"), len(batch))
            )
