"""A dense-medium circuit: raw coal is split by density, and the clean coal rides belts to an ash meter."""

import math
from collections import deque
from typing import ClassVar

import numpy as np

from softgauge.simulator.plant import Drift, SimulatedPlant
from softgauge_models.arrays import Floats

_DENSITIES = np.arange(1.28, 1.9, 0.01)
"""The float-and-sink fractions of coal and middlings, in g/cm3. Rock is heavier than all of them."""
_ABOVE_PURE = _DENSITIES - _DENSITIES[0]
_PROBABLE_ERROR = 0.035
_ROCK_ASH = 78.0
_DENSITY = 1.45
_ASH = 10.9
_FEED = 620.0
_SEAM_MINUTES = 900


def _fractions(dirt: float) -> Floats:
    """Give each fraction's share of the coal. Dirtier coal, with `dirt` above 0, has more middlings."""
    mass = np.exp(_ABOVE_PURE * (0.1 * dirt - 1) / 0.13)
    return np.asarray(mass / mass.sum())


def _floats(fractions: Floats, medium: float) -> float:
    """Give the mean density of what floats, above that of pure coal, through a logistic partition curve."""
    floated = fractions / (1 + np.exp((_DENSITIES - medium) * (math.log(3) / _PROBABLE_ERROR)))
    return float(floated @ _ABOVE_PURE / floated.sum())


_USUAL = _floats(_fractions(0.0), _DENSITY)
_RISE = (_floats(_fractions(0.0), _DENSITY + 1e-4) - _USUAL) / 1e-4


class Washery(SimulatedPlant):
    """Tags: clean_ash and raw_ash (%), density and density_setpoint (g/cm3), feed_rate (t/h).

    The seam changes every 15 hours on average, and the coal's washability drifts within a seam. The raw-coal
    meter sees both, blurred by varying rock, but not the drift of the coal's inherent ash. With `daily_stop`
    the feed is off for the last 90 minutes of each day, and the product belt then starts empty. `seam` and
    `gain` may be changed between steps.
    """

    name = "Washery"
    target = "clean_ash"
    input = "density"
    limits = (1.36, 1.54)
    notch = 0.005
    noise: ClassVar = {"clean_ash": 0.08, "density": 0.001, "raw_ash": 0.4, "feed_rate": 12.0}

    def __init__(
        self, seed: int = 0, *, gain: float = 28.0, dead_time: int = 16, daily_stop: bool = True
    ) -> None:
        super().__init__(seed, setpoint=_DENSITY, wanted=_ASH, gain=gain, dead_time=dead_time)
        self._daily_stop = daily_stop
        self.seam = 0.0
        """How dirty the present seam is, from -4 to 4."""
        self._washability = Drift(0.55, 45)
        self._inherent = Drift(0.09, 250)
        self._rock = Drift(0.003, 120)
        self._belt = deque([_ASH] * dead_time)
        self.truth = _ASH

    def _run(self) -> dict[str, float]:
        noise = self._random.standard_normal(9).tolist()
        seam_luck, spike_luck = self._random.random(2).tolist()
        feeding = not (self.stopped or (self._daily_stop and self.minute % 1440 >= 1350))
        self.minute += 1

        if seam_luck < 1 / _SEAM_MINUTES:
            self.seam = 4 * math.tanh(noise[0] / 2)
        dirt = self.seam + self._washability.step(noise[1])
        fractions = _fractions(dirt)
        # A fraction's ash is linear in its density, on the line that gives the plant its gain.
        slope = self.gain / _RISE
        pure = _ASH - slope * _USUAL
        rock = 0.14 + 0.018 * dirt + self._rock.step(noise[3])
        raw_ash = rock * _ROCK_ASH + (1 - rock) * (pure + slope * float(fractions @ _ABOVE_PURE))
        washed = pure + self._inherent.step(noise[2]) + slope * _floats(fractions, self._follow(3.0))
        self._belt.append(washed if feeding else math.nan)
        arriving = self._belt.popleft()
        # Screens and centrifuges mix a little of the last minute's coal into this one's.
        self.truth = arriving if math.isnan(self.truth) else 0.75 * arriving + 0.25 * self.truth

        spike = 1.5 * noise[4] if spike_luck < 0.002 else 0.0
        ash = 0.0 if math.isnan(self.truth) else self.truth + Washery.noise["clean_ash"] * noise[5] + spike
        return {
            "clean_ash": math.nan if self.meter_failed else ash,
            "density": self._gauge + self.noise["density"] * noise[6],
            "raw_ash": raw_ash + self.noise["raw_ash"] * noise[7] if feeding else 0.0,
            "feed_rate": _FEED + self.noise["feed_rate"] * noise[8] if feeding else 0.0,
            "density_setpoint": self.setpoint,
        }
