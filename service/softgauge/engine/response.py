"""What a sensor knows of its control input's effect, in numbers and in words."""

import json
from dataclasses import astuple, dataclass, field, replace
from typing import Any, Self

import numpy as np

from softgauge.config.control import SIGNS, ControlSettings
from softgauge_connectors.times import spell_duration
from softgauge_models.arrays import Bools, Floats, State
from softgauge_models.control.identification import Given, identify
from softgauge_models.control.process import Cause, Process
from softgauge_models.control.response import Response
from softgauge_models.errors import DataError


@dataclass(frozen=True)
class Knowledge:
    """The last identification that succeeded, and why a later one failed. The config's values win."""

    settings: ControlSettings
    tags: tuple[str, ...]
    period: int
    horizon: int
    causes: tuple[Cause, ...] = ()
    """As identified, the control input first."""
    intervals: Floats = field(default_factory=lambda: np.empty((0, 2)))
    doubt: str = "the sensor has not been trained yet"

    @property
    def given(self) -> Given:
        settings, sign = self.settings, SIGNS[self.settings.direction]
        return Given(
            sign,
            None if settings.gain is None else sign * abs(settings.gain),
            None if settings.dead_time is None else round(settings.dead_time / self.period),
            None if settings.lag is None else settings.lag / self.period,
        )

    @property
    def process(self) -> Process | None:
        given = self.given
        found = astuple(self.causes[0].response) if self.causes else (None, None, 0.0)
        gain, dead_time, lag = (
            own if told is None else told for own, told in zip(found, astuple(given)[1:], strict=True)
        )
        if gain is None or dead_time is None or gain * given.sign < 0:
            return None
        control = Cause(
            self.tags.index(self.settings.input), Response(gain, dead_time, lag), *self.settings.limits
        )
        return Process(control, self.causes[1:])

    def learn(self, table: Floats, learnable: Bools) -> Self:
        settings = self.settings
        own = (self.tags[0], settings.input, settings.setpoint, settings.input_setpoint, settings.mode)
        others = {tag: values for tag, values in zip(self.tags, table.T, strict=True) if tag not in own}
        column = self.tags.index(settings.input)
        try:
            found = identify(table[:, 0], table[:, column], others, learnable, self.given, self.horizon)
        except DataError as error:
            return replace(self, doubt=str(error))
        if self.causes and _looseness(found.intervals) > max(_looseness(self.intervals), 1.3):
            return replace(self, doubt="the gain is less certain than it was")
        causes = [Cause(column, found.response, *settings.limits)]
        for tag, response in found.others.items():
            low, high = np.nanpercentile(others[tag][learnable], [1, 99]).tolist()
            causes.append(Cause(self.tags.index(tag), response, low, high))
        return replace(self, causes=tuple(causes), intervals=found.intervals, doubt="")

    def state(self) -> State:
        """Causes are kept by their tags, since a new constraint or running condition moves the columns."""
        causes = [(self.tags[c.column], astuple(c.response), c.low, c.high) for c in self.causes]
        text = json.dumps({"causes": causes, "intervals": self.intervals.tolist(), "doubt": self.doubt})
        return {"knowledge": np.frombuffer(text.encode(), np.uint8).copy()}

    def restored(self, state: State) -> Self:
        saved = json.loads(state["knowledge"].tobytes())
        causes = tuple(
            Cause(self.tags.index(tag), Response(*response), low, high)
            for tag, response, low, high in saved["causes"]
            if tag in self.tags
        )
        return replace(self, causes=causes, intervals=np.array(saved["intervals"]), doubt=saved["doubt"])

    def describe(self) -> dict[str, Any]:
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
            source = "config" if told is not None else "history" if self.causes else "default"
            interval = self.intervals[i] if source == "history" else None
            described[names[i]] = {
                "value": value * scales[i],
                "interval": None if interval is None else (interval * scales[i]).tolist(),
                "source": source,
            }
            spell = self._spell if i else "{:.3g}".format
            basis = source if interval is None else " to ".join(map(spell, interval))
            said.append(f"{names[i].replace('_', ' ')} {spell(value)} ({basis})")
        summary = f"The effect of {name} on {self.tags[0]}: {', '.join(said)}."
        if self.causes and self.doubt:
            summary += f" It is kept from an earlier training, since in the newest history {self.doubt}."
        return described | {"step_test": None, "summary": summary}

    def _spell(self, rows: float) -> str:
        unit, size = ("min", 60_000) if self.period >= 60_000 else ("s", 1000)
        return f"{rows * self.period / size:.3g} {unit}"

    def _step_test(self) -> str:
        name, (low, high) = self.settings.input, self.settings.limits
        hold = spell_duration(max(3 * self.horizon, 45) * self.period)
        return (
            f"A step test would tell: with the loop in manual and the feed steady, move {name} up and down "
            f"by {(high - low) / 6:.2g} in turn, 16 times, holding each for {hold} or until {self.tags[0]} "
            "has settled; then train again. Or give gain, dead_time and lag in the config."
        )


def _looseness(intervals: Floats) -> float:
    """Give the ratio of the ends of the gain's interval. A loop's own data tends to give a large one."""
    return float(np.abs(intervals[0]).max() / np.abs(intervals[0]).min())
