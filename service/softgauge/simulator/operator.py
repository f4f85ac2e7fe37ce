"""A simulated operator, and the history that a plant leaves under one."""

import math
from collections import deque
from collections.abc import Mapping

import numpy as np

from softgauge.simulator.plant import SimulatedPlant
from softgauge.simulator.sampled import SampledWashery, SampleOperator
from softgauge_connectors.reading import Series
from softgauge_models.arrays import Floats


class Operator:
    """Looks at the recent trend about `every` so many minutes, and trims in whole notches."""

    def __init__(
        self, plant: SimulatedPlant, seed: int = 0, *, every: int = 30, boldness: float = 0.6
    ) -> None:
        self._plant = plant
        self._every = every
        self._boldness = boldness
        self._random = np.random.default_rng([seed, 1])
        self._trend: deque[float] = deque(maxlen=10)
        self._wait = every

    def watch(self, readings: Mapping[str, float]) -> None:
        plant = self._plant
        if math.isnan(plant.truth + readings[plant.target]):
            self._trend.clear()
            return
        self._trend.append(readings[plant.target])
        self._wait -= 1
        if self._wait > 0 or len(self._trend) < 5:
            return
        self._wait = round(self._every * self._random.uniform(0.7, 1.4))
        needed = (plant.wanted - float(np.median(self._trend))) / plant.gain
        notches = round(needed * self._boldness * self._random.uniform(0.6, 1.4) / plant.notch)
        plant.setpoint = float(np.clip(plant.setpoint + notches * plant.notch, *plant.limits))


def operator_of(plant: SimulatedPlant) -> Operator | SampleOperator:
    return SampleOperator(plant) if isinstance(plant, SampledWashery) else Operator(plant)


def operate(
    plant: SimulatedPlant, minutes: int, operator: Operator | SampleOperator | None = None
) -> dict[str, Floats]:
    """Run a plant under an operator, and give each tag's readings, one for each minute."""
    operator = operator or operator_of(plant)
    rows = []
    for _ in range(minutes):
        rows.append(plant.step())
        operator.watch(rows[-1])
    return {tag: np.array([row[tag] for row in rows]) for tag in rows[0]}


def as_series(readings: Mapping[str, Floats], until: int, period: int = 60_000) -> dict[str, Series]:
    """Stamp each minute's readings one `period` apart, the last at `until`."""
    return {
        tag: Series(until + period * np.arange(1 - len(values), 1), values, np.isfinite(values))
        for tag, values in readings.items()
    }
