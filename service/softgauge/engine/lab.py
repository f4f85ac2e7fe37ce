"""Laboratory results: match each to what the meter read, check it, and filter it into a limited bias."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from softgauge.config.sensor import SensorSettings
from softgauge.config.tag import TagSettings
from softgauge.engine.buffer import BufferedRows
from softgauge.errors import Conflict
from softgauge.maintenance import MaintenanceEvent
from softgauge_connectors.errors import InputError
from softgauge_connectors.times import EARLIEST, iso

SPOT = 5
"""A sample is compared with at least this many rows either side of it, to average out the meter's noise."""
BLUNDER = 3
"""A difference of this many times the bias limit is a slip of the pen, or another stream's sample."""


@dataclass(frozen=True)
class LabResult:
    """A sample's value, beside the meter's mean while it was taken. A spot sample ends as it starts."""

    sampled_at: int
    sampled_until: int
    value: float
    meter: float


class Laboratory:
    """One sensor's results. Those from before its meter was last recalibrated do not count."""

    def __init__(self, settings: SensorSettings, target: TagSettings) -> None:
        self._settings, self._target = settings, target
        self._results: list[LabResult] = []
        self._recalibrated = EARLIEST
        self.bias: float | None = None
        """What the laboratory reads above the meter, once a result has come."""

    def set_events(self, events: Sequence[MaintenanceEvent]) -> None:
        times = (e.start for e in events if (e.kind, e.subject) == ("recalibration", self._settings.target))
        self._recalibrated = max(times, default=EARLIEST)
        self.set_results(self._results)

    def add(self, result: LabResult) -> None:
        self.set_results([*self._results, result])

    def set_results(self, results: Sequence[LabResult]) -> None:
        """Filter results in order of sampling, so that the order in which they came does not matter."""
        self._results = sorted(results, key=lambda result: result.sampled_at)
        counted, bias = [result for result in self._results if result.sampled_at >= self._recalibrated], 0.0
        for result in counted:
            limit, gap = self._limit(result), result.value - result.meter - bias
            bias = min(max(bias + self._settings.lab.gain * gap, -limit), limit)
        self.bias = bias if counted else None

    def match(self, rows: BufferedRows, start: int, end: int, value: float) -> LabResult:
        """Set a sample taken from `start` to `end` beside the meter's mean over that time, or refuse it."""
        target, period, (low, high) = self._settings.target, self._settings.period, self._target.bounds
        if not low <= value <= high:
            raise InputError(
                f"{value:g} is outside the range of {target}, {self._target.range or (low, high)}"
            )
        if any(result.sampled_at == start for result in self._results):
            raise Conflict(f"this sample is repeated: a result for {iso(start)} is stored already")
        if start < self._recalibrated:
            raise InputError(
                f"the sample was taken before {target} was recalibrated, at {iso(self._recalibrated)}"
            )
        margin, times = max(0, SPOT * period - (end - start) // 2), rows.stamps * period
        meter = rows.table[(times >= start - margin) & (times <= end + margin), 0].astype(np.float64)
        meter = meter[np.isfinite(meter)]
        if len(meter) < max(1, (end - start) // period // 4):
            raise InputError(
                f"{target} has too few good readings around {iso(start)} to compare this sample with; "
                "check the sampling time"
            )
        result = LabResult(start, end, value, float(meter.mean()))
        if abs(value - result.meter) > BLUNDER * self._limit(result):
            raise InputError(
                f"{value:g} is too far from the meter's {result.meter:.4g} at that time to be a bias; "
                "check the value, or raise lab.max_bias"
            )
        return result

    def _limit(self, result: LabResult) -> float:
        return self._settings.lab.max_bias or 0.1 * abs(result.meter)
