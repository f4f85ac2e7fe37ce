"""The report's plots of scores."""

from collections.abc import Mapping
from html import escape
from itertools import cycle
from typing import Any

import plotly.graph_objects as go

from softgauge.backtest.scores import LONG_RUN, MOVING_MEAN, PUBLISHED, SIMPLE, UNTUNED, Scores

BLUE, ORANGE, GREEN, RED, GREY, INK = "#2f6690", "#c26a00", "#2a9d8f", "#b3312c", "#9aa2a9", "#1f2428"
LAYOUT: dict[str, Any] = {
    "height": 330,
    "margin": {"t": 30, "b": 45, "l": 60, "r": 20},
    "legend": {"orientation": "h", "y": 1.02, "yanchor": "bottom"},
    "modebar": {"remove": ["zoom", "pan", "select", "lasso", "zoomin", "zoomout", "autoscale"]},
}
_LINES: dict[str, dict[str, Any]] = {
    PUBLISHED: {"color": BLUE, "width": 3.5},
    "last-value": {"color": GREY, "width": 2},
    MOVING_MEAN: {"color": GREY, "width": 2, "dash": "dash"},
    SIMPLE: {"color": INK, "width": 2, "dash": "dash"},
    LONG_RUN: {"color": GREY, "width": 2, "dash": "dot"},
    UNTUNED: {"color": ORANGE, "width": 1.3, "dash": "dot"},
}
_OTHERS = (ORANGE, GREEN, "#7b5ea7", RED, "#6b8e23", "#d277a8", "#7a5230")


def draw(scores: Scores) -> dict[str, go.Figure]:
    steps, unit, inputs = scores.steps, escape(scores.unit), scores.inputs
    errors = _by_step(scores, {name: [step.mae[name] for step in steps] for name in steps[0].mae})
    jitter = _by_step(scores, {name: [step.jitter[name] for step in steps] for name in steps[0].jitter})
    coverages = {
        PUBLISHED: [step.published.coverage for step in steps],
        "during excursions": [step.excursion_coverage for step in steps],
    }
    coverage = _by_step(scores, coverages).add_hline(
        0.9, line={"color": INK, "width": 1, "dash": "dash"}, opacity=1
    )

    trends = go.Figure(layout=LAYOUT | {"barmode": "stack", "height": 200, "xaxis_title": "Calls"})
    right = [trend.right for trend in scores.trends.values()]
    wrong = [trend.called - trend.right for trend in scores.trends.values()]
    for name, calls, colour in (("Right", right, BLUE), ("Wrong", wrong, ORANGE)):
        trends.add_bar(x=calls, y=list(scores.trends), name=name, orientation="h", marker_color=colour)

    warnings = go.Figure(layout=LAYOUT | {"height": 260})
    for name, each in scores.crossings.items():
        counts = {
            "Caught": each.caught,
            "Missed": each.crossings - each.caught,
            "False alarms": each.false_alarms,
        }
        warnings.add_bar(
            x=list(counts), y=list(counts.values()), name=name, marker_color=_LINES[name]["color"]
        )

    gains = inputs.each | ({"all together": inputs.together} if inputs.together else {})
    helps = _bars({name: gain.value for name, gain in gains.items()}, "Error saved by having it")
    above, below = [g.high - g.value for g in gains.values()], [g.value - g.low for g in gains.values()]
    helps.update_traces(error_x={"array": above, "arrayminus": below, "color": INK, "thickness": 1})

    return {
        "errors": errors.update_layout(
            height=430, yaxis_title=f"Mean absolute error {unit}", legend={"orientation": "v", "y": 0}
        ),
        "coverage": coverage.update_yaxes(
            title="Readings inside the interval", tickformat=".0%", range=[0, 1]
        ),
        "jitter": jitter.update_yaxes(title=f"Change between forecasts {unit}", rangemode="tozero"),
        "weights": _bars(scores.weights, "Mean weight in the blend").update_xaxes(tickformat=".0%"),
        "qualities": _bars(scores.quality_minutes, "Minutes").update_traces(
            marker_color=[GREEN, ORANGE, RED]
        ),
        "trends": trends,
        "warnings": warnings,
        "inputs": helps.update_xaxes(tickformat=".1%", zeroline=True, zerolinecolor=GREY),
    }


def _by_step(scores: Scores, lines: Mapping[str, list[float]]) -> go.Figure:
    """Draw a line for each name, or a bar if there is only one step."""
    figure, colours = go.Figure(layout=LAYOUT), cycle(_OTHERS)
    styles = {name: _LINES.get(name) or {"color": next(colours), "width": 1.3} for name in lines}
    minutes = [step.minutes for step in scores.steps]
    if len(minutes) == 1:
        shades = [style["color"] for style in styles.values()]
        return figure.add_bar(
            x=list(lines), y=[each for (each,) in lines.values()], marker_color=shades, name=""
        )
    for name, values in lines.items():
        shown = "legendonly" if name == LONG_RUN else True  # which may lie far above the rest
        figure.add_scatter(x=minutes, y=values, name=name, mode="lines", line=styles[name], visible=shown)
    return figure.update_xaxes(title="Minutes ahead")


def _bars(values: Mapping[str, float], title: str) -> go.Figure:
    figure = go.Figure(layout=LAYOUT | {"height": 100 + 28 * len(values), "xaxis_title": title})
    names = [escape(name) for name in values]
    figure.add_bar(x=list(values.values()), y=names, orientation="h", marker_color=BLUE, name="")
    return figure.update_yaxes(type="category", autorange="reversed")
