"""Every sensor of a plant and their store, as the engine's thread sees them."""

import time
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from typing import Any

from softgauge.config import Config
from softgauge.engine.lab.results import LabResult, unseen
from softgauge.engine.sensor import Sensor
from softgauge.engine.training.trainer import Trainer
from softgauge.forecast import Forecast
from softgauge.live.clock import Clock, DataClock, WallClock
from softgauge.live.lab_tags import LabTags
from softgauge.live.recorder import Recorder, StorageFault
from softgauge.live.sensor_runner import SensorRunner
from softgauge.store import Store
from softgauge.store.audit import Entry
from softgauge.store.leaps import pull_back_lab_results, pull_back_outages, rewind
from softgauge.store.retention import prune
from softgauge.store.takeover import Takeover
from softgauge_connectors.errors import InputError
from softgauge_connectors.reading import Reading, Series
from softgauge_connectors.times import HOUR, LATEST, MINUTE, iso


class Plant:
    """One thread at a time calls it. Others may call `now` and read the attributes."""

    def __init__(self, config: Config, store: Store, trainer: Trainer) -> None:
        self.config, self.store, self._trainer = config, store, trainer
        self.recorder = Recorder(store)
        self.recorder.attempt("the database", store.readings.fold)
        Takeover(config, store).apply("softgauge")
        self.clock: Clock = (
            WallClock() if config.service.clock == "wall" else DataClock(store.readings.latest())
        )
        self.newest = store.readings.newest(config.tags)
        """The time of each tag's newest reading."""
        self.runners: dict[str, SensorRunner] = {}
        self.waiting: set[str] = set()
        """Sensors that cycles pass over until they are let in, so that a cycle has only one to load."""
        self.cycle_seconds = 0.0
        """How long the last cycle took, over all sensors."""
        self._kept_up_at, self._cycled_at = max(self.newest.values(), default=0), LATEST
        self._set_runners(kept=())

    def now(self) -> int:
        return self.clock.now()

    def sensor(self, name: str) -> Sensor:
        return self.runners[name].sensor(self.now() or None)

    def load_events(self) -> None:
        """Tell every sensor of the stored maintenance events."""
        for runner in self.runners.values():
            runner.load_events(self.now() or None)

    def check_span(self, start: int, end: int) -> None:
        if end < start:
            raise InputError(f"the end, {iso(end)}, is before the start, {iso(start)}")
        if end > self.now() + self.clock.skew:
            raise InputError(f"{iso(end)} is in the future: the service's time is {iso(self.now())}")

    def add_lab_results(self, target: str, events: Sequence[LabResult], entry: Entry) -> None:
        """Store results, corrections or withdrawals, and only then tell the target's sensors."""
        with self.recorder.writing() as store:
            store.add_lab_results(target, events)
            store.audit.add(entry)
        for runner in self.runners.values():
            if runner.settings.target == target:
                runner.add_lab_results(events)

    def import_lab_results(self, target: str, results: Sequence[LabResult], source: str) -> None:
        """Add what is news in a file or a tag."""
        if results and (news := unseen(results, self.store.lab_results(target))):
            detail = {"from": source, "results": len(news)}
            self.add_lab_results(target, news, self.audit("softgauge", "lab import", target, detail))

    def audit(self, who: str, action: str, subject: str, detail: Mapping[str, object]) -> Entry:
        return Entry(self.now(), who, action, subject, dict(detail))

    def note_config(self, who: str = "softgauge") -> None:
        """Put the config in the audit trail, if it differs from the last one there."""
        spelled = self.config.model_dump(mode="json", exclude_unset=True)
        if self.store.audit.last_config() != spelled:
            self.recorder.entries.append(self.audit(who, "config", "", spelled))

    def reconfigure(self, config: Config, who: str) -> list[str]:
        """Take up another config, or raise and change nothing. Give the sensors that must be loaded anew."""
        takeover = Takeover(config, self.store)
        takeover.require_settled()
        renamed = {(rename.kind, rename.new) for rename in takeover.renames}
        kept = {
            name
            for name, runner in self.runners.items()
            if runner.same_under(config)
            and renamed.isdisjoint({("sensors", name), *(("tags", tag) for tag in runner.tags)})
        }
        self._save_all_but(kept)
        with self.recorder.guarding():
            takeover.apply(who)
        tags = {tag for tag in config.tags if tag not in self.config.tags or ("tags", tag) in renamed}
        self.newest |= self.store.readings.newest(tags)
        self.config = config
        self.note_config(who)
        return self._set_runners(kept)

    def rewind(self, to: int | None, who: str) -> dict[str, Any]:
        """Take back the readings after a time. Every sensor is then loaded anew."""
        self._save_all_but(())
        with self.recorder.guarding():
            detail = rewind(self.config, self.store, to, who, self.now())
        self.clock.move(self.store.readings.latest())
        self.newest.clear()
        self.newest |= self.store.readings.newest(self.config.tags)
        self._set_runners(kept=())
        return detail

    def take(self, readings: Sequence[Reading]) -> None:
        """Take readings from a source. They are stored with the next cycle, or when the disk returns."""
        self.recorder.readings.extend(readings)
        self._route(readings)

    def push(self, readings: Sequence[Reading], *, leap: bool = False) -> None:
        """Store readings and then take them, or raise and take none. `leap` confirms a leap of the clock."""
        newest, now = max((reading.time for reading in readings), default=0), self.now()
        with self.recorder.writing() as store:
            self.clock.admit(self.config, store, readings, newest, leap)
            store.readings.add(readings)
        self._route(readings)
        self.clock.move(max(now, newest))
        if self.clock.wall:  # history that is pushed late can still train a first network
            for tag in {reading.tag for reading in readings if reading.time < now - self.clock.skew}:
                for runner in self._users[tag]:
                    runner.outdated |= runner.untrained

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
        if not 0 <= now - self._cycled_at <= MINUTE:
            self.recorder.attempt("the database", lambda: self._pull_back(now))
        self._cycled_at = now
        with suppress(StorageFault):
            self._lab_tags.take(self.recorder, self.import_lab_results)
        forecasts: list[Forecast] = []
        for name, runner in self.runners.items():
            if name in self.waiting:
                continue
            if now:
                forecasts += runner.cycle(now - self.clock.grace(runner.settings.period))
            else:  # the data clock has not started, and its first push is forecast from in full
                runner.sensor(None)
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
            self.recorder.attempt("the database", lambda: prune(self.store, self.config.service, newest))
            self._kept_up_at = newest

    def _pull_back(self, now: int) -> None:
        """What was entered while the clock was ahead must hold now."""
        if self.clock.wall:
            pull_back_lab_results(self.store, now + self.clock.skew)
        if pull_back_outages(self.store, now):
            self.load_events()

    def _save_all_but(self, kept: Collection[str]) -> None:
        self.recorder.flush(strict=True)
        for name, runner in self.runners.items():
            if name not in kept:
                with self.recorder.writing(f"the checkpoint of {name}"):
                    runner.save()

    def _set_runners(self, kept: Collection[str]) -> list[str]:
        """Give every sensor a runner, and name those that are new."""
        for name in self.runners.keys() - kept:
            self.runners[name].close()
        self.runners = {
            name: self.runners[name]
            if name in kept
            else SensorRunner(self.config, name, self.recorder, self._trainer)
            for name in self.config.sensors
        }
        self._lab_tags = LabTags(self.config)
        self._users: dict[str, list[SensorRunner]] = defaultdict(list)
        for runner in self.runners.values():
            runner.config = self.config
            for tag in runner.tags:
                self._users[tag].append(runner)
        return [name for name in self.runners if name not in kept]

    def _route(self, readings: Sequence[Reading]) -> None:
        for reading in readings:
            self.newest[reading.tag] = max(self.newest.get(reading.tag, 0), reading.time)
            self._lab_tags.note(reading)
            for runner in self._users[reading.tag]:
                runner.add(reading)
