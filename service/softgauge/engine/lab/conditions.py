"""What the meter and the inputs read while each sample was taken. It is kept after those rows have gone."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from softgauge.config.sensor import SensorSettings
from softgauge.engine.buffer import Buffer, BufferedRows
from softgauge.engine.lab.results import LabResult, Span
from softgauge_connectors.times import HOUR, LATEST
from softgauge_models.arrays import Floats
from softgauge_models.laboratory.delays import Delays, hold
from softgauge_models.laboratory.estimator import REMEMBERED
from softgauge_models.state import State

SPOT = 5
"""A sample is compared with at least this many rows either side of it, to average out the meter's noise."""


@dataclass(frozen=True)
class Conditions:
    meter: float = math.nan
    features: Floats | None = None
    """None where the plant was stopped, nothing was read, or the sample's rows are still to close."""


def stamps_of(span: Span, period: int) -> tuple[int, int]:
    """Give the first and the last row of a sample."""
    last = -(-span[1] // period)
    return min(span[0] // period + 1, last), last


def oldest_unknown(settings: SensorSettings, events: Sequence[LabResult], saved: State, first: int) -> int:
    """Give the time from which readings would tell of the samples, after `first`, that a checkpoint lacks."""
    known = set(map(tuple, saved["spans"].tolist())) if saved else set()
    spans = sorted({event.span for event in events})[-REMEMBERED:]
    starts = (span[0] for span in spans if span[1] >= first and span not in known)
    return min(starts, default=LATEST) - (_delays(settings).lookback + 1) * settings.period


def _delays(settings: SensorSettings) -> Delays:
    return Delays(min(max(6 * HOUR // settings.period, 4), 256))


class SampleRows:
    """Every recent row, with or without a target, and the conditions that have been taken from them."""

    def __init__(self, settings: SensorSettings, columns: tuple[str, ...]) -> None:
        self._period, self._spot = settings.period, 0 if settings.inferential else SPOT
        control = [settings.control.input] if settings.control else []
        ignored = settings.control and settings.control.input_setpoint
        self.inputs = tuple(tag for tag in dict.fromkeys((*settings.inputs, *control)) if tag != ignored)
        self.columns = np.array([columns.index(tag) for tag in self.inputs], np.int64)
        self.delays = _delays(settings)
        self.settled: dict[Span, Conditions] = {}
        """For each sample whose rows have all closed."""
        self._buffer = Buffer(len(columns), 0)

    @property
    def rows(self) -> BufferedRows:
        return self._buffer.rows

    def append(self, rows: BufferedRows) -> None:
        self._buffer.append(rows)

    def last_needed(self, span: Span) -> int:
        return max(stamps_of(span, self._period)[1], (span[1] + self._margin(span)) // self._period)

    def held(self, start: int, end: int) -> Floats:
        """Give the inputs in the rows from `start` to before `end`, each gap or stop filled from before."""
        rows, out = self.rows, np.empty((end - start, len(self.inputs)))
        hold(rows.table, rows.stopped, self.columns, start, out)
        return out

    def conditions(self, span: Span) -> Conditions:
        """Until its last row has closed, a sample has only the meter's mean so far."""
        if span in self.settled:
            return self.settled[span]
        found = Conditions(self._meter(span))
        if len(stamps := self.rows.stamps) and stamps[0] <= self.last_needed(span) <= stamps[-1]:
            found = self.settled[span] = replace(found, features=self._features(span))
        return found

    def covers(self, span: Span) -> bool:
        """Say whether the meter or an input was read while a sample was taken from the running plant."""
        return math.isfinite(self._meter(span)) or self._features(span) is not None

    def state(self) -> State:
        spans = sorted(self.settled)[-REMEMBERED:]
        features = np.full((len(spans), len(self.delays.windows), len(self.inputs)), np.inf)
        for row, span in zip(features, spans, strict=True):
            if (own := self.settled[span].features) is not None:
                row[:] = own
        meter = np.array([self.settled[span].meter for span in spans])
        return {"spans": np.array(spans, np.int64).reshape(-1, 2), "meter": meter, "features": features}

    def restore(self, state: State, loaded_from: int) -> None:
        """Take up the samples that the rows loaded since the stamp `loaded_from` cannot tell of."""
        saved = zip(
            map(tuple, state["spans"].tolist()), state["meter"].tolist(), state["features"], strict=True
        )
        for span, meter, features in saved:
            if stamps_of(span, self._period)[0] < loaded_from + self.delays.lookback:
                self.settled[span] = Conditions(meter, None if np.isinf(features).all() else features)

    def _margin(self, span: Span) -> int:
        return max(0, self._spot * self._period - (span[1] - span[0]) // 2)

    def _meter(self, span: Span) -> float:
        (start, end), rows, margin = span, self.rows, self._margin(span)
        around = -(-(start - margin) // self._period), (end + margin) // self._period + 1
        readings = rows.table[slice(*rows.stamps.searchsorted(around)), 0]
        readings = readings[np.isfinite(readings)]
        enough = self._spot and len(readings) >= max(1, (end - start) // self._period // 4)
        return float(readings.mean()) if enough else math.nan

    def _features(self, span: Span) -> Floats | None:
        (first, last), rows, before = stamps_of(span, self._period), self.rows, self.delays.lookback - 1
        start, end, near = rows.stamps.searchsorted((first, last + 1, first - before)).tolist()
        running = ~rows.stopped[start:end]
        if 4 * running.sum() <= last - first or np.isnan(rows.table[near:end, self.columns]).all():
            return None
        return self.delays.features(self.held(start - before, end), running)
