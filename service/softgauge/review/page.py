"""Write `report.json` and `report.html`."""

from collections.abc import Sequence
from datetime import datetime
from html import escape
from pathlib import Path
from zoneinfo import ZoneInfo

import numpy as np
import orjson
import pandas as pd
import plotly.graph_objects as go

from softgauge.backtest.figures import BLUE, GREEN, GREY, INK, LAYOUT, ORANGE, RED
from softgauge.backtest.timeline import wall_clock
from softgauge.backtest.verdict import change, number, percent
from softgauge.config import Config
from softgauge.reasons import in_words
from softgauge.reports.page import write_report
from softgauge.review.loop import OUTSIDE
from softgauge.review.scores import review, states
from softgauge.review.served import Served, load_served
from softgauge.review.words import findings, hours
from softgauge.store import Store
from softgauge.store.store import DATABASE
from softgauge_connectors.errors import InputError
from softgauge_connectors.times import DAY, EARLIEST, HOUR, iso
from softgauge_connectors.times import wall_clock as now

MOST_CHANGES = 40
"""Listed on the page; the JSON has them all."""
_STATES = {"good": GREEN, "uncertain": ORANGE, "bad": RED, "stopped": GREY}
_PRINTED = {"width": 680, "height": 260}
"""A fixed size, since a chart that follows the window is cut off on paper."""


def report(config: Config, names: Sequence[str], start: int | None, end: int | None, out: Path) -> str:
    """Review the forecasts that were issued in `[start, end)`, and give the findings as lines."""
    served = _load(config, names, start, end)
    zone, reviews = config.plant.timezone, {each.name: review(each) for each in served}
    said = {name: findings(each) for name, each in reviews.items()}
    silent = [name for name in names if name not in reviews]
    out.mkdir(parents=True, exist_ok=True)
    sensors = {name: {"findings": said[name], **vars(each)} for name, each in reviews.items()}
    document = {"plant": config.plant.name, "sensors": sensors, "without_forecasts": silent}
    (out / "report.json").write_bytes(orjson.dumps(document, option=orjson.OPT_INDENT_2))

    def local(time: str) -> str:
        return f"{datetime.fromisoformat(time).astimezone(ZoneInfo(zone)):%Y-%m-%d %H:%M}"

    write_report(
        out / "report.html",
        "review/report.html",
        plant=config.plant,
        span=[local(iso(time)) for time in (min(s.start for s in served), max(s.end for s in served))],
        sensors=[(each, reviews[each.name], said[each.name], _charts(each, zone)) for each in served],
        silent=silent,
        outside=OUTSIDE,
        most_changes=MOST_CHANGES,
        **{each.__name__: each for each in (local, hours, number, percent, change, in_words)},
    )
    lines = ["\n  ".join([f"{name}:", *each]) for name, each in said.items()]
    return "\n".join([*lines, *(f"{name}: no forecasts in this period" for name in silent)])


def _load(config: Config, names: Sequence[str], start: int | None, end: int | None) -> list[Served]:
    """Time that has not come yet is no part of the period. With no `end`, it stops at the last forecast."""
    served = []
    if (config.service.state_dir / DATABASE).exists():
        with Store(config.service.state_dir, write=False) as store:
            present = now() if config.service.clock == "wall" else store.readings.latest()
            for name in names:
                period = config.sensors[name].period
                reached = present if end else store.forecasts.newest(name)
                last = ((reached or 0) // period + 1) * period
                served.append(load_served(config, store, name, start or EARLIEST, min(end or last, last)))
    if not any(served):
        span = (f" from {iso(start)}" if start else "") + (f" before {iso(end)}" if end else "")
        raise InputError(f"{config.service.state_dir} holds no forecasts{span}; nothing to report")
    return [each for each in served if each]


def _charts(served: Served, zone: str) -> dict[str, go.Figure]:
    """Draw each day, or each hour of a short period."""
    forecasts, size = served.forecasts, DAY if served.end - served.start > 3 * DAY else HOUR
    truth = served.at(forecasts["target_time"].to_numpy(), served.truths)
    last = served.at(forecasts["issued_at"].to_numpy(), served.rows.measured)
    slot = wall_clock(forecasts["issued_at"].to_numpy(), zone) // size * size

    time, state = go.Figure(layout=LAYOUT | _PRINTED | {"barmode": "stack"}), np.array(states(served))
    for name, colour in _STATES.items():
        spent = (forecasts["period"] * (state == name)).groupby(slot).sum() / size
        time.add_bar(x=spent.index, y=spent, name=name, marker_color=colour)
    time.update_yaxes(title="Share of each " + ("day" if size == DAY else "hour"), tickformat=".0%")

    errors = go.Figure(layout=LAYOUT | _PRINTED)
    scored = (state == "good") & np.isfinite(truth + last)
    for name, said, colour in (("Good forecasts", served.column("value"), BLUE), ("Last reading", last, INK)):
        means = pd.Series(np.where(scored, abs(said - truth), np.nan)).groupby(slot).mean()
        errors.add_scatter(x=means.index, y=means, name=name, mode="lines+markers", line={"color": colour})
    errors.update_yaxes(title=escape(f"Mean error {served.unit}"), rangemode="tozero")
    return {"time": time.update_xaxes(type="date"), "errors": errors.update_xaxes(type="date")}
