"""Laboratory results: match each to what the meter read, check it, and filter it into a limited bias."""

from collections.abc import Sequence

import numpy as np

from softgauge.config.sensor import LabSettings, SensorSettings
from softgauge.engine.buffer import BufferedRows
from softgauge.maintenance import LabResult
from softgauge_connectors.errors import InputError
from softgauge_connectors.times import iso

SPOT = 5
"""A sample is compared with at least this many rows either side of it, to average out the meter's noise."""
BLUNDER = 3
"""A difference of this many times the bias limit is a slip of the pen, or another stream's sample."""


def match(settings: SensorSettings, rows: BufferedRows, start: int, end: int, value: float) -> LabResult:
    """Set a sample taken from `start` to `end` beside the meter's mean over that time."""
    margin = max(0, SPOT * settings.period - (end - start) // 2)
    times = rows.stamps * settings.period
    meter = rows.table[(times >= start - margin) & (times <= end + margin), 0].astype(np.float64)
    meter = meter[np.isfinite(meter)]
    if len(meter) < max(1, (end - start) // settings.period // 4):
        raise InputError(
            f"{settings.target} has too few good readings around {iso(start)} to compare this sample with; "
            "check the sampling time"
        )
    result = LabResult(start, end, value, float(meter.mean()))
    if abs(value - result.meter) > BLUNDER * _limit(settings.lab, result):
        raise InputError(
            f"{value:g} is too far from the meter's {result.meter:.4g} at that time to be a bias; "
            "check the value, or raise lab.max_bias"
        )
    return result


def filtered_bias(settings: LabSettings, results: Sequence[LabResult]) -> float | None:
    """Filter results in order of sampling, so that the order in which they came does not matter."""
    bias = 0.0
    for result in results:
        limit = _limit(settings, result)
        bias = float(np.clip(bias + settings.gain * (result.value - result.meter - bias), -limit, limit))
    return bias if results else None


def _limit(settings: LabSettings, result: LabResult) -> float:
    return settings.max_bias or 0.1 * abs(result.meter)
