"""One sensor's stored forecasts for a period, as they were issued, beside what the plant then did."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from softgauge.config import Config
from softgauge.config.sensor import SensorSettings
from softgauge.engine.intake.intake import CheckedRows
from softgauge.engine.intake.whole import check_whole
from softgauge.engine.lab.results import LabResult, standing
from softgauge.store import Store
from softgauge.store.audit import Entry
from softgauge_models.arrays import Floats, Ints

WARM_UP = 3000
"""Periods of readings before the first forecast, for the checks and the simple forecasts to learn from."""
_NUMBERS = ("value", "lower", "upper", "estimate", "advice", "low", "high")
_MOST_ENTRIES = 1_000_000


@dataclass(frozen=True)
class Served:
    name: str
    settings: SensorSettings
    unit: str
    start: int
    end: int
    """The period is `[start, end)`."""
    forecasts: pd.DataFrame
    """Oldest first: `issued_at`, `target_time`, `period`, `quality`, `reasons`, `version` and numbers."""
    rows: CheckedRows
    """The stored readings on today's grid, from before the period until its last forecast fell due."""
    lab: list[LabResult]
    entries: list[Entry]
    """The sensor's audit trail, oldest first."""

    @property
    def times(self) -> Ints:
        return self.rows.stamps * self.settings.period

    @property
    def truths(self) -> Floats:
        """Every real reading of the running plant's target, as a backtest scores them."""
        return np.where(self.rows.fresh, self.rows.measured, np.nan)

    def column(self, name: str) -> Floats:
        return self.forecasts[name].to_numpy(np.float64)

    def tag(self, name: str) -> Floats:
        return self.rows.table[:, self.settings.tags.index(name)]

    def at(self, times: Ints, values: Floats) -> Floats:
        """Pick the rows at these times from values that have one for each row. NaN where there is none."""
        rows = np.minimum(self.times.searchsorted(times), len(values) - 1)
        return np.where(
            (self.times[rows] == times).reshape(-1, *[1] * (values.ndim - 1)), values[rows], np.nan
        )


def load_served(config: Config, store: Store, name: str, start: int, end: int) -> Served | None:
    """Give None if it issued nothing in `[start, end)`. The period starts no earlier than its records."""
    settings = config.sensors[name]
    fixed = [limit if not isinstance(limit, str) else None for limit in settings.spec or (None, None)]
    records = [
        (
            *(each.issued_at, each.target_time, each.period, each.quality, each.reasons, each.model_version),
            *(each.value, each.lower, each.upper, each.estimate, each.advice and each.advice.value),
            *(each.spec or fixed),
        )
        for each in store.forecasts.between(name, start - 1, end - 1)
    ]
    if not records:
        return None
    columns = ["issued_at", "target_time", "period", "quality", "reasons", "version", *_NUMBERS]
    forecasts = pd.DataFrame(records, columns=columns).astype(dict.fromkeys(_NUMBERS, float))
    if store.forecasts.newest(name, start - 1) is None:
        start = int(forecasts["issued_at"].iloc[0])
    after, until = start - WARM_UP * settings.period, int(forecasts["target_time"].max())
    readings = {
        tag: store.readings.series(tag, after - (config.tags[tag].max_age or 0), until)
        for tag in config.meters(config.columns(name))
        if not (settings.inferential and tag == settings.target)
    }
    rows = check_whole(config, name, readings, until, list(store.events().values()))
    lab = standing(store.lab_results(settings.target))
    entries = store.audit.entries(start - 1, end - 1, subject=name, limit=_MOST_ENTRIES)[::-1]
    return Served(name, settings, config.units[name], start, end, forecasts, rows, lab, entries)
