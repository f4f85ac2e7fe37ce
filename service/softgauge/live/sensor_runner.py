"""One sensor at its post: kept running, checkpointed, and reopened from the store when it fails."""

import logging
from collections import Counter
from collections.abc import Iterator

from softgauge.config import Config
from softgauge.engine import Sensor
from softgauge.engine.training.scheduler import Trainer
from softgauge.forecast import LIFETIME, Forecast
from softgauge.live.recorder import Recorder
from softgauge.reasons import Reason
from softgauge.store.checkpoints import load_sensor, save_sensor
from softgauge_connectors.times import iso
from softgauge_models.ensemble import LiveScores

log = logging.getLogger(__name__)

RETRY = 10
"""Periods before a failed sensor is reopened. A clock set back by more than this reopens it too."""
CHECKPOINT_EVERY = 120
"""Rows between checkpoints while no job ends."""
_LEVELS = {"failed": logging.ERROR, "rolled_back": logging.WARNING, "trained": logging.INFO}


class Stopping(Exception):
    """The service stopped in the middle of a cycle."""


class SensorRunner:
    """Only the engine's thread calls it. Others may read its public attributes."""

    def __init__(self, config: Config, name: str, recorder: Recorder, trainer: Trainer) -> None:
        self.name, self.settings = name, config.sensors[name]
        self.sensor: Sensor | None = None
        self.scores: LiveScores | None = None
        self.outcomes: Counter[str] = Counter()
        """Training jobs that have ended since the service started."""
        self.outdated = False
        """Whether the store has gained history that the sensor has not seen."""
        self.stopping = False
        """Set from any thread, to end a long cycle. The next start issues what it did not."""
        self._config, self._recorder, self._trainer = config, recorder, trainer
        self._wall = config.service.clock == "wall"
        self._row: int | None = None
        self._retry_at: int | None = None
        self._saved_at = 0
        self._published = recorder.store.forecasts.newest(name) or 0

    @property
    def untrained(self) -> bool:
        return self.sensor is None or self.sensor.scheduler.registry.network is None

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
            self.sensor, self._retry_at = None, row + RETRY * period
            if self.stopping:
                raise Stopping("the service is stopping; its next start takes the stored readings") from None
            log.exception("sensor %s failed, and will be reopened; the others carry on", self.name)
            return self._issue([self.bad_forecast(row, Reason.FAILED)])
        if stored and opening:
            # After a change of config, what was stored came from a model that no longer applies.
            kept = self.sensor.scheduler.registry.versions.kept if self.sensor else []
            return forecasts[-1:] if forecasts and stored.model_version not in kept else [stored]
        if stored or not forecasts:
            return [self.bad_forecast(row, Reason.CLOCK)]
        return self._issue([each for each in forecasts if each.issued_at > self._published] or forecasts[-1:])

    def bad_forecast(self, row: int, reason: Reason) -> Forecast:
        version = self.sensor.scheduler.registry.versions.serving if self.sensor else 0
        return Forecast(
            self.name, row, self.settings.period, self.settings.steps, "bad", (reason.format(),), version
        )

    def save_if_due(self) -> None:
        """A checkpoint without a running job is preferred, since a restart from it repeats exactly."""
        sensor = self.sensor
        if sensor is None or sensor.closed_at is None:
            return
        rows = abs(sensor.closed_at - self._saved_at) // self.settings.period
        if sensor.scheduler.jobs or rows >= CHECKPOINT_EVERY * (2 if sensor.scheduler.busy else 1):
            self._recorder.attempt(f"the checkpoint of {self.name}", self.save)

    def save(self) -> None:
        if self.sensor:
            save_sensor(self._config, self.sensor, self._recorder.store)
            self._saved_at = self.sensor.closed_at or 0

    def open(self, now: int | None) -> Sensor:
        self._recorder.flush()
        if self.sensor:
            self.sensor.scheduler.abandon()
        self.sensor = load_sensor(self._config, self.name, self._recorder.store, self._trainer, now)
        self.outdated, self._retry_at, self._saved_at = False, None, self.sensor.closed_at or 0
        return self.sensor

    def _issue(self, forecasts: list[Forecast]) -> list[Forecast]:
        self._recorder.forecasts.extend(forecasts)
        self._published = max(self._published, forecasts[-1].issued_at)
        return forecasts

    def _advance(self, now: int, row: int) -> list[Forecast]:
        sensor, period = self.sensor, self.settings.period
        if sensor is None or (sensor.closed_at or 0) > row + RETRY * period or self._can_take_history(sensor):
            sensor = self.open(now)
            if self._wall or self._recorder.store.metadata("pushed") != now:  # else a push was cut short
                for _ in sensor.advance(now - self.settings.fine_tune_every - period, learn=False):
                    pass
        ended = len(sensor.scheduler.jobs)
        forecasts = list(self._forecasts(sensor, now))
        self.scores = sensor.forecaster.ensemble.scores()
        for attempt in sensor.scheduler.jobs[ended:]:
            self.outcomes[attempt.outcome] += 1
            result = f"{attempt.outcome.replace('_', ' ')}, and version {attempt.version} serves"
            level = _LEVELS.get(attempt.outcome, logging.DEBUG)
            log.log(level, "sensor %s, %s: %s. %s", self.name, iso(attempt.time), result, attempt.why)
        return forecasts

    def _can_take_history(self, sensor: Sensor) -> bool:
        """Reopening would lose a network that is being built, and whatever is not stored yet."""
        scheduler = sensor.scheduler
        building = scheduler.busy and (self.untrained or scheduler.schedule.rebuild)
        return self.outdated and not (building or scheduler.jobs or self._recorder.fault)

    def _forecasts(self, sensor: Sensor, now: int) -> Iterator[Forecast]:
        """On the wall clock, a row that is caught up with too late is learned from but not issued."""
        oldest = now // self.settings.period - LIFETIME if self._wall else -1
        for issued in sensor.advance(now):
            if self.stopping:
                raise Stopping
            yield from map(
                issued.forecast, range(issued.block.stamps.searchsorted(oldest, "right"), len(issued))
            )
