"""The study's report and its JSON file."""

from html import escape
from pathlib import Path

import numpy as np
import plotly.graph_objects as go

from softgauge.config import Config
from softgauge.reports.page import write_report
from softgauge.study import figures
from softgauge.study.findings import findings, leak, winner
from softgauge.study.modes import newest_modes, stretch_ends
from softgauge.study.modes_report import local_times, modes_figure
from softgauge.study.record import write_record
from softgauge.study.run import CONFIGURED, Study
from softgauge.study.split import LAST_VALUE, MOVING_MEAN
from softgauge.study.tables import ScoreTable
from softgauge.study.tuning import GRID
from softgauge.study.variants import PAPERS_CHOICE, Effort
from softgauge_connectors.times import format_duration
from softgauge_models.emd.bands import PAPER_POINTS
from softgauge_models.scores import TREND_STEPS

MOST_PLOTTED = 360


def write_study_report(out: Path, study: Study, config: Config, name: str, effort: Effort) -> None:
    split, tables, best = study.split, study.tables, winner(study)
    sensor, timezone = split.sensor, config.plant.timezone
    unit, lines = config.tags[sensor.target].unit, best.recipe.config_lines(name)
    tolerance = sensor.tolerance or tables["configured"].rows[LAST_VALUE].mae_at_horizon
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
    reconstructions = tables["reconstructions"]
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
        tolerance=tolerance,
        modes=found
        and modes_figure(found, sensor.target, local_times(found.stamps * sensor.period, timezone)),
        forecasts=_at_horizon(study, tolerance, escape(unit), timezone),
        one_series=_one_series(tables, tolerance, escape(unit)),
        bars={key: figures.score_bars(tables[key]) for key in ("reconstructions", "comparisons")},
        polar=figures.vvrd_polar(reconstructions) if split.horizon > TREND_STEPS else None,
        grid=figures.parallel_coordinates(study.trials[GRID]),
        progress=figures.search_progress(study.trials),
    )


def _at_horizon(study: Study, tolerance: float, unit: str, timezone: str) -> go.Figure:
    """Plot the longest stretch of origins that has no gap wider than the horizon."""
    split, table = study.split, study.tables["configured"]
    times = split.times(table.origins) + split.sensor.horizon
    stretches = np.split(np.arange(len(times)), np.flatnonzero(np.diff(times) > split.sensor.horizon) + 1)
    shown = max(stretches, key=len)[:MOST_PLOTTED]
    lines = {name: table.paths[name][shown, -1] for name in (LAST_VALUE, MOVING_MEAN, CONFIGURED)}
    return figures.forecast_and_error(
        local_times(times[shown], timezone), table.truth[shown, -1], lines, tolerance, unit
    )


def _one_series(tables: dict[str, ScoreTable], tolerance: float, unit: str) -> go.Figure | None:
    """Plot the newest series under the ash paper's protocol and under the causal one."""
    if "ash_causal" not in tables:
        return None
    leaking, causal, model = tables["ash_whole_series"], tables["ash_causal"], PAPERS_CHOICE
    paths = {name: causal.paths.get(name) for name in (LAST_VALUE, MOVING_MEAN)}
    paths |= {f"{model}, causal": causal.paths.get(model), f"{model}, leaking": leaking.paths[model]}
    lines = {name: path[-1] for name, path in paths.items() if path is not None}
    steps = np.arange(1, causal.truth.shape[1] + 1)
    figure = figures.forecast_and_error(steps, causal.truth[-1], lines, tolerance, unit)
    return figure.update_layout(xaxis2_title="Periods ahead")
