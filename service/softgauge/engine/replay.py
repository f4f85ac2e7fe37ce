"""Replay history through a sensor as if it were live."""

from collections.abc import Callable, Iterator, Mapping, Sequence

from softgauge.config import Config
from softgauge.engine.forecast_batch import ForecastBatch
from softgauge.engine.intake.intake import CheckedRows
from softgauge.engine.lab.results import LabResult, from_tag
from softgauge.engine.sensor import Sensor
from softgauge.engine.training.trainer import in_process
from softgauge_connectors.errors import InputError
from softgauge_connectors.reading import Series
from softgauge_connectors.times import EARLIEST, LATEST, iso


def checked_rows(config: Config, name: str, readings: Mapping[str, Series]) -> tuple[Sensor, CheckedRows]:
    """Put all of the readings through a sensor's grid and checks, without forecasting."""
    sensor = Sensor(config, name, in_process(config))
    sensor.add_series(readings)
    return sensor, sensor.load_history(newest_time(readings) or 0)


def trained_on(
    config: Config,
    name: str,
    readings: Mapping[str, Series],
    last: int,
    progress: Callable[[float], None] | None = None,
    lab: Sequence[LabResult] = (),
) -> Sensor:
    """Give a sensor that holds all the readings, and is trained on every row before the one at `last`.

    An inferential sensor needs no training: it learns from each result as that becomes known.
    """
    sensor = Sensor(config, name, in_process(config))
    settings = sensor.settings
    if (tag := settings.lab.tag) and tag in readings:
        lab = [*lab, *from_tag(readings[tag], settings.lab.delay or 0, config.tags[settings.target].bounds)]
    sensor.add_series(readings)
    sensor.add_lab_results(lab)
    sensor.load_history(last - settings.period)
    if not settings.inferential:
        sensor.rebuild(progress)
    return sensor


def trained_before(
    config: Config,
    name: str,
    readings: Mapping[str, Series],
    start: int,
    progress: Callable[[float], None] | None = None,
    lab: Sequence[LabResult] = (),
) -> Sensor:
    """Give the sensor that `import` of the readings before `start`, and then `train`, would."""
    before, last = newest_time(readings, start - 1), newest_time(readings)
    if before is None or last is None or last < start:
        side = "before" if before is None else "from"
        raise InputError(f"the history has no readings {side} {iso(start)}; choose a time inside it")
    sensor = trained_on(config, name, readings, before, progress, lab)
    for _ in sensor.advance(start - 1):
        pass
    return sensor


def replay(sensor: Sensor, readings: Mapping[str, Series]) -> Iterator[ForecastBatch]:
    """Forecast from the rest of the readings, which the sensor holds already."""
    return sensor.advance(newest_time(readings) or 0)


def newest_time(readings: Mapping[str, Series], until: int = LATEST) -> int | None:
    spans = (series.between(EARLIEST, until) for series in readings.values())
    return max((int(series.time[-1]) for series in spans if len(series)), default=None)
