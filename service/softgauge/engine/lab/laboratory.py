"""One sensor's laboratory results. All that follows from them depends only on those that now stand."""

import bisect
import heapq
import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import compress

import numpy as np

from softgauge.config.sensor import SensorSettings
from softgauge.config.tag import TagSettings
from softgauge.engine.buffer import MEMORY, BufferedRows
from softgauge.engine.intake.intake import CheckedRows
from softgauge.engine.intake.running import PAUSED
from softgauge.engine.lab.conditions import SampleRows
from softgauge.engine.lab.register import Register
from softgauge.engine.lab.results import LabResult, Span
from softgauge.engine.lab.status import HELD, ResultStatus
from softgauge.engine.quality import Qualities
from softgauge.errors import Conflict
from softgauge.maintenance import OPEN, MaintenanceEvent
from softgauge.reasons import Reason
from softgauge_connectors.errors import InputError
from softgauge_connectors.times import DAY, EARLIEST, iso
from softgauge_models.arrays import Bools, Floats, Ints
from softgauge_models.laboratory.estimator import Sample
from softgauge_models.laboratory.meter_check import check_meter
from softgauge_models.laboratory.screening import screen
from softgauge_models.state import State


class Laboratory:
    """It is told of events at any time, and `settle` takes up those that are known by a row."""

    def __init__(self, settings: SensorSettings, target: TagSettings, columns: tuple[str, ...]) -> None:
        self._settings, self._target = settings, target
        self.rows = SampleRows(settings, columns)
        self._register = Register(settings.period)
        self._coming: list[LabResult] = []
        self._open: list[tuple[int, Span]] = []
        """A heap of the samples whose conditions are not settled, by the last row that each needs."""
        self._events: Sequence[MaintenanceEvent] = ()
        self._first_stamp: int | None = None
        self._in_use = settings.inferential or bool(settings.control and settings.control.ride_through)
        self._arrived: list[Span] = []
        self._last_known: dict[Span, int] = {}
        self._judge()

    # What it is told

    def begin(self, rows: BufferedRows) -> None:
        """Start to keep rows, from those of the meter's buffer. Many sensors never get a result."""
        if not self._in_use:
            self._in_use = True
            self._keep(rows)

    def add(self, events: Sequence[LabResult]) -> None:
        for event in events:
            bisect.insort(self._coming, event, key=lambda each: each.known_at)
            self._last_known[event.span] = max(event.known_at, self._last_known.get(event.span, EARLIEST))
            heapq.heappush(self._open, (self.rows.last_needed(event.span), event.span))

    def set_events(self, events: Sequence[MaintenanceEvent]) -> None:
        self._events, self._changed = events, True

    def keep(self, block: CheckedRows) -> None:
        if self._in_use:
            self._keep(
                BufferedRows(block.stamps, block.table, block.learnable, block.state >= PAUSED, block.fresh)
            )

    def settle(self, stamp: int) -> int:
        """Take up what is known by the row `stamp`, and give the next row before which to call again."""
        period = self._settings.period
        known = bisect.bisect(self._coming, stamp * period, key=lambda each: each.known_at)
        for event in self._coming[:known]:
            self._register.put(event, self.rows.conditions(event.span))
            self._arrived.append(event.span)
        del self._coming[:known]
        if known or self._changed:
            self._judge()
        return min(-(-self._coming[0].known_at // period) if self._coming else OPEN, self._unsettled(stamp))

    def take_news(self) -> list[tuple[int, float]]:
        """Give each new result's sampling time, and what it reads above the meter as the loop reads that."""
        table, news = self._register.table, []
        for at in map(self._register.find, [] if self._settings.inferential else self._arrived):
            if at is not None and self._compared[at]:
                before = int(self._compared[:at].sum())
                bias = self._check.bias[before - 1] if before and self._lab_scale else 0
                news.append(
                    (int(table["sampled_at"][at]), float(table["value"][at] - table["meter"][at] - bias))
                )
        self._arrived = []
        return news

    def state(self) -> State:
        return self.rows.state()

    def restore(self, state: State) -> None:
        if state:
            self.rows.restore(state, OPEN if self._first_stamp is None else self._first_stamp)
            for result in list(self._register.results):
                self._take_conditions(result.span, again=True)
            self._judge()

    # Its rules

    def check(self, result: LabResult, *, correction: bool) -> LabResult:
        """Refuse a result that a person has given, or give it as it is to be stored."""
        target, (low, high), start = self._settings.target, self._target.bounds, iso(result.sampled_at)
        at = self._register.find(result.span)
        old = [] if at is None else [self._register.results[at]]
        old = [*old, *(event for event in self._coming if event.span == result.span)][-1:]
        if result.value is not None and not low <= result.value <= high:
            raise InputError(
                f"{result.value:g} is outside the range of {target}, {self._target.range or (low, high)}"
            )
        if old and old[0].value is not None:
            if not correction:
                raise Conflict(f"this sample is repeated: a result for {start} is stored already")
        elif correction:
            raise Conflict(f"no result of {target} was sampled at {start}")
        elif not self._settings.inferential:
            if result.sampled_at < self._recalibrated:
                raise InputError(
                    f"the sample was taken before {target} was recalibrated, at {iso(self._recalibrated)}"
                )
            if not self.rows.covers(result.span):
                raise InputError(
                    f"there are too few good readings around {start} to compare this sample with; "
                    "check the sampling time"
                )
        return replace(result, known_at=max(result.known_at, self._last_known.get(result.span, EARLIEST)))

    # What it tells

    def biases(self, stamps: Ints) -> Floats | None:
        """Give what the laboratory reads above the meter. An overdue bias that steers no loop fades."""
        if not len(self._check.bias):
            return None
        late = (stamps * self._settings.period - self.overdue_at).clip(0) * (not self._lab_scale)
        return np.asarray(self._check.bias[-1] * np.exp(-late / max(self._allowance, DAY)))

    @property
    def meter_drift(self) -> bool:
        return bool((self._check.unfollowed if self._lab_scale else self._check.drifted)[-1:].any())

    @property
    def noise(self) -> float | None:
        return float(self._check.noise[-1]) if len(self._check.noise) else None

    @property
    def newest_is_held(self) -> bool:
        return bool(self._held[-1:].any())

    def doubt(self, stamps: Ints, qualities: Qualities) -> Qualities:
        """Add what the laboratory has against forecasts from the meter."""
        drift = (Reason.METER_DRIFT.format(self._settings.target),) if self.meter_drift else ()
        if not drift and not (self._lab_scale and stamps[-1] * self._settings.period > self.overdue_at):
            return qualities
        late = (stamps * self._settings.period > self.overdue_at) & self._lab_scale
        doubts = (drift + (Reason.LAB_OVERDUE.format(),) * each for each in late.tolist())
        return [
            ("uncertain", (*reasons, *more)) if more and quality != "bad" else (quality, reasons)
            for (quality, reasons), more in zip(qualities, doubts, strict=True)
        ]

    def results(self, start: int, most: int | None) -> list[ResultStatus]:
        check, described = self._check, []
        places = np.cumsum(self._compared) - 1
        for at in np.flatnonzero(self._register.table["sampled_until"] >= start)[-(most or 0) :].tolist():
            *sample, _, _ = self._register.table[at].tolist()
            used, place = bool(self._compared[at] or self._learned[at]), places[at]
            described.append(ResultStatus(*sample, HELD.get(self._held[at]), used))  # type: ignore[call-arg]
            if self._compared[at]:
                bias, chart, drifted = (
                    each[place].item() for each in (check.bias, check.chart, check.drifted)
                )
                described[-1] = replace(described[-1], bias=bias, chart=chart, drifted=drifted)
        return described

    @property
    def _lab_scale(self) -> bool:
        return self._settings.control is not None and self._settings.control.scale == "lab"

    @property
    def _recalibrated(self) -> int:
        return max((each.start for each in self._of_target("recalibration")), default=EARLIEST)

    def _of_target(self, kind: str) -> list[MaintenanceEvent]:
        return [each for each in self._events if (each.kind, each.subject) == (kind, self._settings.target)]

    def _keep(self, rows: BufferedRows) -> None:
        """Take rows in pieces that cannot push an open sample's rows out."""
        if self._first_stamp is None and len(rows):
            self._first_stamp = int(rows.stamps[0])
        for start in range(0, len(rows), MEMORY // 4):
            self.rows.append(rows[start : start + MEMORY // 4])
            while self._open and self._open[0][0] <= self.rows.rows.stamps[-1]:
                self._take_conditions(heapq.heappop(self._open)[1])

    def _unsettled(self, stamp: int) -> int:
        return max(self._open[0][0], stamp) + 1 if self._open else OPEN

    def _take_conditions(self, span: Span, *, again: bool = False) -> None:
        again |= span not in self.rows.settled
        conditions, at = self.rows.conditions(span), self._register.find(span)
        if again and at is not None:
            self._register.put(self._register.results[at], conditions)
            self._changed = True

    def _judge(self) -> None:
        table, settings, self._changed = self._register.table, self._settings, False
        counts = self._counts(table["sampled_at"], table["sampled_until"])
        meter = np.where(table["sampled_at"] >= self._recalibrated, table["meter"], np.nan)
        limits = np.full(len(table), settings.lab.max_bias) if settings.lab.max_bias else np.abs(meter) / 10
        self._held = np.zeros(len(table), np.int64)
        self._held[counts] = screen(
            table["value"][counts], meter[counts], limits[counts], table["confirmed"][counts]
        )
        counts &= self._held == 0
        self._compared, self._learned = counts & np.isfinite(meter), counts & table["has_inputs"]
        gaps = (table["value"] - meter)[self._compared]
        self._check = check_meter(gaps, limits[self._compared], settings.lab.gain, settings.tolerance)
        self.samples: list[Sample] = list(compress(self._register.samples, self._learned.tolist()))
        """The results from which the target can be estimated. It is a new list after each change."""
        heeded = self._learned if settings.inferential else self._compared | self._learned
        ends, known = table["sampled_until"][heeded][-30:], table["known_at"][heeded][-30:]
        self._allowance = settings.lab.overdue or _allowance(ends, known, settings.lab.delay)
        self.overdue_at = int(ends[-1]) + self._allowance if len(ends) else OPEN

    def _counts(self, starts: Ints, ends: Ints) -> Bools:
        """Leave out samples in an exclusion, and those in an old unit, which end with a recalibration."""
        barred = [each for each in self._events if each.kind == "exclusion"]
        barred += [each for each in self._of_target("outage") if 0 <= self._recalibrated - each.until <= 1]
        counts = starts >= (self._recalibrated if self._settings.inferential else EARLIEST)
        for each in barred:
            counts &= (ends < each.start) | (starts > each.until)
        return counts


def _allowance(ends: Ints, known: Ints, delay: int | None) -> int:
    """Allow for two missed samples or, in a laboratory that works days only, for its nights."""
    gaps = np.sort(np.diff(ends))
    if len(gaps := gaps[gaps > 0]) < 3:
        return 2 * DAY + (delay or 0)
    usual, long = gaps[len(gaps) // 2], gaps[math.ceil(0.8 * len(gaps)) - 1]
    reported = min((known - ends)[-10:].min(), 4 * usual) if delay is None else delay
    return int(max(3 * usual, 1.5 * long) + reported)
