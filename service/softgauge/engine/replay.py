"""Replay history through a sensor as if it were live."""

from collections.abc import Callable, Iterator, Mapping

from softgauge.config import Config
from softgauge.engine import Sensor
from softgauge.engine.forecast_batch import ForecastBatch
from softgauge.engine.intake.intake import CheckedRows
from softgauge.engine.training.scheduler import Trainer
from softgauge.live.workers import Inline
from softgauge.store.readings import EARLIEST, LATEST
from softgauge_connectors.errors import InputError
from softgauge_connectors.reading import Series
from softgauge_connectors.times import iso


def in_process(config: Config) -> Trainer:
    return Trainer(Inline(), config.training.device, wait=True)


def checked_rows(config: Config, name: str, readings: Mapping[str, Series]) -> tuple[Sensor, CheckedRows]:
    """Put all of the readings through a sensor's grid and checks, without forecasting."""
    sensor = Sensor(config, name, in_process(config))
    sensor.add_series(readings)
    return sensor, sensor.load_history(_newest(readings, LATEST) or 0)


def trained_before(
    config: Config,
    name: str,
    readings: Mapping[str, Series],
    start: int,
    progress: Callable[[float], None] | None = None,
) -> Sensor:
    """Give the sensor that `import` of the readings before `start`, and then `train`, would."""
    before, last = _newest(readings, start - 1), _newest(readings, LATEST)
    if before is None or last is None or last < start:
        side = "before" if before is None else "from"
        raise InputError(f"the history has no readings {side} {iso(start)}; choose a time inside it")
    sensor = Sensor(config, name, in_process(config))
    sensor.add_series(readings)
    sensor.load_history(before - sensor.settings.period)
    sensor.train(progress)
    for _ in sensor.advance(start - 1):
        pass
    return sensor


def replay(sensor: Sensor, readings: Mapping[str, Series]) -> Iterator[ForecastBatch]:
    """Forecast from the rest of the readings, which the sensor holds already."""
    return sensor.advance(_newest(readings, LATEST) or 0)


def _newest(readings: Mapping[str, Series], until: int) -> int | None:
    spans = (series.between(EARLIEST, until) for series in readings.values())
    return max((int(series.time[-1]) for series in spans if len(series)), default=None)
