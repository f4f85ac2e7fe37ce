"""From buffered rows to paths: the members and their blend, around a loop's known effect."""

import copy
from functools import cached_property

import numpy as np

from softgauge.config.sensor import SensorSettings
from softgauge.engine.buffer import BufferedRows
from softgauge.engine.control.loop import Loop
from softgauge_connectors.times import DAY
from softgauge_models.arrays import Bools, Floats
from softgauge_models.ensemble import Ensemble, EnsembleForecast
from softgauge_models.history import CYCLE_FEATURES, History, Predictor
from softgauge_models.members import catalogue
from softgauge_models.members.cycles import cycles_of
from softgauge_models.members.simple import Trained
from softgauge_models.state import State, nest, part

BLOCK = 512
"""The most rows that are forecast at once, which bounds memory."""


class Forecaster:
    """Everything that a sensor has learned, apart from its network."""

    def __init__(self, settings: SensorSettings, columns: tuple[str, ...]) -> None:
        self.settings, self.columns = settings, columns
        control = settings.control
        self.loop = Loop(control, columns, settings.period, settings.steps) if control else None
        self._cycles = np.zeros((0, CYCLE_FEATURES))
        """Those of the newest block."""

    @cached_property
    def ensemble(self) -> Ensemble:
        """Made on first use, so that a detached forecaster is small while it waits for a worker."""
        settings = self.settings
        extra = {name: catalogue.load(name) for name in settings.extra_members}
        return Ensemble(
            settings.steps,
            len(settings.inputs),
            settings.model,
            blend=settings.blend,
            tolerance=settings.tolerance,
            extra=extra,
            day=DAY / settings.period,
        )

    def detached(self) -> "Forecaster":
        """Give a forecaster that has learned nothing but this one's loop, and shares nothing with it."""
        fresh = Forecaster(self.settings, self.columns)
        fresh.loop = copy.deepcopy(self.loop)
        return fresh

    def advance(self, rows: BufferedRows, count: int, network: Predictor | None) -> EnsembleForecast:
        """Forecast from the last `count` rows, and learn from the earlier forecasts that they settle."""
        seen, effect = self._seen(
            rows, max(self.ensemble.lookback, network.lookback if network else 1) - 1 + count
        )
        predicted = self.ensemble.advance(
            seen,
            rows.learnable[-count:] & ~self.input_missing(rows, count),
            rows.stamps[-count:],
            Trained(network) if network else None,
            effect=None if effect is None else effect[-count:],
            stopped=rows.stopped[-count:],
            measured=rows.measured[-count:],
        )
        self._cycles = predicted.cycles
        return predicted

    def alone(self, rows: BufferedRows, count: int, model: Predictor) -> Floats:
        """Give one model's paths from the last `count` rows, on the meter's scale, and learn nothing."""
        seen, effect = self._seen(rows, model.lookback - 1 + count)
        cycles = (self._cycles if count <= len(self._cycles) else self.history(rows).cycles)[-count:]
        return model.forecast(seen, count, cycles) + (0 if effect is None else effect[-count:, 1:])

    def replay(self, rows: BufferedRows, start: int, network: Predictor | None) -> None:
        """Learn from `rows[start:]`, as if they had just come."""
        for first in range(start, len(rows), BLOCK):
            end = min(first + BLOCK, len(rows))
            self.advance(rows[:end], end - first, network)

    def history(self, rows: BufferedRows) -> History:
        """Give rows as the members see them."""
        learnable = rows.learnable & ~self.input_missing(rows, len(rows))
        seen, settings = self._seen(rows, len(rows))[0], self.settings
        target = seen[:, 0].copy()
        usable = learnable & np.isfinite(target)
        cycles = cycles_of(target, rows.stamps, usable, settings.steps, DAY / settings.period)
        return History(seen, learnable, rows.stamps, rows.measured, cycles)

    def input_missing(self, rows: BufferedRows, count: int) -> Bools:
        """Mark where the control input has lately been missing, so that its effect is a guess."""
        if self.loop is None:
            return np.zeros(count, np.bool_)
        return self.loop.input_missing(self.loop_table(rows, count), count)

    def loop_table(self, rows: BufferedRows, count: int) -> Floats:
        """Give what the loop reads for the last `count` rows."""
        return rows.last(count + (self.loop.lookback - 1 if self.loop else 0))

    def state(self) -> State:
        return nest({"ensemble": self.ensemble.state(), "loop": self.loop.state() if self.loop else {}})

    def restore(self, state: State) -> None:
        if self.loop:
            self.loop.restore(part(state, "loop"))
        self.ensemble.restore(part(state, "ensemble"))

    def _seen(self, rows: BufferedRows, length: int) -> tuple[Floats, Floats | None]:
        """The members forecast only what the loop's response leaves over, so they cannot unlearn it."""
        inputs, control = self.settings.inputs, self.settings.control
        table = self.loop_table(rows, length)
        seen = table[len(table) - length :, : 1 + len(inputs)].copy()
        stopped = rows.stopped[len(rows) - min(length, len(rows)) :]
        seen[length - len(stopped) :][stopped] = np.nan
        effect = self.loop.effect(table, length) if self.loop else None
        if control and effect is not None:
            seen[:, 0] -= effect[:, 0]
            for tag in {control.input, control.input_setpoint}.intersection(inputs):
                seen[:, 1 + inputs.index(tag)] = np.nan
        return seen, effect
