"""The figures of the terahertz report."""

import numpy as np
import plotly.graph_objects as go
from plotly.colors import sample_colorscale
from plotly.subplots import make_subplots

from softgauge.thz.experiment import Experiment
from softgauge_models.thz.evaluation import Evaluation
from softgauge_models.thz.features import FEATURES

_BLUE, _ORANGE, _GREY = "#2f6690", "#c26a00", "#9aa3ab"
_MARGIN = {"l": 60, "r": 20, "t": 40, "b": 60}
_MOST_CURVES = 10


def parity(evaluation: Evaluation) -> go.Figure:
    names = list(evaluation.models)
    figure = make_subplots(
        2, 5, subplot_titles=names, x_title="Weighed gangue, %", y_title="Predicted, %", vertical_spacing=0.15
    )
    top = max(max(found.predicted.max(), found.truth.max()) for found in evaluation.models.values())
    for place, (name, found) in enumerate(evaluation.models.items()):
        cell = {"row": place // 5 + 1, "col": place % 5 + 1}
        figure.add_scatter(x=[0, top], y=[0, top], mode="lines", line_color=_GREY, hoverinfo="skip", **cell)
        dots = {"color": _BLUE, "size": 5, "opacity": 0.5}
        figure.add_scatter(x=found.truth, y=found.predicted, mode="markers", marker=dots, name=name, **cell)
    return figure.update_layout(height=560, showlegend=False, margin=_MARGIN | {"l": 80, "t": 60})


def ablation(evaluation: Evaluation) -> go.Figure:
    figure = go.Figure()
    steps = evaluation.ablation
    sizes = [step.pellets for step in steps]
    for name, colour, runs in (
        ("EMT-PINN", _BLUE, [step.with_physics for step in steps]),
        ("network with no physics", _ORANGE, [step.without for step in steps]),
        ("law with no network", _GREY, [step.law_alone for step in steps]),
    ):
        rmse = np.array([run.scores()["rmse"] for run in runs])
        bars = {"array": rmse.std(axis=1, ddof=1), "thickness": 1}
        figure.add_scatter(x=sizes, y=rmse.mean(axis=1), error_y=bars, name=name, line_color=colour)
    figure.update_xaxes(title="Training pellets", tickvals=sizes)
    return figure.update_yaxes(title="RMSE, %", rangemode="tozero").update_layout(height=360, margin=_MARGIN)


def correlation(evaluation: Evaluation) -> go.Figure:
    names = [*FEATURES, "gangue"]
    levels = sum(evaluation.p_value < level for level in (0.05, 0.01, 0.001))
    heatmap = go.Heatmap(
        x=names,
        y=names,
        z=evaluation.correlation,
        text=np.array(["", "*", "**", "***"])[levels],
        customdata=evaluation.p_value,
        texttemplate="%{text}",
        hovertemplate="%{x} and %{y}: r = %{z:.2f}, p = %{customdata:.2g}<extra></extra>",
        colorscale="RdBu_r",
        zmin=-1,
        zmax=1,
        colorbar_title="r",
    )
    return go.Figure(heatmap).update_yaxes(autorange="reversed").update_layout(height=680, margin=_MARGIN)


def scans(experiment: Experiment) -> list[go.Figure]:
    """Draw the pulse, spectrum, n, alpha and permittivity of one scan of each content."""
    contents, firsts = np.unique(experiment.pellets.gangue, return_index=True)
    shown = np.unique(np.linspace(0, len(contents) - 1, _MOST_CURVES).round().astype(int))
    axes = [
        ("Time after the reference's pulse, ps", "Field, over the reference's peak"),
        ("Frequency, THz", "Transmitted amplitude, dB"),
        ("Frequency, THz", "Refractive index"),
        ("Frequency, THz", "Absorption, /cm"),
        ("Frequency, THz", "Permittivity, real part"),
        ("Frequency, THz", "Permittivity, imaginary part"),
    ]
    layout = {"height": 340, "margin": _MARGIN, "legend_title": "Gangue"}
    figures = [go.Figure().update_layout(xaxis_title=x, yaxis_title=y, **layout) for x, y in axes]
    for place, colour in zip(
        shown, sample_colorscale("Viridis", np.linspace(0, 0.9, len(shown))), strict=True
    ):
        scan = experiment.constants[firsts[place]]
        frequency, n, _, alpha, real, imaginary, *_ = scan.table.T
        curves = [
            (scan.time, scan.traces[0] / np.abs(scan.traces[1]).max()),
            (scan.frequency, 20 * np.log10(scan.amplitudes[0] / scan.amplitudes[1])),
            *((frequency, values) for values in (n, alpha, real, imaginary)),
        ]
        for figure, (x, y) in zip(figures, curves, strict=True):
            figure.add_scatter(x=x, y=y, name=f"{contents[place]:g} %", line={"color": colour, "width": 1.5})
    figures[0].update_xaxes(range=[-1, experiment.constants[firsts[-1]].delay + 3])
    return figures
