"""What a sensor knows of its control input's effect, in numbers and in words."""

import json
from dataclasses import astuple, dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from softgauge.config.control import SIGNS, ControlSettings
from softgauge_connectors.times import format_duration
from softgauge_models.arrays import Bools, Floats
from softgauge_models.consistency.interpolation import interpolated
from softgauge_models.control.process import InputFilter, InputModel, Process
from softgauge_models.control.response import Overrides, Response
from softgauge_models.errors import DataError
from softgauge_models.state import State


@dataclass(frozen=True)
class ProcessModel:
    """The last identification that succeeded, and why a later one failed. The config's values win."""

    settings: ControlSettings
    tags: tuple[str, ...]
    period: int
    horizon: int
    operating_range: tuple[float, float]
    """The input's range when the members were trained. New `limits` must not shift its effect."""
    response: Response | None = None
    others: tuple[InputModel, ...] = ()
    intervals: Floats = field(default_factory=lambda: np.empty((0, 2)))
    doubt: str = "the sensor has not been trained yet"

    @property
    def given(self) -> Overrides:
        settings, sign = self.settings, SIGNS[self.settings.direction]
        return Overrides(
            sign,
            None if settings.gain is None else sign * abs(settings.gain),
            None if settings.dead_time is None else round(settings.dead_time / self.period),
            None if settings.lag is None else settings.lag / self.period,
        )

    @property
    def process(self) -> Process | None:
        given = self.given
        found = astuple(self.response) if self.response else (None, None, 0.0)
        gain, dead_time, lag = (
            own if told is None else told for own, told in zip(found, astuple(given)[1:], strict=True)
        )
        if gain is None or dead_time is None or gain * given.sign < 0:
            return None
        return Process(
            InputModel(self._gauge, Response(gain, dead_time, lag), sum(self.operating_range) / 2),
            self.others,
        )

    @property
    def _gauge(self) -> InputFilter:
        settings = self.settings
        low, high = (
            min(self.operating_range[0], settings.limits[0]),
            max(self.operating_range[1], settings.limits[1]),
        )
        jump = float(np.clip(4 * settings.max_move, (high - low) / 10, (high - low) / 2))
        return InputFilter(self.tags.index(settings.input), low, high, jump)

    def learn(self, table: Floats, learnable: Bools, measured: Bools) -> Self:
        """Identify on measurements alone: no held target, and no interpolated input."""
        from softgauge_models.control.identification import identify  # scipy.signal would slow each start

        settings = self.settings
        gauges = {tag: _usual(table[learnable], column) for column, tag in enumerate(self.tags)}
        moved = gauges[settings.input]
        new = replace(self, operating_range=(moved.low, moved.high)) if moved else self
        own = (self.tags[0], settings.input, settings.setpoint, settings.input_setpoint, settings.mode)
        others = {tag: gauge for tag, gauge in gauges.items() if gauge and tag not in own}
        columns = {tag: gauge.values(table) for tag, gauge in others.items()}
        try:
            target, moves = np.where(measured, table[:, 0], np.nan), new._gauge.values(table)
            moves[interpolated(np.arange(len(moves)), moves)] = np.nan
            found = identify(target, moves, columns, learnable, self.given, self.horizon)
        except DataError as error:
            return replace(new, doubt=str(error))
        if self.response and _looseness(found.intervals) > max(_looseness(self.intervals), 1.3):
            return replace(new, doubt="the gain is less certain than it was")
        causes = tuple(
            InputModel(others[tag], response, others[tag].low) for tag, response in found.others.items()
        )
        return replace(new, response=found.response, others=causes, intervals=found.intervals, doubt="")

    def state(self) -> State:
        """Other inputs are kept by their tags, since a new constraint or running condition moves columns."""
        saved = {
            "worked": self.operating_range,
            "response": self.response and _stored(self.response),
            "others": {self.tags[cause.gauge.column]: _stored_input(cause) for cause in self.others},
            "intervals": self.intervals.tolist(),
            "doubt": self.doubt,
        }
        return {"knowledge": np.frombuffer(json.dumps(saved).encode(), np.uint8).copy()}

    def restored(self, state: State) -> Self:
        saved = json.loads(state["knowledge"].tobytes())
        others = tuple(
            InputModel(InputFilter(self.tags.index(tag), *gauge[1:]), Response(*response), neutral)
            for tag, (gauge, response, neutral) in saved["others"].items()
            if tag in self.tags
        )
        return replace(
            self,
            operating_range=tuple(saved["worked"]),
            response=saved["response"] and Response(*saved["response"]),
            others=others,
            intervals=np.array(saved["intervals"]),
            doubt=saved["doubt"],
        )

    @cached_property
    def description(self) -> dict[str, Any]:
        """Give JSON. Times are in seconds, and an interval is null for a value that was not identified."""
        process, name = self.process, self.settings.input
        described: dict[str, Any] = {"input": name, "known": process is not None, "doubt": self.doubt or None}
        if process is None:
            test = self._step_test()
            summary = f"No advice: the history cannot tell the effect of {name}, as {self.doubt}. {test}"
            return described | {"step_test": test, "summary": summary}
        said, seconds = [], self.period / 1000
        names, scales = ("gain", "dead_time", "lag"), (1, seconds, seconds)
        for i, (value, told) in enumerate(
            zip(astuple(process.control.response), astuple(self.given)[1:], strict=True)
        ):
            source = "config" if told is not None else "history" if self.response else "default"
            interval = self.intervals[i] if source == "history" else None
            described[names[i]] = {
                "value": value * scales[i],
                "interval": None if interval is None else (interval * scales[i]).tolist(),
                "source": source,
            }
            format = self._format if i else "{:.3g}".format
            basis = source if interval is None else " to ".join(map(format, interval))
            said.append(f"{names[i].replace('_', ' ')} {format(value)} ({basis})")
        summary = f"The effect of {name} on {self.tags[0]}: {', '.join(said)}."
        if self.response and self.doubt:
            summary += f" It is kept from an earlier training, since in the newest history {self.doubt}."
        return described | {"step_test": None, "summary": summary}

    def _format(self, rows: float) -> str:
        unit, size = ("min", 60_000) if self.period >= 60_000 else ("s", 1000)
        return f"{rows * self.period / size:.3g} {unit}"

    def _step_test(self) -> str:
        name, (low, high) = self.settings.input, self.settings.limits
        hold = format_duration(max(3 * self.horizon, 45) * self.period)
        return (
            f"A step test would tell: with the loop in manual and the feed steady, move {name} up and down "
            f"by {(high - low) / 6:.2g} in turn, 16 times, holding each for {hold} or until {self.tags[0]} "
            "has settled; then train again. Or give gain, dead_time and lag in the config."
        )


def _stored(response: Response) -> tuple[float, int, float]:
    return response.gain, response.dead_time, response.lag


def _stored_input(model: InputModel) -> tuple[object, ...]:
    gauge = model.gauge
    return (gauge.column, gauge.low, gauge.high, gauge.jump), _stored(model.response), model.neutral


def _usual(table: Floats, column: int) -> InputFilter | None:
    values = table[np.isfinite(table[:, column]), column]
    if not len(values):
        return None
    low, high = np.percentile(values, [1, 99]).tolist()
    return InputFilter(column, low, high, high - low)


def _looseness(intervals: Floats) -> float:
    """Give the ratio of the ends of the gain's interval. A loop's own data tends to give a large one."""
    return float(np.abs(intervals[0]).max() / np.abs(intervals[0]).min())
