"""When training jobs start, and when their results take effect: always between two rows."""

import copy
import zlib
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from dataclasses import dataclass, replace
from typing import Any

from softgauge.engine.buffer import BufferedRows
from softgauge.engine.forecaster import Forecaster
from softgauge.engine.training.jobs import (
    TrainingResult,
    TuningResult,
    build,
    build_if_identified,
    rows_needed,
    tune,
)
from softgauge.engine.training.registry import JobRecord, ModelAction, ModelRegistry, Outcome, Versions
from softgauge.engine.training.trainer import Trainer
from softgauge_models.networks.settings import design

DELAY = 5
"""Rows from the start of a fine-tune to its effect."""
LOOK = 10
"""Rows between looks at whether there is enough history for a first network."""
IDENTIFY_EVERY = 24
"""Slots between attempts to identify a loop whose response is unknown."""
SUCCEED_EVERY = 24
"""Slots between attempts to replace a network whose design an upgrade has outdated."""

TrainingRows = Callable[[], BufferedRows]
CommitChange = Callable[[int, int], None]
"""Stores a change by hand, given the version that served and the one concerned. Raising undoes it."""


@dataclass(frozen=True)
class Schedule:
    """A *slot* is one `fine_tune_every`, staggered by the sensor's name."""

    slot: int | None = None
    """The last slot that has had its turn."""
    truth: int = 0
    """The stamp of the newest truth that a job has seen."""
    rebuild: bool = False
    """Whether someone has asked for a network from nothing."""


class TrainingScheduler:
    def __init__(self, name: str, forecaster: Forecaster, trainer: Trainer, registry: ModelRegistry) -> None:
        self.forecaster, self.registry = forecaster, registry
        self.schedule = Schedule()
        self.jobs: list[JobRecord] = []
        """Ended jobs, until someone takes them."""
        self._settings, self._trainer = forecaster.settings, trainer
        self._every = self._settings.rows(self._settings.fine_tune_every)
        self._stagger = zlib.crc32(name.encode()) % self._every
        self._job: Future[Any] | None = None
        self._due = 0
        self._next_look = 0
        self._succession: int | None = None
        """The slot of the last attempt at a successor."""

    @property
    def busy(self) -> bool:
        return self._job is not None

    def tick(self, stamp: int, training_rows: TrainingRows, *, idle: bool = False) -> int:
        """Act before the row `stamp`, and give the stamp of the next row before which to act.

        No fine-tune starts in a long stop or gap, since not all of those rows are visited.
        """
        if self._job and stamp >= self._due and (self._trainer.wait or self._job.done()):
            self._finish(stamp, training_rows)
        if not self._job and not self.registry.versions.pinned:
            if self.registry.network is None or self.schedule.rebuild:
                self._start_build(stamp, training_rows)
            elif not idle:
                self._start_fine_tune(stamp, training_rows)
        if self._job and self._trainer.wait and stamp >= self._due:
            self._finish(stamp, training_rows)
        if self._job:
            return max(self._due, stamp + 1)
        next_slot = (self._slot(stamp) + 1) * self._every - self._stagger
        return min(next_slot, self._next_look) if self._next_look > stamp else next_slot

    def abandon(self) -> None:
        """Drop the running job, whose result no longer applies."""
        if self._job:
            self._job.cancel()
        self._job, self._next_look = None, 0

    def rebuild(self, stamp: int, rows: BufferedRows, progress: Callable[[float], None] | None) -> None:
        """Build a network from nothing, in this process, and serve it from the row `stamp`."""
        result = build(self.forecaster.detached(), rows, self._trainer.device, progress)
        self.abandon()
        self._adopt(result, stamp, rows)

    def change(self, action: ModelAction, version: int | None, stamp: int, commit: CommitChange) -> None:
        registry, schedule = self.registry, self.schedule
        self.registry = copy.copy(registry)
        try:
            number = self.registry.change(action, version, stamp)
            rebuild = action == "rebuild" or (schedule.rebuild and not self.registry.versions.pinned)
            self.schedule = replace(schedule, rebuild=rebuild)
            commit(registry.versions.serving, number)
        except BaseException:
            self.registry, self.schedule = registry, schedule
            raise
        if action not in ("unpin", "resume"):
            self.abandon()

    def metadata(self) -> dict[str, Any]:
        """Give what is checkpointed. A running job is lost with the process, so it has not had its turn."""
        schedule = replace(self.schedule, slot=None, truth=0) if self._job else self.schedule
        return {
            "versions": self.registry.versions.metadata(),
            "schedule": {"slot": schedule.slot, "truth": schedule.truth, "rebuild": schedule.rebuild},
        }

    def restore(self, metadata: Mapping[str, Any], stamp: int, *, clock_set_back: bool) -> None:
        versions, saved = Versions.from_metadata(metadata["versions"]), metadata["schedule"]
        self.schedule = Schedule(saved["slot"], 0 if clock_set_back else saved["truth"], saved["rebuild"])
        self.registry.restore(replace(versions, since=stamp) if clock_set_back else versions)
        if self.registry.versions.serving != versions.serving:
            self._record(stamp, "rolled_back", f"The file of version {versions.serving} is damaged.")

    def _slot(self, stamp: int) -> int:
        return (stamp + self._stagger) // self._every

    def _adopt(self, result: TrainingResult, stamp: int, rows: BufferedRows) -> None:
        """Serve a network built from nothing, once its forecaster has caught up with `rows`."""
        start = int(rows.stamps.searchsorted(result.until, side="right"))
        result.forecaster.replay(rows, start, result.network)
        if result.forecaster.loop and self.forecaster.loop:
            result.forecaster.loop.take_over(self.forecaster.loop)
            self.registry.forget_older()  # they learned around another response
        self.forecaster = result.forecaster
        self.registry.promote(result.network, stamp, fresh=True)
        self.schedule = Schedule(self._slot(stamp), result.until)
        self._record(stamp, "trained", result.why)

    def _start_build(self, stamp: int, training_rows: TrainingRows) -> None:
        if stamp < self._next_look:
            return
        self._next_look = (stamp // LOOK + 1) * LOOK
        if (rows := training_rows()).learnable.sum() >= rows_needed(self._settings):
            job = self._trainer.executor.submit(build, self.forecaster.detached(), rows, self._trainer.device)
            self._job, self._due = job, stamp

    def _start_fine_tune(self, stamp: int, training_rows: TrainingRows) -> None:
        versions, network, slot = self.registry.versions, self.registry.network, self._slot(stamp)
        if slot == self.schedule.slot:
            return
        self.schedule = replace(self.schedule, slot=slot)
        if network is None or versions.paused:
            return
        rows = training_rows()
        truths = rows.stamps[rows.learnable]
        if not len(truths) or truths[-1] <= self.schedule.truth:
            return
        self.schedule = replace(self.schedule, truth=int(truths[-1]))
        self._due = stamp + min(DELAY, self._every - 1)
        submit, device, loop = self._trainer.executor.submit, self._trainer.device, self.forecaster.loop
        if loop and loop.response is None and slot % IDENTIFY_EVERY == 0:
            self._job = submit(build_if_identified, self.forecaster.detached(), rows, device)
            return
        previous, seed = self.registry.networks.get(versions.previous), (self._settings.seed + slot) % 2**31
        outdated = network.framing.design != design(self._settings.kind, self._settings.network)
        succeed = outdated and (self._succession is None or abs(slot - self._succession) >= SUCCEED_EVERY)
        self._succession = slot if succeed else self._succession
        self._job = submit(
            tune, self.forecaster.detached(), rows, device, network, previous, versions.since, seed,
            succeed=succeed, grow=self.forecaster.ensemble.trees.stale(truths),
        )  # fmt: skip

    def _finish(self, stamp: int, training_rows: TrainingRows) -> None:
        assert self._job
        job, self._job = self._job, None
        try:
            result: TrainingResult | TuningResult | None = job.result()
        except Exception as error:
            self._next_look, self.schedule = stamp + self._every, replace(self.schedule, rebuild=False)
            self._record(stamp, "failed", str(error) or type(error).__name__)
            return
        if result is None:
            self._record(stamp, "skipped", "The history still cannot tell the control input's effect.")
        elif isinstance(result, TrainingResult):
            self._adopt(result, stamp, training_rows())
        else:
            verdict = result.verdict
            if result.trees:
                self.forecaster.ensemble.trees.restore(result.trees)
            if verdict.network:
                self.registry.promote(verdict.network, stamp)
            elif verdict.outcome == "rolled_back":
                self.registry.roll_back(stamp)
            self._record(stamp, verdict.outcome, verdict.why)

    def _record(self, stamp: int, outcome: Outcome, why: str) -> None:
        self.jobs.append(
            JobRecord(stamp * self._settings.period, outcome, self.registry.versions.serving, why)
        )
