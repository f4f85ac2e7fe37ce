"""From readings to a sensor's rows, through the same grid and checks as the live service."""

from collections.abc import Mapping

from softgauge.config import Config
from softgauge.engine.buffer import MEMORY
from softgauge.engine.sensor import Sensor
from softgauge.engine.training.trainer import in_process
from softgauge.study.split import Split, tail
from softgauge_connectors.errors import InputError
from softgauge_connectors.reading import Series
from softgauge_models.history import History


def rows_until(config: Config, name: str, readings: Mapping[str, Series], until: int | None) -> History:
    """Give as many rows as the service remembers, up to a time or to the target's last reading."""
    sensor, end = _sensor(config, name, readings)
    sensor.load_history(end if until is None else min(until, end))
    return sensor.history()


def split_history(
    config: Config, name: str, readings: Mapping[str, Series], start: int | None, most: int
) -> Split:
    """Split at `start`, with up to the service's memory on each side; by default, at the last fifth."""
    if start is None:
        history = rows_until(config, name, readings, None)
        boundary = tail(history)
    else:
        history, boundary = _around(config, name, readings, start)
    sensor = config.sensors[name]
    split = Split(
        name, sensor, config.training.device, history, boundary, most, config.tags[sensor.target].unit
    )
    split.check()
    return split


def _around(config: Config, name: str, readings: Mapping[str, Series], start: int) -> tuple[History, int]:
    sensor, end = _sensor(config, name, readings)
    period, times = sensor.settings.period, readings[sensor.settings.target].time
    until = min(start - 1, end)
    sensor.load_history(until)
    parts = [sensor.history()]
    # The buffer rolls, so the later rows are taken from it a piece at a time.
    while until < end and sum(map(len, parts[1:])) < MEMORY:
        taken = until // period
        upcoming = int(times.take(times.searchsorted(until), mode="clip"))
        until = min(max(upcoming, until) + MEMORY // 2 * period, end)
        sensor.load_history(until)
        buffered = sensor.history()
        parts.append(buffered[int(buffered.stamps.searchsorted(taken, side="right")) :])
    return History.join(parts)[: len(parts[0]) + MEMORY], len(parts[0])


def _sensor(config: Config, name: str, readings: Mapping[str, Series]) -> tuple[Sensor, int]:
    """Give a sensor that holds the readings, and the time of the last row that its target has."""
    # With no loop, a control input is an input like any other, as in the papers.
    settings = config.sensors[name].model_copy(update={"control": None})
    plain = config.model_copy(update={"sensors": {name: settings}})
    if not len(readings[settings.target]):
        raise InputError(f"the files have no reading of {settings.target}; add history")
    sensor = Sensor(plain, name, in_process(config))
    sensor.add_series(readings)
    return sensor, -(-int(readings[settings.target].time[-1]) // settings.period) * settings.period
