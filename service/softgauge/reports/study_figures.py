"""The papers' figures, drawn from a study."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import plotly.graph_objects as go
from plotly.colors import sample_colorscale
from plotly.subplots import make_subplots

from softgauge.study.exam import LAST_VALUE, MOVING_MEAN
from softgauge.study.tables import Table
from softgauge.study.trials import Choice
from softgauge.study.tuning import Trial
from softgauge_models import scores
from softgauge_models.arrays import Floats
from softgauge_models.networks.examples import spread

BLUE, ORANGE, GREEN, RED, GREY = "#2f6690", "#c26a00", "#2a9d8f", "#b3312c", "#9aa2a9"
BASELINES = {LAST_VALUE: GREY, MOVING_MEAN: GREEN}
POLAR_PATHS = 12
_LAYOUT = {"margin": {"t": 50, "b": 50}, "legend": {"orientation": "h", "y": 1.02, "yanchor": "bottom"}}


def forecast_and_error(
    x: Any, truth: Floats, lines: Mapping[str, Floats], tolerance: float, unit: str
) -> go.Figure:
    """The ash paper's figure 11."""
    figure = make_subplots(rows=2, shared_xaxes=True, vertical_spacing=0.06, row_heights=[0.6, 0.4])
    figure.add_scatter(x=x, y=truth, name="Reading", mode="lines", line={"color": "#1f2428", "width": 1.5})
    colours = iter((BLUE, ORANGE, RED))
    for name, line in lines.items():
        style = {"color": BASELINES.get(name) or next(colours), "width": 1 if name in BASELINES else 2.2}
        shared = {"x": x, "name": name, "legendgroup": name, "mode": "lines", "line": style}
        figure.add_scatter(y=line, row=1, col=1, **shared)
        figure.add_scatter(y=scores.error(line, truth), showlegend=False, row=2, col=1, **shared)
    figure.add_hrect(-tolerance, tolerance, fillcolor=BLUE, opacity=0.12, line_width=0, row=2, col=1)
    return figure.update_layout(_LAYOUT, height=480, yaxis_title=unit, yaxis2_title="Error")


def score_bars(table: Table) -> go.Figure:
    """The ash paper's figure 14."""
    titles = {"rmse": "RMSE", "mae": "MAE", "mape": "MAPE, %", "nsd": "NSD (more is better)"}
    figure = make_subplots(cols=4, shared_yaxes=True, subplot_titles=list(titles.values()))
    names = list(table.rows)
    for column, score in enumerate(titles, start=1):
        values = [getattr(row, score) for row in table.rows.values()]
        colours = [BASELINES.get(name, BLUE) for name in names]
        figure.add_bar(x=values, y=names, orientation="h", marker_color=colours, name="", row=1, col=column)
    figure.update_yaxes(autorange="reversed").update_annotations(font_size=14)
    return figure.update_layout(_LAYOUT, height=100 + 26 * len(names), showlegend=False)


def vvrd_polar(table: Table) -> go.Figure:
    """The ash paper's figure 13, for a few paths from all over the scored rows."""
    names = list(table.paths)
    rows, chosen = math.ceil(len(names) / 4), spread(np.arange(len(table.truth)), POLAR_PATHS)
    figure = make_subplots(
        rows, 4, specs=[[{"type": "polar"}] * 4] * rows, subplot_titles=names, horizontal_spacing=0.06
    )
    truth = table.truth[chosen]
    sizes = {name: scores.absolute_error(table.paths[name][chosen], truth) for name in names}
    for at, name in enumerate(names):
        paths = table.paths[name][chosen]
        for way, label, colour in ((1, "Same direction", BLUE), (-1, "Other direction", RED)):
            points = scores.direction(paths, truth) == way
            figure.add_scatterpolar(
                r=sizes[name][:, scores.TREND_STEPS :][points],
                theta=np.degrees(scores.vvrd(paths, truth)[points]),
                mode="markers",
                marker={"color": colour, "size": 4, "opacity": 0.6},
                name=label,
                legendgroup=label,
                showlegend=at == 0,
                row=at // 4 + 1,
                col=at % 4 + 1,
            )
    reach = np.nanmax(list(sizes.values()))
    figure.update_polars(
        sector=[-45, 45],
        angularaxis={"dtick": 15},
        radialaxis={"range": [0, reach], "angle": -45, "nticks": 4},
    )
    figure.update_annotations(font_size=14, yshift=18)
    return figure.update_layout(height=300 * rows + 80, legend={"orientation": "h"}, margin={"t": 60})


def parallel_coordinates(tried: list[Trial]) -> go.Figure:
    """The ash paper's figure 10. It is drawn as lines, since Plotly's own chart needs WebGL."""
    ended = sorted((trial for trial in tried if trial.cost < math.inf), key=lambda trial: -trial.cost)
    figure = go.Figure()
    if not ended:
        return figure
    table = np.array([[*trial.choice, trial.cost] for trial in ended])
    logs = np.log(table.clip(min=1e-9))
    heights = (logs - logs.min(axis=0)) / np.ptp(logs, axis=0).clip(min=1e-12)
    axes = [*(field.replace("_", " ").capitalize() for field in Choice._fields), "Cost"]
    shades = sample_colorscale("Blues", np.linspace(0.2, 1, len(ended)).tolist())
    for values, line, shade in zip(table, heights, shades, strict=True):
        best = shade is shades[-1]
        text = ", ".join(f"{axis} {value:.4g}" for axis, value in zip(axes, values, strict=True))
        style = {"color": shade, "width": 4 if best else 1.5}
        figure.add_scatter(y=line, mode="lines", line=style, hoverinfo="text", text=text)
    for axis, (values, places) in enumerate(zip(table.T, heights.T, strict=True)):
        figure.add_vline(axis, line_color=GREY, line_width=1, opacity=1)
        marked = np.unique(values, return_index=True)[1]
        for at in marked if axis < 3 else marked[[0, -1]]:
            figure.add_annotation(
                x=axis, y=places[at], text=f"{values[at]:.4g}", showarrow=False, bgcolor="white"
            )
    figure.update_xaxes(tickvals=list(range(4)), ticktext=axes, range=[-0.2, 3.2], showline=False)
    return figure.update_layout(_LAYOUT, height=380, showlegend=False, yaxis_visible=False)


def search_progress(trials: Mapping[str, list[Trial]]) -> go.Figure:
    figure = go.Figure()
    for (name, tried), colour in zip(trials.items(), (GREY, BLUE, ORANGE), strict=True):
        lowest = np.minimum.accumulate([trial.cost for trial in tried])
        figure.add_scatter(x0=1, y=lowest, name=name, mode="lines", line={"shape": "hv", "color": colour})
    return figure.update_layout(_LAYOUT, height=380, xaxis_title="Trials", yaxis_title="Lowest cost so far")
