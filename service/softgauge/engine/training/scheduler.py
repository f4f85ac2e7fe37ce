"""When training jobs start, and when their results take effect: always between two rows."""

import zlib
from collections.abc import Callable
from concurrent.futures import Executor, Future
from dataclasses import dataclass, replace
from typing import Any

from softgauge.engine.buffer import BufferedRows
from softgauge.engine.forecaster import Forecaster
from softgauge.engine.training.jobs import TrainingResult, build, build_if_identified, rows_needed, tune
from softgauge.engine.training.registry import JobRecord, ModelRegistry, Outcome
from softgauge_models.networks.fine_tuning.gate import GateResult

DELAY = 5
"""Rows from the start of a fine-tune to its effect."""
LOOK = 10
"""Rows between looks at whether there is enough history for a first network."""
IDENTIFY_EVERY = 24
"""Slots between attempts to identify a loop whose response is unknown."""


@dataclass(frozen=True)
class Trainer:
    executor: Executor
    device: str
    wait: bool
    """Whether the engine waits for a job that is due, as it does on the data clock."""


@dataclass
class Schedule:
    """Plain numbers, which are checkpointed. A *slot* is one `fine_tune_every`, staggered by name."""

    slot: int | None = None
    """The last slot that has had its turn."""
    truth: int = 0
    """The stamp of the newest truth that a job has seen."""
    rebuild: bool = False
    """Whether someone has asked for a network from nothing."""


class TrainingScheduler:
    def __init__(self, name: str, forecaster: Forecaster, trainer: Trainer) -> None:
        self.forecaster = forecaster
        self.registry = ModelRegistry()
        self.schedule = Schedule()
        self.jobs: list[JobRecord] = []
        """Ended jobs, until someone takes them."""
        self._settings, self._trainer = forecaster.settings, trainer
        self._every = self._settings.rows(self._settings.fine_tune_every)
        self._stagger = zlib.crc32(name.encode()) % self._every
        self._job: Future[Any] | None = None
        self._due = 0
        self._next_look = 0

    @property
    def busy(self) -> bool:
        return self._job is not None

    @property
    def settled_schedule(self) -> Schedule:
        """The schedule to checkpoint: a running job is lost with the process, so it has not had its turn."""
        return replace(self.schedule, slot=None, truth=0) if self._job else self.schedule

    def tick(self, stamp: int, training_rows: Callable[[], BufferedRows], *, idle: bool = False) -> int:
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
        next_slot = ((stamp + self._stagger) // self._every + 1) * self._every - self._stagger
        return min(next_slot, self._next_look) if self._next_look > stamp else next_slot

    def abandon(self) -> None:
        """Drop the running job, whose result no longer applies."""
        if self._job:
            self._job.cancel()
        self._job, self._next_look = None, 0

    def adopt(self, result: TrainingResult, stamp: int, rows: BufferedRows) -> None:
        """Serve a network built from nothing, once its forecaster has caught up with `rows`."""
        start = int(rows.stamps.searchsorted(result.until, side="right"))
        result.forecaster.replay(rows, start, result.network)
        if result.forecaster.loop and self.forecaster.loop:
            result.forecaster.loop.take_over(self.forecaster.loop)
            self.registry.versions.kept = []  # older networks learned around another response
        self.forecaster = result.forecaster
        self.registry.promote(result.network, stamp, fresh=True)
        self.schedule = Schedule((stamp + self._stagger) // self._every, result.until)
        self._note(stamp, "trained", result.why)

    def _start_build(self, stamp: int, training_rows: Callable[[], BufferedRows]) -> None:
        if stamp < self._next_look:
            return
        self._next_look = (stamp // LOOK + 1) * LOOK
        if (rows := training_rows()).learnable.sum() >= rows_needed(self._settings):
            job = self._trainer.executor.submit(build, self.forecaster.detached(), rows, self._trainer.device)
            self._job, self._due = job, stamp

    def _start_fine_tune(self, stamp: int, training_rows: Callable[[], BufferedRows]) -> None:
        versions, schedule, network = self.registry.versions, self.schedule, self.registry.network
        submit, device = self._trainer.executor.submit, self._trainer.device
        slot = (stamp + self._stagger) // self._every
        new_slot, schedule.slot = slot != schedule.slot, slot
        if network is None or versions.paused or not new_slot:
            return
        rows = training_rows()
        truths = rows.stamps[rows.learnable]
        if not len(truths) or truths[-1] <= schedule.truth:
            return
        schedule.truth, self._due = int(truths[-1]), stamp + min(DELAY, self._every - 1)
        loop = self.forecaster.loop
        if loop and loop.response is None and slot % IDENTIFY_EVERY == 0:
            self._job = submit(build_if_identified, self.forecaster.detached(), rows, device)
            return
        previous, seed = self.registry.networks.get(versions.previous), (self._settings.seed + slot) % 2**31
        self._job = submit(
            tune, self.forecaster.detached(), rows, device, network, previous, versions.since, seed
        )

    def _finish(self, stamp: int, training_rows: Callable[[], BufferedRows]) -> None:
        assert self._job
        job, self._job = self._job, None
        try:
            result: TrainingResult | GateResult | None = job.result()
        except Exception as error:
            self._next_look, self.schedule.rebuild = stamp + self._every, False
            self._note(stamp, "failed", str(error) or type(error).__name__)
            return
        registry = self.registry
        if result is None:
            self._note(stamp, "skipped", "The history still cannot tell the control input's effect.")
        elif isinstance(result, TrainingResult):
            self.adopt(result, stamp, training_rows())
        else:
            if result.network:
                registry.promote(result.network, stamp)
            elif result.outcome == "rolled_back":
                registry.serve(
                    registry.versions.previous, registry.networks[registry.versions.previous], stamp
                )
            self._note(stamp, result.outcome, result.why)

    def _note(self, stamp: int, outcome: Outcome, why: str) -> None:
        self.jobs.append(
            JobRecord(stamp * self._settings.period, outcome, self.registry.versions.serving, why)
        )
