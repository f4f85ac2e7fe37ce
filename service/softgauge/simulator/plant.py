"""What both simulated plants share: a control valve, slow disturbances, and faults to switch on."""

import math
from abc import ABC, abstractmethod
from typing import ClassVar

import numpy as np

from softgauge.simulator.faults import Fault


class Drift:
    """A quantity that wanders around zero with standard deviation `spread`, and forgets in `minutes`."""

    def __init__(self, spread: float, minutes: float) -> None:
        self._keep = math.exp(-1 / minutes)
        self._kick = spread * math.sqrt(1 - self._keep**2)
        self._value = 0.0

    def step(self, noise: float) -> float:
        self._value = self._keep * self._value + self._kick * noise
        return self._value


class SimulatedPlant(ABC):
    """Set `setpoint`, then `step`. A seed gives the same feed and the same noise under any control."""

    name: ClassVar[str]
    target: ClassVar[str]
    input: ClassVar[str]
    limits: ClassVar[tuple[float, float]]
    notch: ClassVar[float]
    """The smallest move that an operator makes."""
    noise: ClassVar[dict[str, float]]
    """The standard deviation of each instrument's noise."""

    def __init__(self, seed: int, *, setpoint: float, wanted: float, gain: float, dead_time: int) -> None:
        self.setpoint = setpoint
        """What the DCS is told to hold the input at."""
        self.wanted = wanted
        """The product's specification."""
        self.gain = gain
        """The target's settled change for one unit of the input, near the starting point."""
        self.dead_time = dead_time
        self.truth = math.nan
        """The target without its meter's faults; NaN while there is no product."""
        self.minute = 0
        self.stopped = False
        self.meter_failed = False
        self.valve_stuck = False
        self.gauge_error = 0.0
        """How far the input's gauge reads high. The DCS believes the gauge."""
        self.faults: dict[str, Fault] = {}
        """Instruments that lie, by tag. Only their readers are misled: the DCS holds the input as before."""
        self._gauge = setpoint
        self._random = np.random.default_rng(seed)

    def step(self) -> dict[str, float]:
        """Run one minute and give every tag's reading, NaN where a meter reports a fault."""
        readings = self._run()
        return readings | {
            tag: fault.read(readings[tag], self.noise[tag]) for tag, fault in self.faults.items()
        }

    @abstractmethod
    def _run(self) -> dict[str, float]:
        """Run one minute and give what sound instruments read."""

    def _follow(self, minutes: float) -> float:
        """Let the DCS bring the gauge toward the setpoint, and give the input's true value."""
        if not self.valve_stuck:
            self._gauge -= math.expm1(-1 / minutes) * (self.setpoint - self._gauge)
        return self._gauge - self.gauge_error
