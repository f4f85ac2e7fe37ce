"""A backtest from a DataFrame."""

from collections.abc import Sequence

import pandas as pd

from softgauge.backtest.result import BacktestResult
from softgauge.backtest.run import backtest_sensors
from softgauge.config import Config
from softgauge.library.history import sensor_readings
from softgauge.library.lab import lab_events
from softgauge.library.moments import When, parse_time


def run_backtest(
    config: Config,
    history: pd.DataFrame,
    start: When,
    *,
    sensors: Sequence[str] | str | None = None,
    lab: pd.DataFrame | None = None,
) -> BacktestResult:
    """Train on the history before `start`, then replay the rest as if it were live.

    Each of the `lab` results counts from its `reported_at`.
    """
    names = config.sensor_names([sensors] if isinstance(sensors, str) else sensors)
    readings, time = sensor_readings(config, names, history), parse_time(start, config.plant.timezone)
    results = backtest_sensors(config, names, readings, time, lab=lab_events(config, names, lab))
    return BacktestResult(results, config.plant.timezone)
