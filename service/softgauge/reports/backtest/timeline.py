"""The plot of the forecast against the truth."""

from html import escape

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from softgauge.backtest import Backtest
from softgauge.reports.backtest.evidence import later
from softgauge.reports.backtest.figures import BLUE, INK, LAYOUT, ORANGE, RED
from softgauge_models.arrays import Floats

MOST_ROWS = 20_160
FIRST_VIEW = 720
LONG_GAP, MOST_GAPS = 120, 40
"""The longest of the gaps with more rows than this are cut out of the time axis."""


def timeline(result: Backtest, timezone: str) -> go.Figure:
    """Draw each forecast at the time that it was for. The view opens on the newest hours."""
    settings, newest = result.settings, slice(-MOST_ROWS, None)
    truth = later(result.table[:, 0], settings.steps)[newest].astype(np.float32)
    value, lower, upper = (paths[newest, -1] for paths in (result.value, result.lower, result.upper))
    times = pd.to_datetime(result.times[newest] + settings.horizon, unit="ms", utc=True)
    x = times.tz_convert(timezone).tz_localize(None).as_unit("ms").to_numpy().astype(np.int64).astype(float)
    figure = go.Figure(layout=LAYOUT | {"height": 400, "hovermode": "x unified"})
    band_x, band_y = _band(x, lower.astype(float), upper.astype(float))
    shade = {"fill": "toself", "fillcolor": "rgba(47,102,144,.16)", "mode": "none", "hoverinfo": "skip"}
    figure.add_scatter(x=band_x, y=band_y.astype(np.float32), name="90 % interval", **shade)
    doubted = np.where(result.quality[newest] == "uncertain", value, np.nan)
    for name, y, colour, width in (("Reading", truth, INK, 1), ("Forecast", value, BLUE, 2.2)):
        figure.add_scatter(x=x, y=y, name=name, mode="lines", line={"color": colour, "width": width})
    figure.add_scatter(x=x, y=doubted, name="Uncertain", mode="markers", marker={"color": ORANGE, "size": 4})
    for limit in settings.spec or ():
        figure.add_hline(limit, line={"color": RED, "width": 1, "dash": "dash"}, opacity=1)
    figure.update_yaxes(title=escape(f"{settings.target} {result.unit}"), fixedrange=False)
    figure.update_xaxes(type="date", rangeslider={"visible": True, "thickness": 0.1})
    if len(drawn := x[np.isfinite(value) & np.isfinite(truth)]):
        shown = x[np.isfinite(value) | np.isfinite(truth)]
        gaps = np.diff(shown)
        cut = [k for k in np.argsort(-gaps)[:MOST_GAPS] if gaps[k] > LONG_GAP * settings.period]
        breaks = [{"bounds": [shown[k] + settings.period, shown[k + 1] - settings.period]} for k in cut]
        figure.update_xaxes(rangebreaks=breaks, range=[drawn[-FIRST_VIEW:][0], drawn[-1]])
        low, high = np.nanquantile([truth, value], [0, 1])
        figure.update_yaxes(range=[low - (high - low) / 20, high + (high - low) / 20])
    return figure


def _band(x: Floats, lower: Floats, upper: Floats) -> tuple[Floats, Floats]:
    """Outline each unbroken stretch, since a fill between two lines would run across their gaps."""
    known = np.flatnonzero(np.isfinite(lower))
    stretches = np.split(known, np.flatnonzero(np.diff(known) > 1) + 1)
    outline_x = np.concatenate([np.r_[x[rows], x[rows[::-1]], np.nan] for rows in stretches])
    return outline_x, np.concatenate([np.r_[lower[rows], upper[rows[::-1]], np.nan] for rows in stretches])
