"""The plot of the forecast against the truth."""

from html import escape

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from softgauge.backtest.figures import BLUE, INK, LAYOUT, ORANGE, RED
from softgauge.backtest.run import Backtest
from softgauge_models.arrays import Floats, Ints

MOST_ROWS = 20_160
FIRST_VIEW = 720
LONG_GAP, MOST_GAPS = 120, 40
"""The longest of the gaps with more rows than this are cut out of the time axis."""


def timeline(result: Backtest, timezone: str) -> go.Figure:
    """Draw each forecast at the time that it was for. The view opens on the newest hours."""
    settings, newest = result.settings, slice(-MOST_ROWS, None)
    readings = result.table[newest, 0]
    value, lower, upper = (paths[newest, -1] for paths in (result.value, result.lower, result.upper))
    read, due = (wall_clock(result.times[newest] + ahead, timezone) for ahead in (0, settings.horizon))
    doubted = result.quality[newest] == "uncertain"

    figure = go.Figure(layout=LAYOUT | {"height": 400})
    add_band(figure, due, lower, upper)
    figure.add_scatter(x=read, y=readings, name="Reading", mode="lines", line={"color": INK, "width": 1})
    figure.add_scatter(x=due, y=value, name="Forecast", mode="lines", line={"color": BLUE, "width": 2.2})
    dots = {"color": ORANGE, "size": 4}
    figure.add_scatter(x=due[doubted], y=value[doubted], name="Uncertain", mode="markers", marker=dots)
    add_limits(figure, read, settings.limits(result.table[newest]))
    figure.update_yaxes(title=escape(f"{settings.target} {result.unit}"), fixedrange=False)
    figure.update_xaxes(type="date", rangeslider={"visible": True, "thickness": 0.1})

    if (known := np.isfinite(readings)).any():
        shown = np.union1d(read[known], due[np.isfinite(value)])
        gaps = np.diff(shown)
        cut = [k for k in np.argsort(-gaps)[:MOST_GAPS] if gaps[k] > LONG_GAP * settings.period]
        breaks = [{"bounds": [shown[k] + settings.period, shown[k + 1] - settings.period]} for k in cut]
        figure.update_xaxes(rangebreaks=breaks, range=[shown[-FIRST_VIEW:][0], shown[-1]])
        figure.update_xaxes(rangeslider={"range": [shown[0], shown[-1]], "autorange": False})
        low, high = np.quantile(readings[known], [0.002, 0.998])
        figure.update_yaxes(range=[low - (high - low) / 6, high + (high - low) / 6])
    return figure


def wall_clock(times: Ints, timezone: str) -> Floats:
    """Plotly knows no time zones, so give it the plant's clock as if that were UTC."""
    local = pd.to_datetime(times, unit="ms", utc=True).tz_convert(timezone).tz_localize(None)
    return local.as_unit("ms").to_numpy().astype(np.int64).astype(np.float64)


def add_band(figure: go.Figure, x: Floats, lower: Floats, upper: Floats) -> None:
    """Outline each unbroken stretch, since a fill between two lines would run across their gaps."""
    known = np.flatnonzero(np.isfinite(lower))
    stretches = np.split(known, np.flatnonzero(np.diff(known) > 1) + 1)
    outline_x = np.concatenate([np.r_[x[rows], x[rows[::-1]], np.nan] for rows in stretches])
    outline_y = np.concatenate([np.r_[lower[rows], upper[rows[::-1]], np.nan] for rows in stretches])
    shade = {"fill": "toself", "fillcolor": "rgba(47,102,144,.16)", "mode": "none", "hoverinfo": "skip"}
    figure.add_scatter(x=outline_x, y=outline_y.astype(np.float32), name="90 % interval", **shade)


def add_limits(figure: go.Figure, x: Floats, limits: Floats) -> None:
    """Draw the product's limits, (rows, 2), through the rows at which they change."""
    for limit in limits.T[np.isfinite(limits).any(axis=0)]:
        changes = np.diff(np.nan_to_num(limit, nan=np.pi), prepend=np.nan, append=np.nan) != 0
        rows, line = changes[:-1] | changes[1:], {"color": RED, "width": 1, "dash": "dash"}
        figure.add_scatter(x=x[rows], y=limit[rows], name="Limit", mode="lines", line=line, showlegend=False)
