"""Estimates of the target from the inputs and the laboratory: for want of a meter, or while it is doubted."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from softgauge.config.sensor import SensorSettings
from softgauge.engine.control.loop import AdviceBatch, Loop
from softgauge.engine.forecast_batch import Estimates, ForecastBatch
from softgauge.engine.intake.intake import CheckedRows
from softgauge.engine.intake.running import PAUSED, RUNNING, SETTLE
from softgauge.engine.lab.laboratory import Laboratory
from softgauge.engine.lab.model import LabModel
from softgauge.engine.quality import Qualities, fault, plant_faults
from softgauge.forecast import Forecast
from softgauge.reasons import Reason, reason_code
from softgauge_models.arrays import Bools, Floats
from softgauge_models.state import State


class Inference:
    """It has a loop of its own, since the meter's loop holds whenever this one advises."""

    def __init__(
        self,
        settings: SensorSettings,
        columns: tuple[str, ...],
        bounds: tuple[float, float],
        laboratory: Laboratory,
    ) -> None:
        self._settings, self._columns, self._bounds = settings, columns, bounds
        self._laboratory, self._rows = laboratory, laboratory.rows
        self.model = LabModel(settings, columns, laboratory)
        self._advises = settings.control and (settings.inferential or settings.control.ride_through)
        self._accepted_at = 0

    def cover(
        self,
        batch: ForecastBatch,
        metered: Loop | None,
        doubted_since: int | None,
        acceptances: Sequence[int],
    ) -> ForecastBatch:
        """Put estimates in the place of those forecasts that have no sound meter behind them.

        Where meter and inputs disagree, either may be lying. So the inputs take over only once a sample has
        been taken since the stamp `doubted_since`, and has not borne the meter out.
        """
        block, settings, samples = batch.block, self._settings, self._laboratory.samples
        if not (samples or self._advises or settings.inferential):
            return batch
        wanted = block.state < PAUSED
        if not settings.inferential:
            self.model.use_response(metered.response if metered else None)
            sampled = bool(samples) and doubted_since is not None and samples[-1].time >= doubted_since
            against = {Reason.METER_DRIFT, *((Reason.INCONSISTENT, Reason.UNANSWERED) if sampled else ())}
            wanted &= [
                quality == "bad" or any(reason_code([each]) in against for each in reasons)
                for quality, reasons in batch.qualities
            ]
            if not (wanted.any() or self._advises):
                return batch
        given = max((time for time in acceptances if time < block.stamps[0] * settings.period), default=0)
        if given > self._accepted_at and self.model.loop:
            self._accepted_at = given
            self.model.loop.accept()
        bank = self.model.bank()
        paths = np.full((len(block), 1 + self.model.steps, 3), np.nan)
        if bank and wanted.any():
            paths = self.model.paths(block.stamps)
        doubts = self._doubts(block, paths, wanted)
        sound = wanted & [not each for each in doubts]
        if settings.inferential:
            read = np.isfinite(block.table[:, self._rows.columns]).any(axis=1)
            wanted &= np.isfinite(paths).all(axis=(1, 2))
            wanted &= read | (block.stamps * settings.period <= self._laboratory.overdue_at)
            qualities: Qualities = [
                ("bad" if not answered else "uncertain" if reasons else "good", reasons)
                for answered, reasons in zip(wanted.tolist(), doubts, strict=True)
            ]
        else:
            wanted = sound = sound & self.model.can_stand_in
            qualities = [
                ("uncertain", (*reasons, Reason.RIDING_THROUGH.format())) if rides else (quality, reasons)
                for rides, (quality, reasons) in zip(wanted.tolist(), batch.qualities, strict=True)
            ]
        return replace(
            batch,
            qualities=qualities,
            model_version=int(bank is not None) if settings.inferential else batch.model_version,
            estimates=Estimates(wanted, paths[:, : 1 + settings.steps], self.model.skill),
            advice=self._advice(batch, paths, wanted, sound),
        )

    def what_if(self, forecast: Forecast, values: Sequence[float]) -> Floats:
        """Give the path of a forecast that was an estimate, if the control input took `values`."""
        if not (self.model.loop and self.model.bank()):  # its results have since been withdrawn
            return np.empty(0)
        stamp = forecast.issued_at // forecast.period
        path = self.model.paths(np.array([stamp]))[0, 1:, 0]
        return self.model.loop.what_if(self._table(self.model.loop, stamp, 1), path, values)

    def state(self) -> State:
        loop = self.model.loop
        if not (loop and self._advises):
            return {}
        return loop.state() | self.model.state() | {"accepted_at": np.array([self._accepted_at])}

    def restore(self, state: State) -> None:
        if self.model.loop and state:
            self._accepted_at = int(state["accepted_at"][0])
            self.model.loop.restore(state)
            self.model.restore(state)

    def _doubts(self, block: CheckedRows, paths: Floats, wanted: Bools) -> list[tuple[str, ...]]:
        settings, model, columns = self._settings, self.model, self._rows.columns
        (low, high), inputs = self._bounds, block.table[:, columns]
        faulty = (block.faults[:, columns] != 0) & model.matters
        novel = ((inputs < model.familiar[0]) | (inputs > model.familiar[1])) & model.matters
        wild = ((paths[..., 0] < low) | (paths[..., 0] > high)).any(axis=1)
        others: dict[str, Bools | np.bool_ | bool] = {
            Reason.SETTLING.format(): block.running_for <= settings.rows(settings.settle, SETTLE),
            Reason.FEW_RESULTS.format(): not model.ready,
            Reason.LAB_OVERDUE.format(): block.stamps * settings.period > self._laboratory.overdue_at,
            Reason.LAB_HELD.format(): self._laboratory.newest_is_held,
            Reason.IMPLAUSIBLE.format(settings.target): wild,
            Reason.LOW_SKILL.format(): model.failing,
        }
        flags = np.array(np.broadcast_arrays(*others.values())).T
        doubted = flags.any(axis=1) | (faulty | novel).any(axis=1) | (block.state != RUNNING)
        doubts: list[tuple[str, ...]] = [()] * len(block)
        for row in np.flatnonzero(doubted & (wanted | settings.inferential)).tolist():
            reasons = [*plant_faults(block, row, self._columns, meter=False)]
            if wanted[row]:
                reasons += [fault(block, row, column, self._columns) for column in columns[faulty[row]]]
                reasons += [Reason.UNFAMILIAR.format(self._columns[c]) for c in columns[novel[row]]]
                reasons += [reason for reason, holds in zip(others, flags[row], strict=True) if holds]
            doubts[row] = tuple(dict.fromkeys(reasons))
        return doubts

    def _advice(self, batch: ForecastBatch, paths: Floats, mine: Bools, sound: Bools) -> AdviceBatch | None:
        loop, block = self.model.loop, batch.block
        if loop is None or not self._advises:
            return batch.advice
        table = self._table(loop, int(block.stamps[-1]), len(block))
        advice = loop.advise(table, paths[:, 1:, 0], sound, block.running_for, np.zeros(len(block)))
        if batch.advice is None:
            return advice
        return AdviceBatch(
            np.where(mine, advice.value, batch.advice.value),
            np.where(mine, advice.limited, batch.advice.limited),
            np.where(mine, advice.withheld, batch.advice.withheld).tolist(),
        )

    def _table(self, loop: Loop, last: int, count: int) -> Floats:
        """Give what the loop reads for the `count` rows up to the stamp `last`."""
        rows, length = self._rows.rows, loop.lookback - 1 + count
        rows = rows[: int(rows.stamps.searchsorted(last, "right"))][-length:]
        table = rows.last(length)
        table[-len(rows) :, 0] = np.where(rows.stopped, np.nan, 0)
        return table
