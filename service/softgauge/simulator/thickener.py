"""A deep-cone thickener: flocculated solids settle into a bed, which its own weight squeezes."""

import math
from collections import deque
from typing import ClassVar

from softgauge.simulator.plant import Drift, SimulatedPlant

_SOLIDS_DENSITY = 2.8
_FLOW = 100.0
_CONCENTRATION = 62.0
_FEED_CONCENTRATION = 28.0
_BED = 50.0
"""Tonnes of solids in the bed at the usual concentration."""
_DOSE = 25.0
"""Grams of flocculant for a tonne of solids."""
_STIFFNESS = 2.5
"""The bed's compressive yield stress grows with this power of its solids fraction."""


def _by_volume(percent: float) -> float:
    return percent / (percent + _SOLIDS_DENSITY * (100 - percent))


def _by_mass(fraction: float) -> float:
    return 100 * _SOLIDS_DENSITY * fraction / (1 + (_SOLIDS_DENSITY - 1) * fraction)


_FRACTION = _by_volume(_CONCENTRATION)
_SOLIDS = _FLOW * _FRACTION * _SOLIDS_DENSITY
_FEED_FLOW = _FLOW * _FRACTION / _by_volume(_FEED_CONCENTRATION)


class Thickener(SimulatedPlant):
    """Tags: underflow_conc and feed_conc (% solids by mass); feed_flow, underflow_flow and
    underflow_flow_setpoint (m3/h); flocculant (kg/h); mud_pressure (kPa); rake_torque (%).

    Pumping faster thins the underflow, by drawing the bed down over an hour or two.
    """

    name = "Thickener"
    target = "underflow_conc"
    input = "underflow_flow"
    limits = (60.0, 140.0)
    notch = 2.0
    noise: ClassVar = {
        "underflow_conc": 0.25,
        "feed_conc": 0.3,
        "feed_flow": 3.0,
        "underflow_flow": 0.6,
        "flocculant": 0.02,
        "mud_pressure": 0.15,
        "rake_torque": 0.5,
    }

    def __init__(self, seed: int = 0, *, dead_time: int = 6) -> None:
        gain = (_by_mass(_FRACTION / 1.001) - _CONCENTRATION) / (0.001 * _FLOW)
        super().__init__(seed, setpoint=_FLOW, wanted=_CONCENTRATION, gain=gain, dead_time=dead_time)
        self._bed = _BED
        self._fraction = _FRACTION
        self._throughput = 0.0
        self._feed_flow = Drift(0.03, 90)
        self._feed_conc = Drift(1.0, 150)
        self._dosing = Drift(0.12, 300)
        self._fines = Drift(0.012, 500)
        self._pipe = deque([_CONCENTRATION] * dead_time)

    def _run(self) -> dict[str, float]:
        noise = self._random.standard_normal(12).tolist()
        self.minute += 1
        if self._random.random() < 1 / 480:
            self._throughput = 0.12 * math.tanh(noise[0] / 2)
        on = 0.0 if self.stopped else 1.0
        feed_flow = on * _FEED_FLOW * (1 + self._throughput + self._feed_flow.step(noise[1]))
        feed_conc = _FEED_CONCENTRATION + self._feed_conc.step(noise[2])
        solids = feed_flow * _by_volume(feed_conc) * _SOLIDS_DENSITY
        flocculant = _DOSE * _SOLIDS * math.exp(self._dosing.step(noise[3]))
        dose = flocculant / (_DOSE * (solids or _SOLIDS))
        flow = on * self._follow(1.0)

        # Too little flocculant loses fines to the overflow; too much makes flocs that hold water.
        captured = solids * -math.expm1(-5 * dose)
        self._bed += (captured - flow * self._fraction * _SOLIDS_DENSITY) / 60
        self._bed = max(self._bed, 0.0)
        packing = _FRACTION * dose**-0.04 * (1 + self._fines.step(noise[4]))
        squeezed = min(packing * (self._bed / _BED) ** (1 / _STIFFNESS), 0.55)
        self._fraction += (squeezed - self._fraction) / 5
        self._pipe.append(_by_mass(self._fraction))
        arriving = self._pipe.popleft()
        self.truth = math.nan if self.stopped else arriving

        return {
            "underflow_conc": math.nan
            if self.meter_failed
            else arriving + self.noise["underflow_conc"] * noise[5],
            "feed_conc": on * (feed_conc + self.noise["feed_conc"] * noise[6]),
            "feed_flow": feed_flow + on * self.noise["feed_flow"] * noise[7],
            "underflow_flow": on * (self._gauge + self.noise["underflow_flow"] * noise[8]),
            "flocculant": on * (flocculant / 1000 + self.noise["flocculant"] * noise[9]),
            "mud_pressure": 20 + 0.5 * self._bed + self.noise["mud_pressure"] * noise[10],
            "rake_torque": 35 * (self._fraction / _FRACTION) ** _STIFFNESS
            + self.noise["rake_torque"] * noise[11],
            "underflow_flow_setpoint": self.setpoint,
        }
