"""The papers' figures, drawn from a study."""

import math
from collections.abc import Mapping, Sequence
from html import escape
from typing import Any

import numpy as np
import plotly.graph_objects as go
from plotly.colors import sample_colorscale
from plotly.subplots import make_subplots

from softgauge.study.split import LAST_VALUE, MOVING_MEAN
from softgauge.study.tables import ScoreTable
from softgauge.study.trials import Choice
from softgauge.study.tuning import FILTER_LENGTHS, GRID, RANDOM, SPARROW, Trial, best
from softgauge_models import scores
from softgauge_models.arrays import Floats
from softgauge_models.networks.samples import spread

BLUE, ORANGE, GREEN, RED, GREY = "#2f6690", "#c26a00", "#2a9d8f", "#b3312c", "#9aa2a9"
BASELINES = {LAST_VALUE: GREY, MOVING_MEAN: GREEN}
POLAR_PATHS, POLAR_STEPS = 10, 16
_LAYOUT = {"margin": {"t": 65, "b": 50}, "legend": {"orientation": "h", "y": 1.02, "yanchor": "bottom"}}


def forecast_and_error(
    x: Any, truth: Floats, lines: Mapping[str, Floats], tolerance: float, unit: str
) -> go.Figure:
    """Several forecasts of the same readings, over their errors."""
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


def panels(x: Any, truth: Floats, lines: Mapping[str, Floats], tolerance: float, unit: str) -> go.Figure:
    """The ash paper's figures 11 and 15, and the underflow paper's 4 and 5: a row for each model.

    `lines` has the last value too, which every row shows.
    """
    names = [name for name in lines if name != LAST_VALUE]
    titles = [title for name in names for title in (name, "its error")]
    figure = make_subplots(
        len(names), 2, shared_xaxes="all", shared_yaxes="columns", subplot_titles=titles,
        horizontal_spacing=0.07, vertical_spacing=0.25 / len(names), y_title=unit,
    )  # fmt: skip
    for row, name in enumerate(names, start=1):
        drawn = {
            LAST_VALUE: (lines[LAST_VALUE], GREY),
            "Reading": (truth, "#1f2428"),
            "Forecast": (lines[name], BLUE),
        }
        for label, (line, colour) in drawn.items():
            style = {"color": colour, "width": 2 if colour == BLUE else 1}
            shared = {"x": x, "name": label, "legendgroup": label, "mode": "lines", "line": style, "row": row}
            figure.add_scatter(y=line, showlegend=row == 1, col=1, **shared)
            if line is not truth:
                figure.add_scatter(y=scores.error(line, truth), showlegend=False, col=2, **shared)
    figure.add_hrect(-tolerance, tolerance, fillcolor=BLUE, opacity=0.12, line_width=0, row="all", col=2)
    figure.update_annotations(font_size=14)
    return figure.update_layout(_LAYOUT, height=130 + 160 * len(names), legend_y=1 + 0.2 / len(names))


def score_bars(table: ScoreTable, names: Sequence[str]) -> go.Figure:
    """The ash paper's figure 14, and the underflow paper's figure 6."""
    titles = {"rmse": "RMSE", "mae": "MAE", "mape": "MAPE, %", "nsd": "NSD (more is better)"}
    figure = make_subplots(cols=4, shared_yaxes=True, subplot_titles=list(titles.values()))
    for column, score in enumerate(titles, start=1):
        values = [getattr(table.rows[name], score) for name in names]
        colours = [BASELINES.get(name, BLUE) for name in names]
        figure.add_bar(x=values, y=names, orientation="h", marker_color=colours, name="", row=1, col=column)
    figure.update_yaxes(autorange="reversed").update_annotations(font_size=14)
    return figure.update_layout(_LAYOUT, height=100 + 26 * len(names), showlegend=False)


def _trends(table: ScoreTable, names: Sequence[str]) -> tuple[Floats, Floats, Floats]:
    """Give each model's directions, VVRD in degrees and absolute errors, on paths from all over the table."""
    chosen = spread(np.arange(len(table.truth)), POLAR_PATHS)
    truth = table.truth[chosen, :POLAR_STEPS]
    paths = np.array([table.paths[name][chosen, :POLAR_STEPS] for name in names])
    known = np.isfinite(scores.direction(paths[0], truth))
    sizes = scores.absolute_error(paths, truth)[..., scores.TREND_STEPS :]
    return (
        scores.direction(paths, truth)[:, known],
        np.degrees(scores.vvrd(paths, truth))[:, known],
        sizes[:, known],
    )


def vvrd_plane(table: ScoreTable, names: Sequence[str]) -> go.Figure:
    """The ash paper's figures 12 and 16. A point's shade is its VVRD times its error."""
    columns = min(len(names), 3)
    rows = math.ceil(len(names) / columns)
    figure = make_subplots(
        rows, columns, shared_xaxes="all", shared_yaxes="all", subplot_titles=names, x_title="VVRD, degrees",
        y_title="Absolute error", horizontal_spacing=0.03, vertical_spacing=0.25 / rows,
    )  # fmt: skip
    ways, angles, sizes = _trends(table, names)
    products = np.abs(angles * sizes)
    darkest = (np.quantile(products, 0.9) if products.size else 0) or 1
    for at, (way, angle, size, product) in enumerate(zip(ways, angles, sizes, products, strict=True)):
        shade = 0.25 + 0.75 * np.minimum(product / darkest, 1)
        marker = {"color": np.where(way > 0, BLUE, RED).tolist(), "size": 7, "opacity": shade}
        place = {"row": at // columns + 1, "col": at % columns + 1}
        figure.add_scatter(x=angle, y=size, mode="markers", marker=marker, name="", **place)
    figure.update_annotations(font_size=14)
    return figure.update_layout(height=240 * rows + 100, showlegend=False, margin={"t": 40, "b": 60})


def vvrd_polar(table: ScoreTable) -> go.Figure:
    """The ash paper's figure 13."""
    names = list(table.paths)
    rows = math.ceil(len(names) / 4)
    figure = make_subplots(
        rows, 4, specs=[[{"type": "polar"}] * 4] * rows, subplot_titles=names, horizontal_spacing=0.06
    )
    ways, angles, sizes = _trends(table, names)
    rim = np.quantile(sizes, 0.98) if sizes.size else 1.0
    for at, (way, angle, size) in enumerate(zip(ways, angles, sizes, strict=True)):
        marker = {"color": np.where(way > 0, BLUE, RED).tolist(), "size": 5, "opacity": 0.7}
        place = {"row": at // 4 + 1, "col": at % 4 + 1}
        figure.add_scatterpolar(
            r=size.clip(max=rim), theta=angle, mode="markers", marker=marker, name="", **place
        )
    edge = max(30, 15 * math.ceil(np.abs(angles).max(initial=0) / 15))
    radius = {"range": [0, rim], "angle": -edge, "nticks": 4, "tickangle": -edge}
    figure.update_polars(sector=[-edge, edge], angularaxis={"dtick": 15}, radialaxis=radius)
    figure.update_annotations(font_size=14, yshift=8)
    return figure.update_layout(height=270 * rows + 60, showlegend=False, margin={"t": 60, "b": 30, "l": 30})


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
        text = ", ".join(f"{axis} {value:.4g}" for axis, value in zip(axes, values, strict=True))
        style = {"color": shade, "width": 4 if shade is shades[-1] else 1.5}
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
    for name, colour in ((SPARROW, BLUE), (RANDOM, ORANGE)):
        lowest = np.minimum.accumulate([trial.cost for trial in trials[name]])
        figure.add_scatter(x0=1, y=lowest, name=name, mode="lines", line={"shape": "hv", "color": colour})
    if found := best(trials[GRID]):
        style = {"color": GREY, "dash": "dash"}
        figure.add_scatter(
            x=[1, len(lowest)], y=[found.cost] * 2, name="Grid's best", mode="lines", line=style
        )
    figure.update_layout(_LAYOUT, height=380, xaxis_title="Trials", yaxis_title="Lowest cost so far")
    return figure.update_layout(
        legend={"orientation": "v", "x": 1, "xanchor": "right", "yanchor": "top", "bgcolor": "rgba(0,0,0,0)"}
    )


def filter_search(tried: list[Trial], signals: Sequence[str]) -> go.Figure:
    """The cost of each filter length, with a line for each signal in the order of the search."""
    figure = go.Figure()
    for signal, costs in zip(
        signals, np.reshape([trial.cost for trial in tried], (-1, len(FILTER_LENGTHS))), strict=False
    ):
        figure.add_scatter(x=FILTER_LENGTHS, y=costs, name=escape(signal))
    figure.update_xaxes(title="Filter length, periods", tickvals=FILTER_LENGTHS)
    return figure.update_layout(_LAYOUT, height=380, yaxis_title="Cost")
