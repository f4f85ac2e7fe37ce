"""A washery and a thickener, simulated a minute at a time. Nothing that forecasts or advises imports this."""

from softgauge.simulator.faults import Fault
from softgauge.simulator.operator import Operator, as_series, operate
from softgauge.simulator.plant import SimulatedPlant
from softgauge.simulator.thickener import Thickener
from softgauge.simulator.washery import Washery

__all__ = ["Fault", "Operator", "SimulatedPlant", "Thickener", "Washery", "as_series", "operate"]
