"""One soft sensor, from its readings to its forecasts."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from softgauge.config import Config
from softgauge.engine.buffer import Buffer, BufferedRows
from softgauge.engine.forecast_batch import ForecastBatch
from softgauge.engine.forecaster import BLOCK, Forecaster
from softgauge.engine.intake.intake import CheckedRows, Intake
from softgauge.engine.intake.running import CARRY_ON, STOPPED
from softgauge.engine.quality import QualityRules
from softgauge.engine.training.jobs import build, rows_needed
from softgauge.engine.training.scheduler import Trainer, TrainingScheduler
from softgauge.maintenance import MaintenanceEvent
from softgauge_connectors.errors import InputError
from softgauge_connectors.reading import Reading, Series
from softgauge_connectors.times import format_duration
from softgauge_models.history import History
from softgauge_models.networks.settings import lookback


class Sensor:
    """Give it readings, and then move its time on. How time is cut into calls never changes a forecast."""

    def __init__(self, config: Config, name: str, trainer: Trainer) -> None:
        self.name, self.settings = name, config.sensors[name]
        settings, columns = self.settings, config.columns(name)
        self.columns = {tag: column for column, tag in enumerate(columns)}
        self.scheduler = TrainingScheduler(name, Forecaster(settings, columns), trainer)
        self.bias: float | None = None
        """What the laboratory reads above the meter, once a result has come."""
        self._device = trainer.device
        longest = max(self.forecaster.ensemble.lookback, lookback(settings.model, settings.network))
        self._window = longest + settings.steps
        longest_gap = self._window + settings.rows(settings.carry_on, CARRY_ON)
        self._intake = Intake(config, name, longest_gap)
        self.buffer = Buffer(len(columns), longest_gap)
        self._rules = QualityRules(settings, columns, config.tags[settings.target].bounds)
        self._barred: list[MaintenanceEvent] = []

    @property
    def forecaster(self) -> Forecaster:
        return self.scheduler.forecaster

    @property
    def closed_at(self) -> int | None:
        """The time of the newest closed row."""
        closed = self._intake.grid.closed
        return None if closed is None else closed * self.settings.period

    def add(self, reading: Reading) -> None:
        self._intake.grid.add(self.columns[reading.tag], reading.time, reading.value, reading.good)

    def add_series(self, readings: Mapping[str, Series]) -> None:
        """Take many readings. Tags that this sensor does not use are passed over."""
        for tag, column in self.columns.items():
            if tag in readings:
                self._intake.grid.add_series(column, readings[tag])

    def set_marks(self, marks: Sequence[MaintenanceEvent]) -> None:
        """Heed those of the plant's marks that concern this sensor."""
        meters = (self.settings.target, *self.settings.inputs)
        subjects = {"outage": self.columns, "recalibration": meters, "exclusion": (self.name,)}
        mine = [mark for mark in marks if mark.subject in subjects[mark.kind]]
        self._intake.marks = [mark for mark in mine if mark.kind != "exclusion"]
        self._barred = [mark for mark in mine if mark.kind != "outage"]

    def load_history(self, until: int) -> CheckedRows:
        """Close the rows up to `until` into the buffer, and forecast nothing from them."""
        block = self._intake.close(until)
        self.buffer.append(self._rows(block)[~self.buffer.idle(np.isnan(block.table[:, 0]))])
        return block

    def advance(self, until: int, *, learn: bool = True) -> Iterator[ForecastBatch]:
        """Close the rows up to `until` and forecast from each. Without `learn`, no job starts or ends."""
        block = self._intake.close(until)
        idle = self.buffer.idle(np.isnan(block.table[:, 0]))
        start = 0
        while start < len(block):
            ahead = idle[start : start + BLOCK]
            end = start + (int((ahead != ahead[0]).argmax()) or len(ahead))
            if idle[start]:
                if learn:
                    self.scheduler.tick(int(block.stamps[start]), self.training_rows, idle=True)
                rows, version = block[start:end], self.scheduler.registry.versions.serving
                yield ForecastBatch(
                    self.name, self.settings, rows, self._rules.no_forecast(rows, version > 0), version
                )
            else:
                if learn:
                    tick = self.scheduler.tick(int(block.stamps[start]), self.training_rows)
                    end = min(end, int(block.stamps.searchsorted(tick)))
                yield self._forecast(block[start:end])
            start = end

    def train(self, progress: Callable[[float], None] | None = None) -> None:
        """Build a network from the buffered rows, in this process."""
        rows = self.trainable()
        result = build(self.forecaster.detached(), rows, self._device, progress)
        self.scheduler.adopt(result, (self._intake.grid.closed or 0) + 1, rows)

    def trainable(self) -> BufferedRows:
        """Give the rows to train on, or say how many more are needed."""
        rows, needed = self.training_rows(), rows_needed(self.settings)
        if (have := int(rows.learnable.sum())) < needed:
            period, target = format_duration(self.settings.period), self.settings.target
            raise InputError(
                f"sensor {self.name}: training needs {needed:,} periods of {period} with the plant running "
                f"and {target} good, and the history has {have:,}; add history"
                f"{'' if have else ', and check the running conditions and its range and max_age'}"
            )
        return rows

    def history(self) -> History:
        """Give the buffered rows as a network learns from them."""
        return self.forecaster.history(self.training_rows())

    def training_rows(self) -> BufferedRows:
        """Give the buffered rows, less what has been barred from learning since they came."""
        rows = self.buffer.rows
        if not self._barred:
            return rows
        table, learnable = rows.table.copy(), rows.learnable.copy()
        for mark in self._barred:
            first, last = mark.stamps(self.settings.period)
            start, end, clear = rows.stamps.searchsorted((first, last + 1, last + 1 + self._window))
            table[start:end], learnable[start:clear] = np.nan, False  # no window may reach into the span
        return replace(rows, table=table, learnable=learnable)

    def _forecast(self, block: CheckedRows) -> ForecastBatch:
        self.buffer.append(self._rows(block))
        rows, count, forecaster, registry = (
            self.buffer.rows,
            len(block),
            self.forecaster,
            self.scheduler.registry,
        )
        predicted = forecaster.advance(rows, count, registry.network)
        qualities = self._rules.judge(
            block, predicted, forecaster.input_missing(rows, count), registry.network is not None
        )
        advice = None
        if forecaster.loop:
            good = np.array([quality == "good" for quality, _ in qualities])
            table, bias = forecaster.loop_table(rows, count), np.full(count, self.bias or 0.0)
            advice = forecaster.loop.advise(table, predicted.value, good, block.running_for, bias)
        version, names = registry.versions.serving, forecaster.ensemble.names
        return ForecastBatch(
            self.name, self.settings, block, qualities, version, predicted, names, advice, self.bias
        )

    def _rows(self, block: CheckedRows) -> BufferedRows:
        return BufferedRows(
            block.stamps, block.table.astype(np.float32), block.learnable, block.state == STOPPED
        )
