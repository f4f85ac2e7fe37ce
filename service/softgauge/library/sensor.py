"""One sensor inside a Python program, on the engine that the service runs."""

import math
from collections.abc import Mapping, Sequence
from typing import Self

import numpy as np
import pandas as pd

from softgauge.api.answers import ForecastAnswer, WhatIfAnswer
from softgauge.config import Config
from softgauge.engine import sensor as engine
from softgauge.engine.lab.results import LabResult
from softgauge.engine.replay import newest_time, trained_on
from softgauge.engine.status import SensorStatus
from softgauge.engine.training.trainer import in_process
from softgauge.forecast import Forecast, what_if_document
from softgauge.library.history import sensor_readings, was_read
from softgauge.library.lab import lab_events
from softgauge.library.moments import When, parse_time
from softgauge_connectors.errors import InputError
from softgauge_connectors.reading import Reading
from softgauge_connectors.settings import suggest
from softgauge_connectors.times import iso


class Sensor:
    """Its time moves only with `step`. It keeps nothing on disk, and trains in the calling thread.

    A call that raises `InputError` has changed nothing.
    """

    def __init__(self, config: Config, name: str) -> None:
        (self.name,) = config.sensor_names([name])
        self._config, self._unit = config, config.units[name]
        self._engine = engine.Sensor(config, name, in_process(config))
        self._time: int | None = None
        self._forecast: Forecast | None = None

    def fit(self, history: pd.DataFrame, lab: pd.DataFrame | None = None) -> Self:
        """Start afresh, and train on a history. Without this, it trains by itself once it has seen enough.

        Each of the `lab` results counts from its `reported_at`, even if that is after the history's end.
        """
        readings = sensor_readings(self._config, [self.name], history)
        if (last := newest_time(readings)) is None:
            raise InputError("the history has no readings")
        results = lab_events(self._config, [self.name], lab).get(self._engine.settings.target, ())
        sensor = trained_on(self._config, self.name, readings, last, lab=results)
        self._engine, self._forecast = sensor, None
        self._advance(last)
        return self

    def step(self, time: When, readings: Mapping[str, float | None]) -> ForecastAnswer:
        """Take one moment's readings, and give what a poll would then. None or NaN is a bad reading.

        A tag that is left out has no new reading, so its last one stands for its `max_age`.
        """
        now = parse_time(time, self._config.plant.timezone)
        if self._time is not None and now <= self._time:
            raise InputError(
                f"time goes back or repeats: {iso(now)} is not after {iso(self._time)}; "
                "give each moment once, with all of its tags"
            )
        numbers = {tag: self._number(tag, value) for tag, value in readings.items()}
        for (tag, value), read in zip(numbers.items(), was_read(np.array([*numbers.values()])), strict=True):
            if read and tag in self._engine.columns:
                good = math.isfinite(value)
                self._engine.add(Reading(tag, now, value if good else math.nan, good))
        return ForecastAnswer.model_validate(self._advance(now).document(self._unit))

    def add_lab_result(
        self,
        sampled_at: When,
        value: float | None,
        *,
        sampled_until: When | None = None,
        confirmed: bool = False,
        correction: bool = False,
    ) -> None:
        """It counts from the next step on. A `correction` replaces a result, or with None withdraws it."""
        start, end = (
            parse_time(each or sampled_at, self._config.plant.timezone) for each in (None, sampled_until)
        )
        if self._time is None or not start <= end <= self._time:
            raise InputError("a sample must end after it starts, and no later than the last step")
        result = LabResult(start, end, self._time + 1, value, confirmed)
        self._engine.add_lab_results([self._engine.check_lab_result(result, correction=correction)])

    def what_if(self, input: str, values: Sequence[float]) -> WhatIfAnswer:
        """Give the newest forecast's path if the control input took `values`, one for each period."""
        if (forecast := self._forecast) is None:
            raise InputError("there is no forecast yet; call fit or step first")
        path = self._engine.what_if(forecast, input, values)
        return WhatIfAnswer.model_validate(what_if_document(forecast, self._unit, input, path))

    def accept(self) -> None:
        """Confirm that a doubted level is real, from the next step on."""
        self._engine.accept(self._time or 0, lambda event: None)

    def status(self) -> SensorStatus:
        return self._engine.status()

    def _advance(self, now: int) -> Forecast:
        self._time = now
        for batch in self._engine.advance(now):
            self._forecast = batch.forecast(len(batch) - 1)
        assert self._forecast  # a first call always closes a row
        return self._forecast

    def _number(self, tag: str, value: float | None) -> float:
        if tag not in self._config.tags:
            raise InputError(f"there is no tag {tag!r}; {suggest(str(tag), self._config.tags)}")
        if self._config.tags[tag].formula:
            raise InputError(f"{tag} has a formula; give the tags in that instead")
        try:
            return math.nan if value is None or value is pd.NA else float(value)  # type: ignore[comparison-overlap]
        except (TypeError, ValueError):
            raise InputError(
                f"{tag} is {value!r}, which is not a number; use None for a bad reading"
            ) from None
