"""The study's report and its JSON file."""

from collections.abc import Iterable
from html import escape
from pathlib import Path
from typing import Any

import numpy as np
import plotly.graph_objects as go

from softgauge.config import Config
from softgauge.reports.page import write_report
from softgauge.study import figures
from softgauge.study.findings import findings, leak, winner
from softgauge.study.modes import newest_modes, stretch_ends
from softgauge.study.modes_report import local_times, modes_figure
from softgauge.study.record import write_record
from softgauge.study.run import CONFIGURED, UNTUNED, Study
from softgauge.study.split import LAST_VALUE, MOVING_MEAN
from softgauge.study.tables import ScoreTable
from softgauge.study.tuning import GRID, SPARROW
from softgauge.study.variants import (
    BATCHES,
    DE_LSTM,
    PAPERS_CHOICE,
    RECONSTRUCTIONS,
    SEARCHED_FILTERS,
    WINDOWS,
    Effort,
)
from softgauge_connectors.times import format_duration
from softgauge_models.arrays import Floats
from softgauge_models.emd.bands import PAPER_POINTS
from softgauge_models.scores import TREND_STEPS

MOST_PLOTTED = 360


def write_study_report(out: Path, study: Study, config: Config, name: str, effort: Effort) -> None:
    split, tables, best = study.split, study.tables, winner(study)
    sensor, timezone = split.sensor, config.plant.timezone
    unit, lines = split.unit, best.recipe.config_lines(name)
    found = None
    if len(stretch_ends(split.history, 0, PAPER_POINTS)):
        found = newest_modes(split.history, 0, PAPER_POINTS, "emd")
    write_record(
        out / "study.json",
        study,
        sensor=name,
        unit=unit,
        effort=effort,
        best={
            "table": best.table,
            "name": best.name,
            "against_configured": best.against_configured,
            "config": lines,
        },
        promotions=study.promotions,
        leak=leak(study),
        modes=found.modes if found else [],
    )
    write_report(
        out / "report.html",
        "study/report.html",
        name=name,
        sensor=sensor,
        unit=unit,
        horizon=format_duration(sensor.horizon),
        effort=effort,
        **{name: local_times(times, timezone) for name, times in split.extent().items()},
        leak=leak(study),
        study=study,
        tables=tables,
        findings=findings(study),
        best=best,
        lines=lines,
        tolerance=split.tolerance,
        modes=found
        and modes_figure(found, sensor.target, local_times(found.stamps * sensor.period, timezone)),
        one_series=_one_series(tables, split.tolerance, escape(unit)),
        grids={
            name: figures.parallel_coordinates(study.trials[name])
            for name in RECONSTRUCTIONS.values()
            if name in study.trials
        },
        plots=_plots(study, timezone),
    )


def _plots(study: Study, timezone: str) -> dict[str, go.Figure]:
    split, tables = study.split, study.tables
    band = split.tolerance, escape(split.unit)

    def answered(key: str, names: Iterable[str]) -> list[str]:
        return [name for name in names if name in tables[key].paths]

    def at_horizon(key: str, names: Iterable[str]) -> tuple[Any, Floats, dict[str, Floats]]:
        """Give the longest stretch of origins that has no gap wider than the horizon."""
        table, horizon = tables[key], split.sensor.horizon
        times = split.times(table.origins) + horizon
        stretches = np.split(np.arange(len(times)), np.flatnonzero(np.diff(times) > horizon) + 1)
        shown = max(stretches, key=len)[:MOST_PLOTTED]
        lines = {name: table.paths[name][shown, -1] for name in (LAST_VALUE, *names)}
        return local_times(times[shown], timezone), table.truth[shown, -1], lines

    def one_path(key: str, names: Iterable[str]) -> tuple[Any, Floats, dict[str, Floats]]:
        """Give the newest of the paths that have the most readings."""
        table = tables[key]
        at = -1 - int(np.isfinite(table.truth).sum(axis=1)[::-1].argmax())
        lines = {name: table.paths[name][at] for name in (LAST_VALUE, *names)}
        return np.arange(1, table.truth.shape[1] + 1), table.truth[at], lines

    plots = {
        "configured": figures.forecast_and_error(*at_horizon("configured", (MOVING_MEAN, CONFIGURED)), *band),
        "grid": figures.parallel_coordinates(study.trials[GRID]),
        "progress": figures.search_progress(study.trials),
        "filters": figures.filter_search(
            study.trials[SEARCHED_FILTERS], (split.sensor.target, *split.sensor.inputs)
        ),
        "ablations bars": figures.score_bars(
            tables["ablations"], answered("ablations", (*BATCHES, *WINDOWS, LAST_VALUE))
        ),
    }
    for key in ("reconstructions", "comparisons"):
        plots[f"{key} bars"] = figures.score_bars(tables[key], list(tables[key].rows))
    for key, wanted in (("reconstructions", RECONSTRUCTIONS.values()), ("search", (UNTUNED, SPARROW))):
        if names := answered(key, wanted):
            plots[f"{key} paths"] = figures.panels(*one_path(key, names), *band)
            if split.horizon > TREND_STEPS:
                plots[f"{key} trends"] = figures.vvrd_plane(tables[key], names)
    if "reconstructions trends" in plots:
        plots["polar"] = figures.vvrd_polar(tables["reconstructions"])
    for key, shown in (
        ("ablations", tuple(BATCHES)),
        ("comparisons", (DE_LSTM, "SVR", "BiLSTM", "GRU", "LSTM")),
    ):
        if names := answered(key, shown):
            plots[f"{key} paths"] = figures.panels(*at_horizon(key, names), *band)
    return plots


def _one_series(tables: dict[str, ScoreTable], tolerance: float, unit: str) -> go.Figure | None:
    """Plot the newest series under the ash paper's protocol and under the causal one."""
    if "ash_causal" not in tables:
        return None
    leaking, causal, model = tables["ash_whole_series"], tables["ash_causal"], PAPERS_CHOICE
    paths = {name: causal.paths.get(name) for name in (LAST_VALUE, MOVING_MEAN)}
    paths |= {
        f"{model} as served": tables["ash_served"].paths.get(model),
        "an LSTM for each mode": causal.paths.get(model),
        "decomposed whole (leaking)": leaking.paths[model],
    }
    lines = {name: path[-1] for name, path in paths.items() if path is not None}
    steps = np.arange(1, causal.truth.shape[1] + 1)
    figure = figures.forecast_and_error(steps, causal.truth[-1], lines, tolerance, unit)
    return figure.update_layout(xaxis2_title="Periods ahead")
