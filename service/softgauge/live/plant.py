"""Every sensor of a plant and their store, as the engine's thread sees them."""

import time
from collections import defaultdict
from collections.abc import Mapping, Sequence

from softgauge.config import Config
from softgauge.engine.sensor import Sensor
from softgauge.engine.training.trainer import Trainer
from softgauge.forecast import Forecast
from softgauge.live.recorder import Recorder
from softgauge.live.sensor_runner import SensorRunner
from softgauge.store import Store
from softgauge.store.audit import Entry
from softgauge.store.unit_changes import note_scales
from softgauge_connectors.errors import InputError
from softgauge_connectors.reading import Reading, Series
from softgauge_connectors.times import DAY, HOUR, iso, wall_clock

SKEW = 60_000
"""How far ahead of the wall clock a pushed reading may be."""
LEAP = 366 * DAY
"""How far one push may move the data clock. A mistyped year would make all later readings late."""


def grace(period: int) -> int:
    """How long after its time a row closes on the wall clock, so that its last readings can arrive."""
    return min(period // 10, 2000)


class Plant:
    """One thread at a time calls it. Others may call `now` and read the attributes."""

    def __init__(self, config: Config, store: Store, trainer: Trainer) -> None:
        self.config, self.store = config, store
        self.recorder = Recorder(store)
        self.recorder.attempt("the database", store.readings.fold)
        self.recorder.attempt("the database", lambda: note_scales(config, store))
        self.newest = store.readings.newest(config.tags)
        """The time of each tag's newest reading."""
        self.runners = {name: SensorRunner(config, name, self.recorder, trainer) for name in config.sensors}
        self.cycle_seconds = 0.0
        """How long the last cycle took, over all sensors."""
        self._wall = config.service.clock == "wall"
        self._data_time = max(self.newest.values(), default=0)
        self._kept_up_at = self._data_time
        self._users: dict[str, list[SensorRunner]] = defaultdict(list)
        for name, runner in self.runners.items():
            for tag in config.columns(name):
                self._users[tag].append(runner)

    def now(self) -> int:
        return wall_clock() if self._wall else self._data_time

    def sensor(self, name: str) -> Sensor:
        return self.runners[name].sensor(self.now() or None)

    def load_events(self) -> None:
        """Tell every sensor of the stored maintenance events and lab results."""
        for runner in self.runners.values():
            runner.load_events(self.now() or None)

    def audit(self, who: str, action: str, subject: str, detail: Mapping[str, object]) -> Entry:
        return Entry(self.now(), who, action, subject, dict(detail))

    def note_config(self) -> None:
        """Put the config in the audit trail, if it differs from the last one there."""
        spelled = self.config.model_dump(mode="json", exclude_unset=True)
        last = self.store.audit.entries(action="config", subject="", limit=1)
        if not last or last[0].detail != spelled:
            self.recorder.entries.append(self.audit("softgauge", "config", "", spelled))

    def take(self, readings: Sequence[Reading]) -> None:
        """Take readings from a source. They are stored with the next cycle, or when the disk returns."""
        self.recorder.readings.extend(readings)
        self._route(readings)

    def push(self, readings: Sequence[Reading]) -> None:
        """Store readings and then take them, or raise and take none."""
        newest, now = max((reading.time for reading in readings), default=0), self.now()
        if self._wall and newest > now + SKEW:
            raise InputError(
                f"{iso(newest)} is in the future: it is {iso(now)} here; check the time and its zone"
            )
        if now and newest > now + LEAP:
            raise InputError(
                f"{iso(newest)} is over a year after the newest reading, {iso(now)}; check the time"
            )
        with self.recorder.writing() as store:
            store.readings.add(readings)
            if not self._wall:
                store.set_metadata("pushed", max(newest, now))
        self._route(readings)
        self._data_time = max(self._data_time, newest)
        for tag in {reading.tag for reading in readings if self._wall and reading.time < now - SKEW}:
            for runner in self._users[tag]:
                runner.outdated |= (
                    runner.untrained
                )  # history that is pushed late can still train a first network

    def backfill(self, history: Mapping[str, Series]) -> None:
        """Store history from a source. Closed rows stand as issued, but later ones are forecast from it."""
        with self.recorder.writing() as store:
            gained = [tag for tag, series in history.items() if store.readings.merge(tag, series)]
        for tag in gained:
            self.newest[tag] = max(self.newest.get(tag, 0), int(history[tag].time[-1]))
            for runner in self._users[tag]:
                runner.outdated = True

    def cycle(self) -> list[Forecast]:
        """Close every row that is due, and store its forecast."""
        started, now = time.perf_counter(), self.now()
        forecasts: list[Forecast] = []
        for runner in self.runners.values():
            if now:
                forecasts += runner.cycle(now - grace(runner.settings.period) if self._wall else now)
            else:
                runner.sensor(
                    None
                )  # the data clock has not started, and its first push is forecast from in full
        self.recorder.flush()
        if forecasts:
            self.cycle_seconds = time.perf_counter() - started
        return forecasts

    def keep_up(self) -> None:
        """Do what can wait until the forecasts are out: checkpoints, and retention."""
        for runner in self.runners.values():
            runner.save_if_due()
        newest = min(max(self.newest.values(), default=0), self.now())
        if abs(newest - self._kept_up_at) >= min(HOUR, self.config.service.retention // 10):
            self.recorder.attempt("the database", lambda: self._prune(newest, self._kept_up_at))
            self._kept_up_at = newest

    def _route(self, readings: Sequence[Reading]) -> None:
        for reading in readings:
            self.newest[reading.tag] = max(self.newest.get(reading.tag, 0), reading.time)
            for runner in self._users[reading.tag]:
                runner.add(reading)

    def _prune(self, newest: int, last_round: int) -> None:
        """Retention's time moves by a day a round at most, so a clock that leaps wipes nothing recent."""
        store, service = self.store, self.config.service
        believed = min(newest, (store.metadata("retention") or last_round or newest) + DAY)
        store.readings.prune(believed - service.retention)
        store.forecasts.prune(believed - service.retention, newest - service.path_retention)
        store.audit.prune(believed - service.audit_retention)
        store.set_metadata("retention", believed)
