"""Readings in, forecasts out. The engine is synchronous, and owns no clock, socket or file.

A reading passes through `grid`, `running` and `checks` (together: `intake`) into the `buffer`, from which
the `forecaster` predicts; `quality` judges the result, and `scheduler` replaces the network between rows.
"""

from softgauge.engine.sensor import Sensor

__all__ = ["Sensor"]
