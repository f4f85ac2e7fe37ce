"""Judge each forecast: good, uncertain or bad, and why."""

import numpy as np

from softgauge.config.sensor import SensorSettings
from softgauge.engine.intake.intake import CheckedRows
from softgauge.engine.intake.running import PAUSED, RUNNING, SETTLE, STOPPED
from softgauge.engine.trust.misses import Misses
from softgauge.engine.trust.watch import Findings
from softgauge.reasons import Reason
from softgauge_connectors.record import Quality
from softgauge_models.arrays import Bools, Ints
from softgauge_models.ensemble import EnsembleForecast

Qualities = list[tuple[Quality, tuple[str, ...]]]


class QualityRules:
    """Only the target and the running conditions make a forecast bad. Any other doubt makes it uncertain."""

    def __init__(
        self, settings: SensorSettings, columns: tuple[str, ...], bounds: tuple[float, float]
    ) -> None:
        self._columns, self._bounds = columns, bounds
        self.misses = Misses(settings.steps)
        self._start = 2 * settings.rows(settings.settle, SETTLE)
        self._lingers = 3 * settings.steps // 2
        self._novel_at = np.full(len(settings.inputs), -np.inf)
        self._inputs = slice(1, 1 + len(settings.inputs))
        self._control = columns.index(settings.control.input) if settings.control else 0

    def no_forecast(self, block: CheckedRows, trained: bool) -> Qualities:
        """Judge rows from which nothing was forecast."""
        return [("bad", self._silence(block, row, trained)) for row in range(len(block))]

    def judge(
        self,
        block: CheckedRows,
        predicted: EnsembleForecast,
        input_missing: Bools,
        trained: bool,
        findings: Findings,
        watched: Bools,
    ) -> Qualities:
        """`watched` marks the inputs that the check of the meter needs, whatever the members say."""
        answered = block.usable & np.isfinite(predicted.value + predicted.lower + predicted.upper).all(axis=1)
        faulty = (block.faults[:, self._inputs] != 0) & (predicted.matters | watched)
        novel = self._lately(predicted.novel, block.stamps) & predicted.matters
        wild = (predicted.value.min(axis=1) < self._bounds[0]) | (
            predicted.value.max(axis=1) > self._bounds[1]
        )
        doubted = ~answered | (block.state != RUNNING) | (block.faults[:, 0] != 0) | block.settling
        doubted |= (faulty | novel).any(axis=1) | wild | input_missing | predicted.failing | (not trained)
        truths = np.where(block.fresh & block.learnable, block.table[:, 0], np.nan)
        missing = self.misses.advance(truths, predicted, answered & block.learnable)
        doubted |= findings.doubted | missing
        qualities: Qualities = [("good", ())] * len(block)
        for row in np.flatnonzero(doubted).tolist():
            if not answered[row]:
                qualities[row] = "bad", self._silence(block, row, trained)
                continue
            reasons = [*plant_faults(block, row, self._columns), *findings.reasons[row]]
            reasons += [
                fault(block, row, 1 + column, self._columns)
                for column in np.flatnonzero(faulty[row]).tolist()
            ]
            if input_missing[row]:
                code = Reason(block.faults[row, self._control] or Reason.RETURNED)
                reasons.append(code.format(self._columns[self._control]))
            reasons += [Reason.UNFAMILIAR.format(self._columns[1 + c]) for c in np.flatnonzero(novel[row])]
            others = (
                (Reason.WARMING_UP.format(), not trained),
                (Reason.SETTLING.format(), block.settling[row]),
                (Reason.RETURNED.format(self._columns[0]), block.returned[row]),
                (Reason.IMPLAUSIBLE.format(self._columns[0]), wild[row]),
                (Reason.LOW_SKILL.format(), predicted.failing[row]),
                (Reason.INTERVAL_MISSING.format(), missing[row]),
            )
            reasons += [reason for reason, holds in others if holds]
            qualities[row] = "uncertain", tuple(dict.fromkeys(reasons))
        return qualities

    def _lately(self, novel: Bools, stamps: Ints) -> Bools:
        """An unfamiliar input value stays in the members' windows for a while after its own row."""
        seen = np.maximum.accumulate(np.where(novel, stamps[:, None], self._novel_at))
        self._novel_at = seen[-1]
        lately: Bools = stamps[:, None] - seen <= self._lingers
        return lately

    def _silence(self, block: CheckedRows, row: int, trained: bool) -> tuple[str, ...]:
        reasons = plant_faults(block, row, self._columns) or (Reason.FAILED.format(),)
        if 0 < block.running_for[row] <= self._start and block.faults[row, 0] == Reason.OUT_OF_RANGE:
            reasons = (Reason.SETTLING.format(), *reasons)  # the belt or the pipe is still empty
        return reasons if trained else (*reasons, Reason.WARMING_UP.format())


def plant_faults(
    block: CheckedRows, row: int, tags: tuple[str, ...], *, meter: bool = True
) -> tuple[str, ...]:
    """A stopped plant's meter may read anything, so a stop is given as the only reason."""
    state, culprit = block.state[row], block.culprit[row]
    if state in (PAUSED, STOPPED):
        return (Reason.STOPPED.format(tags[culprit]),)
    columns = ([0] if meter and block.faults[row, 0] else []) + ([] if state == RUNNING else [culprit])
    return tuple(dict.fromkeys(fault(block, row, column, tags) for column in columns))


def fault(block: CheckedRows, row: int, column: int, tags: tuple[str, ...]) -> str:
    return Reason(block.faults[row, column] or Reason.STALE).format(tags[column])
