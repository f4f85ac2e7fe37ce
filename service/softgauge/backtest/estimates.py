"""Replay an inferential sensor, and gather its estimates."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from softgauge.config.sensor import SensorSettings
from softgauge.engine.lab.status import ResultStatus
from softgauge.engine.replay import newest_time, replay
from softgauge.engine.sensor import Sensor
from softgauge.engine.status import SensorStatus
from softgauge_connectors.errors import InputError
from softgauge_connectors.reading import Series
from softgauge_models.arrays import Floats, Ints


@dataclass(frozen=True)
class Estimated:
    """A row for each origin. Times jump across long gaps. Bad estimates are NaN."""

    name: str
    settings: SensorSettings
    unit: str
    times: Ints
    quality: NDArray[np.str_]
    reasons: list[tuple[str, ...]]
    value: Floats
    """Shape (origins, 1 + steps), as are `lower` and `upper`. Step 0 is the estimate for the origin."""
    lower: Floats
    upper: Floats
    trend: NDArray[np.int8]
    versions: Ints
    limits: Floats
    """The `spec` at each origin."""
    lab: list[ResultStatus]
    """Every result that stood at the end, those from before the replay too."""
    trained: SensorStatus
    """The sensor as the replay ended."""


def replay_estimates(
    sensor: Sensor, unit: str, readings: Mapping[str, Series], progress: Callable[[float], None]
) -> Estimated:
    settings, start, end = sensor.settings, sensor.closed_at or 0, newest_time(readings) or 0
    parts, qualities = [], []
    for batch in replay(sensor, readings):
        estimates = batch.estimates
        assert estimates
        times, paths = batch.block.stamps * settings.period, estimates.paths.copy()
        paths[~estimates.used] = np.nan
        parts.append(
            (
                times,
                paths,
                estimates.trend,
                np.full(len(times), batch.model_version),
                settings.limits(batch.block.table),
            )
        )
        qualities += batch.qualities
        progress((times[-1] - start) / (end - start))
    if not parts:
        raise InputError(
            f"sensor {sensor.name}: less than one period of history follows the start; start earlier"
        )
    sensor.rebuild()  # which says so if the results taught it nothing
    times, paths, trend, versions, limits = map(np.concatenate, zip(*parts, strict=True))
    return Estimated(
        name=sensor.name,
        settings=settings,
        unit=unit,
        times=times,
        quality=np.array([quality for quality, _ in qualities]),
        reasons=[reasons for _, reasons in qualities],
        value=paths[..., 0],
        lower=paths[..., 1],
        upper=paths[..., 2],
        trend=trend.astype(np.int8),
        versions=versions,
        limits=limits,
        lab=sensor.lab_results(),
        trained=sensor.status(),
    )
