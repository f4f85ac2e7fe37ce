"""The report's plots of laboratory results: beside the estimate, and beside the meter."""

from collections.abc import Sequence
from html import escape

import numpy as np
import plotly.graph_objects as go
from plotly.subplots import make_subplots

from softgauge.backtest.estimates import Estimated
from softgauge.backtest.figures import BLUE, GREY, INK, LAYOUT, ORANGE, RED
from softgauge.backtest.timeline import MOST_ROWS, add_band, add_limits, wall_clock
from softgauge.backtest.verdict import number
from softgauge.engine.lab.status import ResultStatus
from softgauge_connectors.times import iso
from softgauge_models.arrays import Floats

_FIRST_VIEW = 60
"""Samples."""


def estimate_timeline(result: Estimated, timezone: str) -> go.Figure:
    newest = slice(-MOST_ROWS, None)
    times, value = wall_clock(result.times[newest], timezone), result.value[newest, 0]
    samples = [each for each in result.lab if each.sampled_at >= result.times[newest][0]]
    figure = go.Figure(layout=LAYOUT | {"height": 400})
    add_band(figure, times, result.lower[newest, 0], result.upper[newest, 0])
    figure.add_scatter(x=times, y=value, name="Estimate", mode="lines", line={"color": BLUE, "width": 1.8})
    for trace in _results(samples, timezone):
        figure.add_trace(trace)
    add_limits(figure, times, result.limits[newest])
    figure.update_yaxes(title=escape(f"{result.settings.target} {result.unit}"), fixedrange=False)
    start = _middles(samples[-_FIRST_VIEW:], timezone)[0] if samples else times[0]
    figure.update_xaxes(
        type="date", rangeslider={"visible": True, "thickness": 0.1}, range=[start, times[-1]]
    )
    return figure


def meter_chart(results: Sequence[ResultStatus], unit: str, timezone: str) -> go.Figure:
    """Draw the laboratory and the meter, their difference with the bias, and the control chart."""
    figure, times = make_subplots(3, shared_xaxes=True, vertical_spacing=0.04), _middles(results, timezone)
    figure.update_layout(LAYOUT | {"height": 620})
    meter, bias, chart = np.array([(each.meter, each.bias, each.chart) for each in results]).T
    gaps = np.where(np.isnan(bias), np.nan, [each.value for each in results] - meter)
    drifted = np.array([each.drifted for each in results])
    figure.add_scatter(x=times, y=meter, name="Meter", mode="lines", line={"color": BLUE, "width": 1.5})
    figure.add_traces(_results(results, timezone))
    figure.add_scatter(
        x=times, y=gaps, name="Difference", mode="markers", marker={"color": GREY}, row=2, col=1
    )
    line = {"mode": "lines", "connectgaps": True, "col": 1}
    figure.add_scatter(x=times, y=bias, name="Bias", line={"color": ORANGE}, row=2, **line)
    figure.add_scatter(x=times, y=chart, name="Control chart", line={"color": INK, "width": 1}, row=3, **line)
    flagged = {"mode": "markers", "marker": {"color": RED}, "row": 3, "col": 1}
    figure.add_scatter(x=times[drifted], y=chart[drifted], name="Meter has drifted", **flagged)
    for limit in (-1, 1):
        figure.add_hline(limit, line={"color": RED, "width": 1, "dash": "dash"}, opacity=1, row=3, col=1)
    for row, title in enumerate((escape(unit), "Lab less meter", "CUSUM"), 1):
        figure.update_yaxes(title=title, row=row, col=1)
    figure.update_yaxes(range=[-1.5, 1.5], row=3, col=1)
    return figure.update_xaxes(type="date")


def meter_findings(results: Sequence[ResultStatus]) -> list[str]:
    compared = [each for each in results if np.isfinite(each.bias)]
    if not compared:
        return ["No laboratory result could be compared with the meter."] if results else []
    gap = sum(each.value - each.meter for each in compared) / len(compared)
    flagged = [each for each in compared if each.drifted]
    verdict = "The control chart found no drift of the meter."
    if flagged:
        verdict = f"The control chart showed the meter adrift at {len(flagged):,} of them, first as of "
        verdict += f"{iso(flagged[0].known_at)}."
    side = "above" if gap >= 0 else "below"
    return [
        f"Over {len(compared):,} samples, the laboratory read {number(abs(gap))} {side} the meter. {verdict}"
    ]


def _middles(results: Sequence[ResultStatus], timezone: str) -> Floats:
    return wall_clock(np.array([(each.sampled_at + each.sampled_until) // 2 for each in results]), timezone)


def _results(results: Sequence[ResultStatus], timezone: str) -> list[go.Scatter]:
    """Results that are held aside are hidden at first, since they would squash the rest."""
    traces = []
    for held, name, marker in ((False, "Laboratory", {"color": INK}), (True, "Held aside", {"color": RED})):
        if some := [each for each in results if bool(each.held) == held]:
            points = {"x": _middles(some, timezone), "y": [each.value for each in some], "marker": marker}
            traces.append(
                go.Scatter(name=name, mode="markers", visible="legendonly" if held else True, **points)
            )
    return traces
