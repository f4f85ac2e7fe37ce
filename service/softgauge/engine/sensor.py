"""One soft sensor, from its readings to its forecasts. It owns its state, and the rules for changing it."""

import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from softgauge.config import Config
from softgauge.engine.buffer import Buffer, BufferedRows
from softgauge.engine.explanation import Explanation, explain
from softgauge.engine.forecast_batch import ForecastBatch
from softgauge.engine.forecaster import BLOCK, Forecaster
from softgauge.engine.intake.intake import CheckedRows, Intake
from softgauge.engine.intake.running import CARRY_ON, STOPPED
from softgauge.engine.intake.whole import why_unfit
from softgauge.engine.lab.inference import Inference
from softgauge.engine.lab.laboratory import Laboratory
from softgauge.engine.lab.results import LabResult
from softgauge.engine.lab.status import ResultStatus
from softgauge.engine.quality import QualityRules
from softgauge.engine.recording import measurements
from softgauge.engine.simple_skill import SimpleSkill
from softgauge.engine.status import SensorStatus, Snapshot
from softgauge.engine.training.jobs import require_history, rows_needed
from softgauge.engine.training.registry import Archive, JobRecord, ModelAction, ModelRegistry
from softgauge.engine.training.scheduler import CommitChange, TrainingScheduler
from softgauge.engine.training.trainer import Trainer
from softgauge.engine.trust.watch import DoubtRecord, Watch
from softgauge.errors import Conflict
from softgauge.forecast import Forecast
from softgauge.maintenance import MaintenanceEvent
from softgauge_connectors.errors import InputError
from softgauge_connectors.reading import Reading, Series
from softgauge_connectors.times import EARLIEST
from softgauge_models.arrays import Bools, Floats
from softgauge_models.errors import DataError
from softgauge_models.history import History, Predictor
from softgauge_models.networks.network import Network
from softgauge_models.networks.settings import lookback
from softgauge_models.state import State, nest, part

log = logging.getLogger(__name__)


class Sensor:
    """Give it readings, and then move its time on. How time is cut into calls never changes a forecast.

    One thread at a time calls it. Others read a `status()` that this thread has taken. An inferential sensor
    is one whose meter is never there: its forecaster stays idle, and its inference covers every row.
    """

    def __init__(self, config: Config, name: str, trainer: Trainer, archive: Archive | None = None) -> None:
        self.name, self.settings = name, config.sensors[name]
        settings, columns = self.settings, config.columns(name)
        self.columns = {tag: column for column, tag in enumerate(columns)}
        self._scheduler = TrainingScheduler(
            name, Forecaster(settings, columns), trainer, ModelRegistry(archive)
        )
        self._laboratory = Laboratory(settings, config.tags[settings.target], columns)
        self._inference = Inference(settings, columns, config.tags[settings.target].bounds, self._laboratory)
        if settings.inferential:
            longest = self._laboratory.rows.delays.lookback
        else:
            longest = max(self._forecaster.ensemble.lookback, lookback(settings.kind, settings.network))
        self._window = longest + settings.steps
        longest_gap = self._window + settings.rows(settings.carry_on, CARRY_ON)
        self._intake = Intake(config, name, longest_gap)
        self._buffer = Buffer(len(columns), longest_gap)
        self._rules = QualityRules(settings, columns, config.tags[settings.target].bounds)
        self._watch = Watch(settings, columns)
        self._simple, self._range = SimpleSkill(settings.steps), config.tags[settings.target].range
        self._meters = config.meters([settings.target])
        self._instruments = {
            settings.target,
            *settings.inputs,
            *config.meters([settings.target, *settings.inputs]),
        }
        self._unfit: str | None = None
        self._barred: list[MaintenanceEvent] = []
        self._backlog: tuple[CheckedRows, Bools] | None = None
        """Rows that have closed and are still to be forecast from, and which of them are idle."""

    # Readings and forecasts

    @property
    def closed_at(self) -> int | None:
        """The time of the newest row that has been taken in."""
        closed = int(self._backlog[0].stamps[0]) - 1 if self._backlog else self._intake.grid.closed
        return None if closed is None else closed * self.settings.period

    def add(self, reading: Reading) -> None:
        if (column := self.columns[reading.tag]) or not self.settings.inferential:
            self._intake.grid.add(column, reading.time, reading.value, reading.good)

    def add_series(self, readings: Mapping[str, Series]) -> None:
        """Take many readings. Tags that this sensor does not use are passed over, as are the target's
        points that an export interpolated."""
        for tag, column in self.columns.items():
            if tag in readings and (column or not self.settings.inferential):
                self._intake.grid.add_series(
                    column, measurements(readings[tag]) if tag in self._meters else readings[tag]
                )

    def load_history(self, until: int) -> CheckedRows:
        """Close the rows up to `until` into the buffer, and forecast nothing from them."""
        while self._backlog:
            self._keep(*self._take(len(self._backlog[1])))
        block, idle = self._close(until)
        self._keep(block, idle)
        self._simple.warm(block.table[:, 0])
        self._unfit = why_unfit(block, self.settings.target)
        self._laboratory.settle(self._next_stamp - 1)
        self._laboratory.take_news()
        return block

    def advance(self, until: int, *, learn: bool = True) -> Iterator[ForecastBatch]:
        """Close the rows up to `until` and forecast from each. Without `learn`, no job starts or ends.

        Rows that the caller does not stay to read come first in the next call.
        """
        while True:
            if self._backlog is None:
                if self._intake.grid.is_closed(until):
                    return
                self._backlog = self._close(until)
            block, idle = self._backlog
            ahead = idle[: min(BLOCK, block.stamps.searchsorted(until // self.settings.period, "right"))]
            if not len(ahead):
                return
            count = int((ahead != ahead[0]).argmax()) or len(ahead)
            count = min(count, int(block.stamps.searchsorted(self._laboratory.settle(int(block.stamps[0])))))
            for news in self._laboratory.take_news():
                self._watch.confirm(*news)
            if learn and not self.settings.inferential:
                forecaster = self._forecaster
                tick = self._scheduler.tick(int(block.stamps[0]), self.training_rows, idle=bool(idle[0]))
                if self._forecaster is not forecaster:
                    self._fit_watch()
                count = count if idle[0] else min(count, int(block.stamps.searchsorted(tick)))
            rows, _ = self._take(count)
            doubt, loop = self._watch.doubt, self._forecaster.loop
            batch = self._pass_over(rows) if idle[0] else self._forecast(rows)
            batch = self._inference.cover(
                batch, loop, doubt.since if doubt else None, self._watch.acceptances
            )
            yield batch.within(*self._range) if self._range else batch

    def explain(self, forecast: Forecast) -> Explanation | None:
        """Say what adds to a forecast, by today's members. None if it is bad, or its rows are gone."""
        if self.settings.inferential or forecast.estimate is not None:
            raise Conflict(
                f"this value of {self.name} is estimated from the laboratory; see its `lab.inputs`"
            )
        rows, stamp = self._buffer.rows, forecast.issued_at // forecast.period
        rows = rows[: int(rows.stamps.searchsorted(stamp, side="right"))]
        same = (forecast.period, forecast.steps) == (self.settings.period, self.settings.steps)
        if forecast.quality == "bad" or forecast.value is None or not (same and stamp in rows.stamps[-1:]):
            return None
        return explain(self._forecaster, self.network, rows, forecast.value)

    def what_if(self, forecast: Forecast, input: str, values: Sequence[float]) -> Floats:
        """Give a forecast's path if the control input took `values`. It is empty if the forecast is bad."""
        loop = self._forecaster.loop if forecast.estimate is None else self._inference.model.loop
        if loop is None:
            raise Conflict(f"the sensor {self.name!r} has no control table, so it takes no input {input!r}")
        loop.check_plan(input, values)
        if forecast.quality == "bad":
            return np.empty(0)
        if loop.response is None:
            raise Conflict((self.status().response or {})["summary"])
        if forecast.estimate is not None:
            return self._inference.what_if(forecast, values)
        rows = self._buffer.rows  # which may have grown since the forecast was issued
        rows = rows[: int(rows.stamps.searchsorted(forecast.issued_at // forecast.period, side="right"))]
        return loop.what_if(self._forecaster.loop_table(rows, 1), forecast.path[:, 0], values)

    def forecast_with(self, model: Predictor, count: int) -> Floats:
        """Give another model's paths from the newest `count` rows, for comparison. Nothing is learned."""
        return self._forecaster.alone(self._buffer.rows, count, model)

    # Models

    @property
    def network(self) -> Network | None:
        return self._scheduler.registry.network

    def rebuild(self, progress: Callable[[float], None] | None = None) -> None:
        """Train from nothing on the buffered rows, in this process."""
        if self.settings.inferential:
            self._laboratory.settle(self._next_stamp)
            why = self._inference.model.require_trained(self.name)
            self._scheduler.jobs.append(JobRecord(self._next_stamp * self.settings.period, "trained", 1, why))
            return
        self._scheduler.rebuild(self._next_stamp, self._rebuild_rows(), progress)
        self._fit_watch()

    def change_model(self, action: ModelAction, version: int | None, commit: CommitChange) -> None:
        """Pin, roll back or pause, or ask for a rebuild in a worker. It applies from the next row on.

        A pinned version serves unchanged. A pause only stops fine-tuning, and so does not bar a rebuild.
        """
        if self.settings.inferential:
            raise Conflict(
                f"sensor {self.name} is inferential: it has no versions, and follows its laboratory results; "
                "correct or withdraw those, or exclude a period"
            )
        if action == "rebuild":
            self._rebuild_rows()
        self._scheduler.change(action, version, self._next_stamp, commit)

    def abandon_job(self) -> None:
        self._scheduler.abandon()

    def history(self) -> History:
        """Give the buffered rows as a network learns from them."""
        return self._forecaster.history(self.training_rows())

    def training_rows(self) -> BufferedRows:
        """Give the buffered rows, less what has been barred from learning since they came."""
        rows = self._buffer.rows
        doubted = self._watch.barred()
        if not (self._barred or doubted):
            return rows
        table, learnable = rows.table.copy() if self._barred else rows.table, rows.learnable.copy()
        for event in self._barred:
            first, last = event.stamps(self.settings.period)
            start, end, clear = rows.stamps.searchsorted((first, last + 1, last + 1 + self._window))
            table[start:end], learnable[start:clear] = np.nan, False  # no window may reach into the span
        for first, last in doubted:  # their readings stay, for a sample to be compared with
            learnable[slice(*rows.stamps.searchsorted((first, last + 1)))] = False
        return replace(rows, table=table, learnable=learnable)

    # Maintenance and the laboratory

    def set_events(self, events: Sequence[MaintenanceEvent]) -> bool:
        """Heed those of the plant's events that concern this sensor.

        A running job that may have seen a newly barred span is dropped. The answer says whether an outage
        that masked buffered rows has been withdrawn: the sensor must then be loaded from its readings again.
        """
        subjects = {"outage": self.columns, "recalibration": self._instruments, "exclusion": (self.name,)}
        mine = [event for event in events if event.subject in subjects.get(event.kind, ())]
        self._watch.acceptances = [
            e.start for e in events if (e.kind, e.subject) == ("acceptance", self.name)
        ]
        barred = [event for event in mine if event.kind != "outage"]
        if not set(barred) <= set(self._barred):
            self.abandon_job()
        withdrawn = _outages(self._intake.events) - _outages(mine)
        self._intake.events, self._barred = [event for event in mine if event.kind != "exclusion"], barred
        self._laboratory.set_events(mine)
        return bool(withdrawn)

    def accept(self, time: int, commit: Callable[[MaintenanceEvent], None]) -> None:
        """Confirm that a doubted level is real, from the row after `time` on, once `commit` has returned."""
        loops = filter(None, (self._forecaster.loop, self._inference.model.loop))
        if not self._watch.doubt and all(loop.followed for loop in loops):
            raise Conflict(f"sensor {self.name} doubts nothing, so there is nothing to accept")
        commit(MaintenanceEvent("acceptance", self.name, time, time))
        self._watch.acceptances.append(time)

    def check_lab_result(self, result: LabResult, *, correction: bool = False) -> LabResult:
        """Refuse a result that a person has given, or give it as it is to be stored and then added."""
        self._laboratory.begin(self._buffer.rows)
        return self._laboratory.check(result, correction=correction)

    def add_lab_results(self, events: Sequence[LabResult]) -> None:
        """Take results, corrections and withdrawals. Each counts from the first row by which it is known."""
        if events:
            self._laboratory.begin(self._buffer.rows)
            self._laboratory.add(events)

    def lab_results(self, start: int = EARLIEST, most: int | None = None) -> list[ResultStatus]:
        """Describe the results that stand and end from `start` on, or the newest `most` of them."""
        self._laboratory.settle(self._next_stamp)
        return self._laboratory.results(start, most)

    # Status and checkpoints

    def status(self) -> SensorStatus:
        self._laboratory.settle(self._next_stamp)
        scheduler, model, loop = self._scheduler, self._inference.model, self._forecaster.loop
        versions, lab = scheduler.registry.versions, model.status()
        biases = self._laboratory.biases(np.array([self._next_stamp]))
        ensemble = None if self.settings.inferential else self._forecaster.ensemble
        if ensemble is None and model.bank():
            versions = replace(versions, serving=1, kept=(1,))
        return SensorStatus(
            closed_at=self.closed_at,
            serving=versions.serving,
            kept=versions.kept,
            pinned=versions.pinned,
            paused=versions.paused,
            busy=scheduler.busy,
            rebuild_wanted=scheduler.schedule.rebuild,
            jobs=tuple(scheduler.jobs),
            doubts=tuple(self._watch.records),
            doubted=self._watch.doubt is not None,
            meter_check=self._watch.summary() if ensemble else None,
            members=ensemble.names if ensemble else (),
            member_faults=ensemble.roster.faults if ensemble else {},
            scores=replace((ensemble or model).scores(), skill_over_simple=self._simple.skill()),
            lab=lab,
            lab_bias=None if biases is None else float(biases[0]),
            response=loop.description if loop and ensemble else model.response(),
        )

    def checkpoint(self, save: Callable[[Snapshot], None]) -> None:
        """Hand `save` all that has been learned. Once it returns, new networks and jobs count as stored."""
        scheduler, registry = self._scheduler, self._scheduler.registry
        state = nest({"samples": self._laboratory.state(), "inference": self._inference.state()})
        if not self.settings.inferential:
            state |= (
                self._forecaster.state()
                | self._watch.state()
                | nest({"misses": self._rules.misses.state(), "simple": self._simple.state()})
            )
        metadata = {"closed_at": self.closed_at, **scheduler.metadata()}
        save(
            Snapshot(
                state,
                metadata,
                dict(registry.unsaved),
                registry.versions.kept,
                tuple(scheduler.jobs),
                tuple(self._watch.records),
            )
        )
        registry.unsaved, scheduler.jobs, self._watch.records = {}, [], []

    def restore(self, state: State, metadata: Mapping[str, Any], *, clock_set_back: bool) -> None:
        """Take up a checkpoint, once the history up to it has been loaded."""
        self._laboratory.restore(part(state, "samples"))
        self._inference.restore(part(state, "inference"))
        if self.settings.inferential:
            return
        try:
            self._forecaster.restore(state)
        except DataError as error:
            log.warning(
                "sensor %s: its saved blend does not fit (%s), and is learned again", self.name, error
            )
            self._forecaster.replay(self.training_rows(), 0, None)
        self._scheduler.restore(metadata, self._next_stamp, clock_set_back=clock_set_back)
        if "watch" in state:
            self._watch.restore(state)
            self._rules.misses.restore(part(state, "misses"))
            self._simple.restore(part(state, "simple"))
        elif self.network:  # a checkpoint of format 1
            self._fit_watch()

    def resume_doubts(self, records: Sequence[DoubtRecord]) -> None:
        """Take over what an earlier model doubted, where there is no checkpoint to restore."""
        self._watch.resume(records)

    def number_versions_after(self, version: int) -> None:
        """Give no new network the number of one whose file is there."""
        registry = self._scheduler.registry
        registry.versions = replace(registry.versions, newest=max(registry.versions.newest, version))

    @property
    def _forecaster(self) -> Forecaster:
        return self._scheduler.forecaster

    @property
    def _next_stamp(self) -> int:
        return (self.closed_at or 0) // self.settings.period + 1

    def _rebuild_rows(self) -> BufferedRows:
        self._scheduler.registry.require_unpinned()
        rows = self.training_rows()
        if self._unfit and rows.learnable.sum() < rows_needed(self.settings):
            raise InputError(
                f"sensor {self.name}: {self._unfit}, which leaves too little to train on; check it"
            )
        require_history(self.name, self.settings, rows)
        return rows

    def _fit_watch(self) -> None:
        self._watch.fit(self.training_rows(), self._forecaster.loop, self._next_stamp)

    def _close(self, until: int) -> tuple[CheckedRows, Bools]:
        block = self._intake.close(until)
        return block, self._buffer.idle(np.isnan(block.table[:, 0]))

    def _take(self, count: int) -> tuple[CheckedRows, Bools]:
        assert self._backlog
        block, idle = self._backlog
        self._backlog = (block[count:], idle[count:]) if count < len(idle) else None
        return block[:count], idle[:count]

    def _keep(self, block: CheckedRows, idle: Bools | None = None) -> None:
        rows = BufferedRows(block.stamps, block.table, block.learnable, block.state == STOPPED, block.fresh)
        self._laboratory.keep(block)
        self._buffer.append(rows if idle is None else rows[~idle])

    def _pass_over(self, block: CheckedRows) -> ForecastBatch:
        self._laboratory.keep(block)
        version = self._scheduler.registry.versions.serving
        qualities = [] if self.settings.inferential else self._rules.no_forecast(block, version > 0)
        return ForecastBatch(self.name, self.settings, block, qualities, version)

    def _forecast(self, block: CheckedRows) -> ForecastBatch:
        self._keep(block)
        rows, count, forecaster, network = self._buffer.rows, len(block), self._forecaster, self.network
        findings = self._watch.examine(rows, count, forecaster.loop, self.training_rows)
        if findings.doubted.any():
            rows = replace(
                rows, learnable=np.append(rows.learnable[:-count], block.learnable & ~findings.doubted)
            )
        predicted = findings.widened(forecaster.advance(rows, count, network))
        missing = forecaster.input_missing(rows, count)
        qualities = self._rules.judge(
            block, predicted, missing, network is not None, findings, self._watch.witness.relies_on
        )
        qualities = self._laboratory.doubt(block.stamps, qualities)
        scored = rows.learnable[-count:]
        self._simple.advance(
            block.table[:, 0], np.where(scored, predicted.value[:, -1], np.nan), scored & block.fresh
        )
        advice, bias = None, self._laboratory.biases(block.stamps)
        if forecaster.loop:
            good = np.array([quality == "good" for quality, _ in qualities])
            table, biases = forecaster.loop_table(rows, count), np.zeros(count) if bias is None else bias
            advice = forecaster.loop.advise(
                table, predicted.value, good, block.running_for, biases, (findings.ahead, findings.allowance)
            )
        version, names = self._scheduler.registry.versions.serving, forecaster.ensemble.names
        return ForecastBatch(
            self.name,
            self.settings,
            block,
            qualities,
            version,
            predicted,
            names,
            advice,
            bias,
            findings.last_trusted,
        )


def _outages(events: Sequence[MaintenanceEvent]) -> set[tuple[str, int]]:
    """An outage is known by its tag and start, since its end is filled in later."""
    return {(event.subject, event.start) for event in events if event.kind == "outage"}
