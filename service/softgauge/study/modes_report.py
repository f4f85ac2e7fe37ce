"""The report of `softgauge decompose`, whose figure the study shows too."""

from html import escape
from pathlib import Path

import pandas as pd
import plotly.graph_objects as go
from plotly.subplots import make_subplots

from softgauge.reports.page import write_report
from softgauge.study.modes import Decomposition
from softgauge_models.arrays import Ints

BAND_COLOURS = {"high": "#c26a00", "middle": "#2a9d8f", "low": "#2f6690"}


def local_times(times: Ints, timezone: str) -> pd.DatetimeIndex:
    return pd.to_datetime(times, unit="ms", utc=True).tz_convert(timezone)


def modes_figure(found: Decomposition, tag: str, times: pd.DatetimeIndex) -> go.Figure:
    titles = [escape(tag), *(f"{mode.name}: {mode.band} band" for mode in found.modes), "Residue"]
    colours = ["#1f2428", *(BAND_COLOURS[mode.band] for mode in found.modes), "#59626b"]
    figure = make_subplots(
        rows=len(titles), shared_xaxes=True, subplot_titles=titles, vertical_spacing=0.35 / len(titles)
    )
    for row, (line, colour) in enumerate(zip([found.signal, *found.parts], colours, strict=True), start=1):
        figure.add_scatter(x=times, y=line, name="", line={"color": colour, "width": 1.3}, row=row, col=1)
    figure.update_annotations(font_size=13, x=0, xanchor="left")
    figure.update_yaxes(nticks=4)
    return figure.update_layout(height=105 * len(titles) + 70, showlegend=False, margin={"t": 30, "b": 40})


def write_modes_report(
    out: Path, found: Decomposition, tag: str, method: str, period: int, timezone: str
) -> None:
    times = local_times(found.stamps * period, timezone)
    columns = {"time": [time.isoformat() for time in times], "signal": found.signal}
    columns |= {name.lower(): part for name, part in zip(found.names, found.parts, strict=True)}
    write_report(
        out / "report.html",
        "study/modes_report.html",
        tag=tag,
        method=method,
        found=found,
        times=times,
        figure=modes_figure(found, tag, times),
    )
    pd.DataFrame(columns).to_csv(out / "modes.csv", index=False, float_format="%.7g")
