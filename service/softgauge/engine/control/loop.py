"""A sensor's control loop: the input's effect on its forecasts, what-if, and advice."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from softgauge.config.control import SIGNS, ControlSettings
from softgauge.engine.control.process_model import ProcessModel
from softgauge_connectors.errors import InputError
from softgauge_models.arrays import Bools, Floats, Ints
from softgauge_models.control.advice import Advisor, Situation
from softgauge_models.control.bias_correction import BiasCorrection
from softgauge_models.control.response import Overrides, Response
from softgauge_models.state import State

FEEDFORWARD = 1.55
"""Advice acts on a change that the meter has yet to show up to this many allowances, and on the rest once it
has. Less would slow the answer to a real change of feed, and more would let a lying input do more harm."""
_LEVEL_ROWS = 3

WITHHELD = {
    "not_good": "The forecast is not good",
    "not_identified": "The input's effect is not known yet",
    "starting": "A dead time has not passed since the plant started",
    "input_fault": "The input's gauge, or its setpoint in the DCS, cannot be read",
    "not_following": "The input's reading does not follow its setpoint",
    "setpoint_fault": "The setpoint is stale or implausible",
    "constraint": "The only move within the limits is toward a breached constraint",
}


@dataclass(frozen=True)
class AdviceBatch:
    """For each row: the value (NaN to hold), whether a limit shaped it, and a key of `WITHHELD` or ""."""

    value: Floats
    limited: Bools
    withheld: list[str]


class Loop:
    """A `table` has a column for each of `tags`, and `lookback - 1` rows before those asked about."""

    def __init__(
        self,
        settings: ControlSettings,
        tags: tuple[str, ...],
        period: int,
        horizon: int,
        *,
        metered: bool = True,
    ) -> None:
        """Unless it is `metered`, the target's column says only where there is a product."""
        self.settings, self._horizon, self._metered = settings, horizon, metered
        self._columns = {tag: column for column, tag in enumerate(tags)}
        self._advisor = Advisor(*settings.limits, settings.max_move)
        self._use(ProcessModel(settings, tags, period, horizon, settings.limits))

    @property
    def response(self) -> Response | None:
        return self._process.control.response if self._process else None

    @property
    def lookback(self) -> int:
        return self._process.lookback + _LEVEL_ROWS - 1 if self._process else 1

    @property
    def aim(self) -> int:
        """The step at which advice means the target to be at its setpoint."""
        return self._process.aim if self._process else 0

    def is_disturbance(self, tag: str) -> bool:
        """Tell whether an input may move of its own accord, as against answering to the control input."""
        model, settings = self._model, self.settings
        upstream = model.response is None or self._columns[tag] in [
            each.gauge.column for each in model.others
        ]
        return upstream and tag not in (
            settings.input,
            settings.input_setpoint,
            settings.setpoint,
            settings.mode,
        )

    def identify(self, table: Floats, learnable: Bools, measured: Bools | None = None) -> None:
        """Find the response in these rows. If they cannot tell, an earlier one stands."""
        self._use(
            self._model.learn(table, learnable, np.isfinite(table[:, 0]) if measured is None else measured)
        )

    @property
    def given(self) -> Overrides:
        return self._model.given

    def adopt(self, response: Response | None, intervals: Floats, doubt: str) -> None:
        """Take a response that was identified elsewhere."""
        self._use(replace(self._model, response=response, intervals=intervals, doubt=doubt))

    @property
    def description(self) -> dict[str, Any]:
        return self._model.description

    def take_over(self, old: "Loop") -> None:
        """Carry on from the advice that another loop gave last, so that a rebuilt sensor makes no jump."""
        self._advisor.restore(old._advisor.state())

    @property
    def followed(self) -> bool:
        return self._advisor.followed

    def accept(self) -> None:
        self._advisor.accept()

    def state(self) -> State:
        return self._model.state() | self._advisor.state() | self._correction.state()

    def restore(self, state: State) -> None:
        self._use(self._model.restored(state))
        self._advisor.restore(state)
        self._correction.restore(state)

    def effect(self, table: Floats, count: int, steps: int | None = None) -> Floats | None:
        """Give the input's effect at each of the last `count` rows, and with it held at each step ahead."""
        steps = self._horizon if steps is None else steps
        return self._process.control.effect(table, count, steps) if self._process else None

    def input_missing(self, table: Floats, count: int) -> Bools:
        """Mark where the input has lately been missing, so that its effect is a guess."""
        return self._process.input_missing(table, count) if self._process else np.zeros(count, np.bool_)

    def advise(
        self,
        table: Floats,
        paths: Floats,
        good: Bools,
        running_for: Ints,
        bias: Floats,
        witness: tuple[Floats, Floats] | None = None,
    ) -> AdviceBatch:
        """Advise for the next rows. `bias` is what the laboratory reads above the meter.

        `witness` has what the inputs alone expect at the aim, and the allowance on that.
        """
        count, process, settings = len(paths), self._process, self.settings
        advice = AdviceBatch(np.full(count, np.nan), np.zeros(count, np.bool_), ["not_identified"] * count)
        if process is None:
            return advice
        step = min(process.aim, self._horizon)
        effects = process.control.effect(table, count, step).tolist()
        aimed = process.extend(table, paths, process.aim)[:, -1].tolist()
        limits = self._authority(table, count, witness)
        inputs = process.control.values(table, count).tolist()
        for i, row in enumerate(table[-count:].tolist()):
            forecast = paths[i, step - 1] - effects[i][-1] if good[i] and self._metered else math.nan
            trim = self._correction.update(row[0] - effects[i][0], float(forecast))
            setpoint = self._read(row, settings.setpoint) - (bias[i] if settings.scale == "lab" else 0)
            believed = trim + aimed[i]
            for middle, width in limits[i]:
                believed = min(max(believed, middle - width), middle + width)  # a NaN limit changes nothing
            wanted = inputs[i] + float(setpoint - believed) / process.step_gain
            if not good[i]:
                withheld = "not_good"
            elif running_for[i] <= process.control.response.dead_time:
                withheld = "starting"
            elif math.isnan(inputs[i] + self._read(row, settings.input_setpoint or 0.0)):
                withheld = "input_fault"
            elif not self._advisor.followed:
                withheld = "not_following"
            else:
                withheld = "" if self._plausible(inputs[i], setpoint - aimed[i]) else "setpoint_fault"
            now = self._situation(row, math.nan if withheld else wanted, inputs[i])
            advice.value[i], advice.limited[i] = value, _ = self._advisor.advise(now)
            advice.limited[i] |= not math.isnan(value) and believed != trim + aimed[i]
            advice.withheld[i] = withheld or ("constraint" if math.isnan(value) else "")
        return advice

    def what_if(self, table: Floats, path: Floats, values: Sequence[float]) -> Floats:
        """Give the path from the table's last row if the input took `values`, and then kept the last."""
        assert self._process
        seen = self._process.control.values(table, len(table) - 1)
        seen = seen[np.isfinite(seen)]
        if not len(seen):
            raise InputError(f"{self.settings.input} has no recent good reading for the plan to start from")
        return self._process.what_if(table, path, seen[-1], np.array(values, np.float64))

    def check_plan(self, input: str, values: Sequence[float]) -> None:
        low, high = self.settings.limits
        if input != self.settings.input:
            raise InputError(f"unknown input {input!r}; this sensor's is {self.settings.input!r}")
        if not len(values):
            raise InputError("the plan is empty; give at least one value")
        for i, value in enumerate(values):
            if not low <= value <= high:
                raise InputError(
                    f"values[{i}] is {value:g}, outside the limits of {input}, [{low:g}, {high:g}]"
                )

    def _authority(
        self, table: Floats, count: int, witness: tuple[Floats, Floats] | None
    ) -> list[list[tuple[float, float]]]:
        """Give the bands that each row's forecast is held to: about the inputs' figure, and the meter's.

        If one instrument lies, the other witness still tells the truth. So a move that neither alone thinks
        far wrong cannot take the product far.
        """
        if witness is None or self._process is None:
            return [[]] * count
        effects = self._process.control.effect(table, count + _LEVEL_ROWS - 1, self._process.aim)
        disturbances, bands = (table[-len(effects) :, 0] - effects[:, 0]).tolist(), []
        for i, (ahead, allowance) in enumerate(zip(*(each.tolist() for each in witness), strict=True)):
            seen = [each for each in disturbances[i : i + _LEVEL_ROWS] if not math.isnan(each)]
            by_meter = statistics.median(seen or [math.nan]) + float(effects[i + _LEVEL_ROWS - 1, -1])
            bands.append([(ahead, allowance), (by_meter, FEEDFORWARD * allowance)])
        return bands

    def _use(self, model: ProcessModel) -> None:
        self._model, self._process = model, model.process
        self._correction = BiasCorrection(min(self._process.aim, self._horizon) if self._process else 1)

    def _read(self, row: list[float], source: str | float) -> float:
        return row[self._columns[source]] if isinstance(source, str) else source

    def _plausible(self, measured: float, error: float) -> bool:
        """A setpoint tag is not believed when the input would have to go far past a limit to reach it."""
        if not isinstance(self.settings.setpoint, str):
            return True
        assert self.response
        low, high = self.settings.limits
        return abs(measured + error / self.response.gain - (low + high) / 2) <= high - low

    def _situation(self, row: list[float], wanted: float, measured: float) -> Situation:
        settings, barred = self.settings, set()
        for constraint in settings.constraints:
            value, sign = self._read(row, constraint.tag), SIGNS[constraint.direction]
            if constraint.at_most is not None and not value <= constraint.at_most:
                barred.add(sign)
            if constraint.at_least is not None and not value >= constraint.at_least:
                barred.add(-sign)
        setpoint = self._read(row, settings.input_setpoint or math.nan)
        manual = settings.mode is not None and self._read(row, settings.mode) != settings.auto_value
        return Situation(wanted, measured, setpoint, manual, 1 not in barred, -1 not in barred)
