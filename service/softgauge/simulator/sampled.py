"""A washery line with no ash meter: samples of its clean coal go to a laboratory."""

import math
from collections import deque
from collections.abc import Mapping
from typing import ClassVar

import numpy as np

from softgauge.simulator.plant import SimulatedPlant
from softgauge.simulator.washery import Washery

EVERY, DELAY, NOISE = 120, 60, 0.2
"""Minutes between spot samples, minutes to a result, and the laboratory's standard deviation in % ash."""


class SampledWashery(Washery):
    """In the place of clean_ash it has lab_ash, which holds the newest result."""

    name = "Line2"
    target = "lab_ash"
    noise: ClassVar = {tag: size for tag, size in Washery.noise.items() if tag != "clean_ash"}

    def __init__(self, seed: int = 0) -> None:
        super().__init__(seed)
        self._laboratory = np.random.default_rng([seed, 2])
        self._coming: deque[tuple[int, float]] = deque()
        self._result = self.wanted

    def _run(self) -> dict[str, float]:
        readings = super()._run()
        del readings["clean_ash"]
        if self.minute % EVERY == 0 and not math.isnan(self.truth):
            self._coming.append((self.minute + DELAY, self._laboratory.normal(self.truth, NOISE)))
        if self._coming and self._coming[0][0] == self.minute:
            self._result = self._coming.popleft()[1]
        return readings | {"lab_ash": self._result}


class SampleOperator:
    """Trims on each result, in whole notches, by a share of what it would take to mend it."""

    def __init__(self, plant: SimulatedPlant, boldness: float = 0.6) -> None:
        self._plant, self._boldness, self._result = plant, boldness, plant.wanted

    def watch(self, readings: Mapping[str, float]) -> None:
        plant, before, self._result = self._plant, self._result, readings[self._plant.target]
        if self._result != before:
            notches = round(self._boldness * (plant.wanted - self._result) / plant.gain / plant.notch)
            plant.setpoint = float(np.clip(plant.setpoint + notches * plant.notch, *plant.limits))
