"""Doubt a meter that its inputs contradict, and decide when to believe it again.

Without a laboratory the cause cannot be told: a drifting meter, a drifting input and a change in the feed all
look alike. So a doubt blames nothing and corrects nothing. It stops the advice and the learning, and asks for
a sample.
"""

import json
import math
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from softgauge.config.sensor import SensorSettings
from softgauge.engine.buffer import BufferedRows
from softgauge.engine.control.loop import Loop
from softgauge.engine.trust.witness import Leap, Witness
from softgauge.forecast import LastTrusted
from softgauge.reasons import Reason
from softgauge_connectors.times import DAY, iso
from softgauge_models.arrays import Bools, Floats
from softgauge_models.consistency.reference import SMOOTHING
from softgauge_models.state import State

AGREED, AGREED_ROWS = 0.5, 30
"""A doubt ends after this many rows within this share of the allowance."""
TRUSTED = 1 / 3
"""All was last trusted when the residual was last within this share of the allowance."""
FLAT, ANSWERABLE = 1.3, 8.0
"""Moves are unanswered if they should have shifted the reading by this many deviations of its noise, while it
stayed within the first many. A live meter shows the disturbance that called for the moves."""
LOOK_EVERY = 4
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

    @classmethod
    def blank(cls, count: int) -> "Findings":
        return cls([()] * count, [None] * count, np.zeros(count, np.bool_), *np.full((2, count), np.nan))


@dataclass
class _Memory:
    """What the watch carries from row to row. The field names are keys of the checkpoint."""

    residuals: deque[float] = field(default_factory=lambda: deque(maxlen=SMOOTHING))
    readings: deque[float] = field(default_factory=deque)
    flat_since: list[float] = field(default_factory=list)
    """The stamp, the control input's effect and the residual when the reading was last seen to move."""
    stamp: int = 0
    residual: float = 0.0
    lean: float = 0.0
    agreed: int = 0
    trusted_at: int = 0
    refit_at: int = 0
    accepted_at: int = 0
    """The time of the last acceptance that has been heeded."""
    leaps: dict[str, list[float]] = field(default_factory=dict)
    """For each input that has leapt: the stamp of its verdict, its size, its effect, the residual and the
    input's value before it."""
    spans: list[list[int]] = field(default_factory=list)
    """The first and last stamps of each past doubt."""


class Watch:
    def __init__(self, settings: SensorSettings, columns: tuple[str, ...]) -> None:
        self._settings, self._columns = settings, columns
        self.witness = Witness(settings, columns)
        self.doubt: Doubt | None = None
        self.records: list[DoubtRecord] = []
        """Until someone takes them."""
        self.acceptances: list[int] = []
        """The times at which a person has confirmed the level."""
        self._memory = _Memory()

    def fit(self, rows: BufferedRows, loop: Loop | None, stamp: int) -> None:
        self.witness.fit(rows, loop)
        if self.doubt and not self.witness.reference:
            self._end(stamp, "The inputs of the new model cannot judge the meter.")
        self._memory.refit_at = stamp + min(max(int(rows.learnable.sum()) // 4, 60), REFIT_ROWS)

    def resume(self, records: Sequence[DoubtRecord]) -> None:
        """Take over the doubts of an earlier model, oldest first, so that a new one learns no fault."""
        period = self._settings.period
        self._memory.spans = [
            [r.trusted_at // period + 1, r.time // period] for r in records if not r.doubted
        ]
        if records and (last := records[-1]).doubted:
            self.doubt = Doubt(Reason.INCONSISTENT, last.time // period, last.trusted_at // period, None)

    def barred(self) -> list[tuple[int, int]]:
        """Give the spans of stamps that must not be learned from, each from when all was last trusted."""
        standing = [(self.doubt.trusted_at + 1, 2**62)] if self.doubt else []
        return [*((first, last) for first, last in self._memory.spans), *standing]

    def examine(
        self, rows: BufferedRows, count: int, loop: Loop | None, training_rows: Callable[[], BufferedRows]
    ) -> Findings:
        """Judge the last `count` rows."""
        findings, memory, start = Findings.blank(count), self._memory, len(rows) - count
        while memory.refit_at and start < len(rows):
            if (stamp := int(rows.stamps[start])) >= memory.refit_at:
                self._refit(training_rows()[:start], loop, stamp)
            end = max(int(rows.stamps.searchsorted(memory.refit_at)), start + 1)
            if self.witness.reference:
                end = self._examine(rows[:end], start, loop, findings, len(rows) - count)
            start = end
        return findings

    def confirm(self, sampled_at: int, lab_less_meter: float) -> bool:
        """End a doubt if a sample that was taken during it lies nearer the meter than the inputs' figure."""
        doubt, reference = self.doubt, self.witness.reference
        if not (doubt and reference and sampled_at >= doubt.since * self._settings.period):
            return False
        if abs(lab_less_meter) > min(reference.tolerance, abs(lab_less_meter + self._memory.residual)):
            return False
        self._accept(self._memory.stamp, f"The sample of {iso(sampled_at)} bears the meter out.")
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
            "residual": self._memory.residual,
            "summary": words,
        }

    def state(self) -> State:
        doubt = self.doubt and (
            self.doubt.reason.value,
            self.doubt.since,
            self.doubt.trusted_at,
            self.doubt.trusted_input,
        )
        saved = {"witness": self.witness.stored(), "doubt": doubt, "memory": vars(self._memory)}
        return {"watch": np.frombuffer(json.dumps(saved, default=list).encode(), np.uint8).copy()}

    def restore(self, state: State) -> None:
        saved = json.loads(state["watch"].tobytes())
        self.witness.restore(saved["witness"])
        self.doubt = saved["doubt"] and Doubt(Reason(saved["doubt"][0]), *saved["doubt"][1:])
        memory = saved["memory"]
        queues = {"readings": deque(memory["readings"]), "residuals": deque(memory["residuals"], SMOOTHING)}
        self._memory = _Memory(**memory | queues)

    def _refit(self, rows: BufferedRows, loop: Loop | None, stamp: int) -> None:
        memory, reference, known = self._memory, self.witness.reference, int(rows.learnable.sum())
        memory.refit_at = stamp + RECENT_ROWS
        memory.spans = [span for span in memory.spans if len(rows) and span[1] >= rows.stamps[0]]
        if self.doubt or memory.leaps or not len(rows) or rows.stamps[-1] < stamp - RECENT_ROWS:
            return
        if (
            reference
            and self._settings.control
            and (known > MATURE_ROWS or abs(memory.lean) > TRUSTED * reference.tolerance)
        ):
            return
        self.fit(rows[: len(rows) - min(RECENT_ROWS, known // 8)], loop, stamp)

    def _examine(
        self, rows: BufferedRows, start: int, loop: Loop | None, findings: Findings, first: int
    ) -> int:
        """Judge rows from `start` until the reference changes, and give the row to go on from."""
        memory, reference, count = self._memory, self.witness.reference, len(rows) - start
        assert reference
        said = self.witness.testify(rows, count, loop)
        readings = np.where(rows.learnable[start:], rows.table[start:, 0], np.nan)
        for i, (stamp, reading, expected) in enumerate(
            zip(rows.stamps[start:].tolist(), readings.tolist(), said.expected.tolist(), strict=True)
        ):
            self._heed_acceptance(stamp, loop)
            if self.witness.reference is not reference:
                return start + i
            memory.stamp, row = stamp, start + i
            memory.residuals.append(reading - expected)
            known = sorted(each for each in memory.residuals if not math.isnan(each))
            residual = known[len(known) // 2] if len(known) > SMOOTHING // 2 else math.nan
            allowance = reference.allowance(expected + residual, expected, float(said.control[i]))
            for leap in (leap for leap in said.leaps if leap.row == i):
                self._note_leap(leap, stamp, float(rows.table[row, self.witness.columns[leap.key]]))
            reason = self._judge_leaps(stamp, residual, rows.table[row]) if memory.leaps else None
            if (
                loop
                and loop.response
                and self._unanswered(reading, residual, float(said.control[i]), loop.aim)
            ):
                reason = reason or Reason.UNANSWERED
            if not math.isnan(residual + expected):
                self._judge(
                    stamp,
                    residual,
                    allowance,
                    reason,
                    rows[: row + 1] if reason or abs(residual) > allowance else None,
                    loop,
                )
            self._write(findings, row - first, float(said.ahead[i]), allowance)
        return len(rows)

    def _judge(
        self,
        stamp: int,
        residual: float,
        allowance: float,
        reason: Reason | None,
        rows: BufferedRows | None,
        loop: Loop | None,
    ) -> None:
        memory = self._memory
        memory.residual = residual
        memory.lean += (residual - memory.lean) / RECENT_ROWS
        if self.doubt:
            alive = self.doubt.reason != Reason.UNANSWERED or not self._flat()
            memory.agreed = (
                memory.agreed + 1 if abs(residual) < AGREED * allowance and alive and not reason else 0
            )
            if memory.agreed >= AGREED_ROWS:
                self._end(stamp, "The meter and the inputs agree again.")
        elif rows is not None:
            self._begin(reason or Reason.INCONSISTENT, stamp, rows, loop)
        elif abs(residual) < TRUSTED * allowance and not memory.leaps:
            memory.trusted_at = stamp

    def _begin(self, reason: Reason, stamp: int, rows: BufferedRows, loop: Loop | None) -> None:
        memory, control, value = self._memory, self._settings.control, None
        trusted_at = max(memory.trusted_at, stamp - REFIT_ROWS) - SMOOTHING
        if reason == Reason.UNANSWERED:
            trusted_at = min(trusted_at, int(memory.flat_since[0]) - len(memory.readings))
        if control:
            made_at = trusted_at - (loop.response.dead_time if loop and loop.response else 0)
            values = rows.table[
                : rows.stamps.searchsorted(made_at, "right"), self._columns.index(control.input)
            ]
            values = values[np.isfinite(values)][-SMOOTHING:]
            value = float(np.median(values)) if len(values) else None
        self.doubt, memory.agreed = Doubt(reason, stamp, trusted_at, value), 0
        target, side = self._settings.target, "above" if memory.residual > 0 else "below"
        why = f"{target} reads {abs(memory.residual):.3g} {side} what the inputs give; take a sample."
        if control and value is not None:
            when = iso(trusted_at * self._settings.period)
            why += f" All was last trusted at {when}, with {control.input} at {value:.4g}."
        self.records.append(
            DoubtRecord(stamp * self._settings.period, True, why, trusted_at * self._settings.period)
        )

    def _end(self, stamp: int, why: str) -> None:
        assert self.doubt
        trusted_at, period = self.doubt.trusted_at, self._settings.period
        self._memory.spans.append([trusted_at + 1, stamp])
        self.doubt, self._memory.trusted_at, self._memory.flat_since = None, stamp, []
        self.records.append(DoubtRecord(stamp * period, False, why, trusted_at * period))

    def _accept(self, stamp: int, why: str) -> None:
        memory = self._memory
        self.witness.shift(stamp, memory.residual)
        for each in (memory.residuals, memory.readings, memory.leaps):
            each.clear()
        memory.residual = memory.lean = 0.0
        self._end(stamp, why)

    def _heed_acceptance(self, stamp: int, loop: Loop | None) -> None:
        memory, period = self._memory, self._settings.period
        given = max(
            (time for time in self.acceptances if memory.accepted_at < time < stamp * period), default=0
        )
        memory.accepted_at = given or memory.accepted_at
        if given and loop:
            loop.accept()
        if not self.doubt:
            return
        if given >= self.doubt.since * period:
            self._accept(stamp, "A person accepted the new level.")
        elif not self._settings.control and (stamp - self.doubt.since) * period >= DAY:
            self._accept(stamp, "The new level has lasted a day and steers no loop, so it is taken as real.")

    def _note_leap(self, leap: Leap, stamp: int, value: float) -> None:
        key, memory = leap.key, self._memory
        if key not in memory.leaps or abs(value - memory.leaps[key][4]) > abs(memory.leaps[key][1]):
            before = memory.leaps[key][3:] if key in memory.leaps else (memory.residual, value - leap.size)
            size = value - before[1]
            memory.leaps[key] = [stamp + leap.wait, size, leap.effect * size / leap.size, *before]

    def _judge_leaps(self, stamp: int, residual: float, row: Floats) -> Reason | None:
        """A leap is false if the meter has shown under half of it. One that came back needs no verdict."""
        verdict = None
        for key, (due, size, effect, residual_before, before) in list(self._memory.leaps.items()):
            column = self.witness.columns[key]
            if abs(row[column] - before) < abs(size) / 3 and stamp < due - SMOOTHING:
                del self._memory.leaps[key]
            elif stamp >= due and not math.isnan(residual):
                del self._memory.leaps[key]
                if (residual_before - residual) / effect > 0.5:
                    verdict = Reason.INCONSISTENT
                else:
                    self.witness.allow(key, size)
        return verdict

    def _unanswered(self, reading: float, residual: float, control: float, aim: int) -> bool:
        """Tell whether the loop's moves have all gone into the residual while the reading was flat."""
        memory = self._memory
        if math.isnan(reading + residual):
            return False
        memory.readings.append(reading)
        if len(memory.readings) > (window := min(max(4 * aim, 48), 240)):
            memory.readings.popleft()
        if memory.stamp % LOOK_EVERY or len(memory.readings) < window:
            return False
        if not (memory.flat_since and self._flat()):
            memory.flat_since = [memory.stamp, control, residual]
            return False
        shift = min(abs(control - memory.flat_since[1]), abs(residual - memory.flat_since[2]))
        return shift > ANSWERABLE * float(np.std(memory.readings))

    def _flat(self) -> bool:
        readings = np.array(self._memory.readings)
        return len(readings) > SMOOTHING and bool(
            readings.std() < FLAT * np.diff(readings).std() / math.sqrt(2)
        )

    def _write(self, findings: Findings, row: int, ahead: float, allowance: float) -> None:
        findings.ahead[row], findings.allowance[row] = ahead, allowance
        doubt, control = self.doubt, self._settings.control
        reasons = [doubt.reason.format(self._settings.target)] if doubt else []
        reasons += [
            Reason.JUMP.format(self._columns[self.witness.columns[key]]) for key in self._memory.leaps
        ]
        findings.reasons[row], findings.doubted[row] = tuple(reasons), bool(reasons)
        if doubt and control and doubt.trusted_input is not None:
            time = doubt.trusted_at * self._settings.period
            findings.last_trusted[row] = LastTrusted(control.input, round(doubt.trusted_input, 6), time)
