"""Doubt a meter that its inputs contradict, and decide when to believe it again.

Without a laboratory the cause cannot be told: a drifting meter, a drifting input and a change in the feed all
look alike. So a doubt blames nothing and corrects nothing. It stops the advice and the learning, and asks for
a sample.
"""

import json
import math
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from softgauge.config.sensor import SensorSettings
from softgauge.engine.buffer import BufferedRows
from softgauge.engine.control.loop import Loop
from softgauge.engine.trust.answers import Answers
from softgauge.engine.trust.leaps import Leaps
from softgauge.engine.trust.witness import Testimony, Witness
from softgauge.forecast import LastTrusted
from softgauge.reasons import Reason
from softgauge_connectors.times import DAY, iso
from softgauge_models.arrays import Bools, Floats
from softgauge_models.consistency.reference import SMOOTHING
from softgauge_models.ensemble import EnsembleForecast
from softgauge_models.state import State

AGREED, AGREED_ROWS = 0.5, 30
"""A doubt ends after this many rows within this share of the allowance."""
RELAPSE_ROWS = 1440
"""Each doubt that ended within this many rows makes that four times as long, up to twice over."""
TRUSTED = 1 / 3
"""All was last trusted when the residual was last within this share of the allowance."""
REFIT_ROWS, MATURE_ROWS = 1440, 14_400
"""The reference is fitted again as the history grows by a quarter, or by the first number. With a loop that
stops at the second, and waits while the residual leans to one side, so that no slow fault is learned."""
RECENT_ROWS = 480
"""Rows of the residual whose mean must be trusted for that. They are left out of the fit."""


@dataclass(frozen=True)
class Doubt:
    reason: Reason
    since: int
    trusted_at: int
    """Both are stamps."""
    trusted_input: float | None
    """The control input that made the product of `trusted_at`."""


@dataclass(frozen=True)
class DoubtRecord:
    """The start or the end of a doubt, for the audit trail."""

    time: int
    doubted: bool
    why: str
    trusted_at: int
    """The time from which readings were in doubt."""


@dataclass(frozen=True)
class Findings:
    """One entry for each row of a block."""

    reasons: list[tuple[str, ...]]
    last_trusted: list[LastTrusted | None]
    doubted: Bools
    ahead: Floats
    """What the inputs alone expect at the advice's aim; NaN where they cannot say."""
    allowance: Floats
    widening: Floats

    @classmethod
    def blank(cls, count: int) -> "Findings":
        ahead, allowance = np.full((2, count), np.nan)
        return cls([()] * count, [None] * count, np.zeros(count, np.bool_), ahead, allowance, np.zeros(count))

    def widened(self, predicted: EnsembleForecast) -> EnsembleForecast:
        if not self.widening.any():
            return predicted
        more = self.widening[:, None]
        return replace(predicted, lower=predicted.lower - more, upper=predicted.upper + more)


class Watch:
    def __init__(self, settings: SensorSettings, columns: tuple[str, ...]) -> None:
        self._settings, self._columns = settings, columns
        self.witness = Witness(settings, columns)
        self.doubt: Doubt | None = None
        self.records: list[DoubtRecord] = []
        """Until someone takes them."""
        self.acceptances: list[int] = []
        """The times at which a person has confirmed the level."""
        self._leaps, self._answers = Leaps(self.witness), Answers()
        self._residuals: deque[float] = deque(maxlen=SMOOTHING)
        self._residual = self._lean = 0.0
        """The newest smoothed residual, and its slow mean."""
        self._agreed = 0
        """Rows for which a doubted meter has agreed with the inputs."""
        self._stamp = self._trusted_at = self._refit_at = 0
        self._accepted_at = 0
        """The time of the last acceptance that has been heeded."""
        self._spans: list[list[int]] = []
        """The first and last stamps of each past doubt."""

    def fit(self, rows: BufferedRows, loop: Loop | None, stamp: int) -> None:
        self.witness.fit(rows, loop)
        if self.doubt and not self.witness.reference:
            self._end(stamp, "The inputs of the new model cannot judge the meter.")
        self._refit_at = stamp + min(max(int(rows.learnable.sum()) // 4, 60), REFIT_ROWS)

    def resume(self, records: Sequence[DoubtRecord]) -> None:
        """Take over the doubts of an earlier model, oldest first, so that a new one learns no fault."""
        period = self._settings.period
        self._spans = [[r.trusted_at // period + 1, r.time // period] for r in records if not r.doubted]
        if records and (last := records[-1]).doubted:
            self.doubt = Doubt(Reason.INCONSISTENT, last.time // period, last.trusted_at // period, None)

    def barred(self) -> list[tuple[int, int]]:
        """Give the spans of stamps that must not be learned from, each from when all was last trusted."""
        standing = [(self.doubt.trusted_at + 1, 2**62)] if self.doubt else []
        return [*((first, last) for first, last in self._spans), *standing]

    def examine(
        self, rows: BufferedRows, count: int, loop: Loop | None, training_rows: Callable[[], BufferedRows]
    ) -> Findings:
        """Judge the last `count` rows."""
        findings, start = Findings.blank(count), len(rows) - count
        while self._refit_at and start < len(rows):
            if (stamp := int(rows.stamps[start])) >= self._refit_at:
                self._refit(training_rows()[:start], loop, stamp)
            end = max(int(rows.stamps.searchsorted(self._refit_at)), start + 1)
            if self.witness.reference:
                end = self._examine(rows[:end], start, loop, findings, len(rows) - count)
            start = end
        return findings

    def confirm(self, sampled_at: int, lab_less_meter: float) -> bool:
        """End a doubt if a sample that was taken during it lies nearer the meter than the inputs' figure."""
        doubt, reference = self.doubt, self.witness.reference
        if not (doubt and reference and sampled_at >= doubt.since * self._settings.period):
            return False
        if abs(lab_less_meter) > min(reference.tolerance, abs(lab_less_meter + self._residual)):
            return False
        self._accept(self._stamp, f"The sample of {iso(sampled_at)} bears the meter out.")
        return True

    def summary(self) -> dict[str, Any]:
        """Say how small a fault the inputs can expose."""
        target, reference = self._settings.target, self.witness.reference
        if reference is None:
            words = (
                f"The inputs explain too little of {target} to expose a fault of its meter; only samples can."
            )
            return {"smallest_fault": None, "inputs": [], "residual": None, "summary": words}
        inputs = [self._columns[term.column] for term in reference.terms]
        inputs += (
            [self._settings.control.input] if self._settings.control and reference.control_centre else []
        )
        words = (
            f"{', '.join(dict.fromkeys(inputs))} can expose a fault of {target}'s meter from about "
            f"{reference.tolerance:.2g} up; only samples can show a smaller one."
        )
        return {
            "smallest_fault": reference.tolerance,
            "inputs": inputs,
            "residual": self._residual,
            "summary": words,
        }

    def state(self) -> State:
        doubt = self.doubt
        saved = {
            "witness": self.witness.stored(),
            "leaps": self._leaps.stored(),
            "answers": self._answers.stored(),
            "doubt": doubt and (doubt.reason.value, doubt.since, doubt.trusted_at, doubt.trusted_input),
            "residuals": [*self._residuals],
            "levels": (self._residual, self._lean),
            "stamps": (self._stamp, self._trusted_at, self._refit_at),
            "agreed": self._agreed,
            "accepted_at": self._accepted_at,
            "spans": self._spans,
        }
        return {"watch": np.frombuffer(json.dumps(saved).encode(), np.uint8).copy()}

    def restore(self, state: State) -> None:
        saved = json.loads(state["watch"].tobytes())
        self.witness.restore(saved["witness"])
        self._leaps.restore(saved["leaps"])
        self._answers.restore(saved["answers"])
        self.doubt = saved["doubt"] and Doubt(Reason(saved["doubt"][0]), *saved["doubt"][1:])
        self._residuals, (self._residual, self._lean) = deque(saved["residuals"], SMOOTHING), saved["levels"]
        self._stamp, self._trusted_at, self._refit_at = saved["stamps"]
        self._agreed, self._accepted_at, self._spans = saved["agreed"], saved["accepted_at"], saved["spans"]

    def _refit(self, rows: BufferedRows, loop: Loop | None, stamp: int) -> None:
        reference, known = self.witness.reference, int(rows.learnable.sum())
        self._refit_at = stamp + RECENT_ROWS
        self._spans = [span for span in self._spans if len(rows) and span[1] >= rows.stamps[0]]
        if self.doubt or self._leaps.waiting or not len(rows) or rows.stamps[-1] < stamp - RECENT_ROWS:
            return
        if (
            reference
            and self._settings.control
            and (known > MATURE_ROWS or abs(self._lean) > TRUSTED * reference.tolerance)
        ):
            return
        self.fit(rows[: len(rows) - min(RECENT_ROWS, known // 8)], loop, stamp)

    def _examine(
        self, rows: BufferedRows, start: int, loop: Loop | None, findings: Findings, first: int
    ) -> int:
        """Judge rows from `start` until the reference changes, and give the row to go on from."""
        reference, count = self.witness.reference, len(rows) - start
        assert reference
        said = self.witness.testify(rows, count, loop)
        readings = np.where(rows.learnable[start:], rows.table[start:, 0], np.nan)
        for i, (stamp, reading, expected) in enumerate(
            zip(rows.stamps[start:].tolist(), readings.tolist(), said.expected.tolist(), strict=True)
        ):
            self._heed_acceptance(stamp, loop)
            if self.witness.reference is not reference:
                return start + i
            self._stamp, row = stamp, start + i
            self._residuals.append(reading - expected)
            known = sorted(each for each in self._residuals if not math.isnan(each))
            residual = known[len(known) // 2] if len(known) > SMOOTHING // 2 else math.nan
            allowance = reference.allowance(expected + residual, expected, float(said.control[i]))
            reason = self._suspicion(said, i, rows.table[row], reading, residual, loop)
            if not math.isnan(residual + expected):
                self._residual = residual
                self._lean += (residual - self._lean) / RECENT_ROWS
                if self.doubt:
                    self._count_agreement(not reason and abs(residual) < AGREED * allowance)
                elif reason or abs(residual) > allowance:
                    self._begin(reason or Reason.INCONSISTENT, stamp, rows, loop)
                elif abs(residual) < TRUSTED * allowance and not self._leaps.waiting:
                    self._trusted_at = stamp
            self._write(findings, row - first, float(said.ahead[i]), allowance)
        return len(rows)

    def _suspicion(
        self, said: Testimony, i: int, row: Floats, reading: float, residual: float, loop: Loop | None
    ) -> Reason | None:
        """Give a reason to doubt that is sharper than the residual's size: a false leap, or a deaf meter."""
        for leap in said.leaps:
            if leap.row == i:
                self._leaps.note(leap, self._stamp, row, self._residual)
        false_leap, aim = self._leaps.any_false(self._stamp, row, residual), loop.aim if loop else 0
        deaf = aim and self._answers.unanswered(self._stamp, reading, residual, float(said.control[i]), aim)
        return Reason.INCONSISTENT if false_leap else Reason.UNANSWERED if deaf else None

    def _count_agreement(self, agrees: bool) -> None:
        """A deaf meter agrees whenever the plant happens to pass its reading, so a flat one stays doubted."""
        self._agreed = self._agreed + 1 if agrees else 0
        relapses = sum(last > self._stamp - RELAPSE_ROWS for _, last in self._spans)
        if self._agreed >= AGREED_ROWS * 4 ** min(relapses, 2) and not self._answers.flat:
            self._end(self._stamp, "The meter and the inputs agree again.")

    def _begin(self, reason: Reason, stamp: int, rows: BufferedRows, loop: Loop | None) -> None:
        control, value = self._settings.control, None
        trusted_at = max(self._trusted_at, stamp - REFIT_ROWS) - SMOOTHING
        if reason == Reason.UNANSWERED:
            trusted_at = min(trusted_at, self._answers.flat_since)
        if control:
            made_at = trusted_at - (loop.response.dead_time if loop and loop.response else 0)
            values = rows.table[
                : rows.stamps.searchsorted(made_at, "right"), self._columns.index(control.input)
            ]
            values = values[np.isfinite(values)][-SMOOTHING:]
            value = float(np.median(values)) if len(values) else None
        self.doubt, self._agreed = Doubt(reason, stamp, trusted_at, value), 0
        target, side = self._settings.target, "above" if self._residual > 0 else "below"
        why = f"{target} reads {abs(self._residual):.3g} {side} what the inputs give; take a sample."
        if control and value is not None:
            when = iso(trusted_at * self._settings.period)
            why += f" All was last trusted at {when}, with {control.input} at {value:.4g}."
        self.records.append(
            DoubtRecord(stamp * self._settings.period, True, why, trusted_at * self._settings.period)
        )

    def _end(self, stamp: int, why: str) -> None:
        assert self.doubt
        trusted_at, period = self.doubt.trusted_at, self._settings.period
        self._spans.append([trusted_at + 1, stamp])
        self.doubt, self._trusted_at = None, stamp
        self._answers.start_again()
        self.records.append(DoubtRecord(stamp * period, False, why, trusted_at * period))

    def _accept(self, stamp: int, why: str) -> None:
        self.witness.shift(stamp, self._residual)
        self._residuals.clear()
        self._leaps.waiting.clear()
        self._residual = self._lean = 0.0
        self._end(stamp, why)

    def _heed_acceptance(self, stamp: int, loop: Loop | None) -> None:
        period = self._settings.period
        given = max(
            (time for time in self.acceptances if self._accepted_at < time < stamp * period), default=0
        )
        self._accepted_at = given or self._accepted_at
        if given and loop:
            loop.accept()
        if not self.doubt:
            return
        if given >= self.doubt.since * period:
            self._accept(stamp, "A person accepted the new level.")
        elif not self._settings.control and (stamp - self.doubt.since) * period >= DAY:
            self._accept(stamp, "The new level has lasted a day and steers no loop, so it is taken as real.")

    def _write(self, findings: Findings, row: int, ahead: float, allowance: float) -> None:
        findings.ahead[row], findings.allowance[row] = ahead, allowance
        findings.widening[row] = self._leaps.widening(self._stamp)
        doubt, control = self.doubt, self._settings.control
        reasons = [doubt.reason.format(self._settings.target)] if doubt else []
        reasons += [
            Reason.JUMP.format(self._columns[self.witness.columns[key]]) for key in self._leaps.waiting
        ]
        findings.reasons[row], findings.doubted[row] = tuple(reasons), bool(reasons)
        if doubt and control and doubt.trusted_input is not None:
            time = doubt.trusted_at * self._settings.period
            findings.last_trusted[row] = LastTrusted(control.input, round(doubt.trusted_input, 6), time)
