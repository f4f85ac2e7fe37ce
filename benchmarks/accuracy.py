"""The published forecast beside its peers, what each member is worth, and its recovery from a change.

python -m benchmarks.accuracy plants|members|thickener|washery|recovery
"""

import sys
from unittest.mock import patch

import numpy as np
import pandas as pd
import torch

from benchmarks.real_plants import PLANTS, Scored, geometric_mean, markdown, replay, scorer, with_mean
from softgauge.backtest.evidence import later
from softgauge_models.ensemble import blend
from softgauge_models.ensemble.ledger import Ledger
from softgauge_models.members.smoother import Smoothed, smoothed_level
from tests.service.histories import STARTS
from tests.service.recovery import CHANGES, errors_around_changes, ratio
from tests.support import DATA


def plants():
    rows = {}
    for plant in PLANTS:
        scored = Scored.of(plant)
        good, coverage = scored.good_and_coverage()
        rows[plant] = {
            "best peer": scored.best_peer,
            "MAE / best peer's": scored.ratio(scored.result.value),
            "MAE / last value's": scored.ratio(scored.result.value, "last value"),
            "share good": good,
            "coverage": coverage,
        }
    markdown(with_mean(rows), "plant")


def blended_again(scored, without=()):
    """Blend a backtest's own members anew, from level weights, and give the MAE over the best peer's."""
    result = scored.result
    paths, target = result.members.astype(float), result.table[:, 0].astype(float)
    paths[:, [result.names.index(name) for name in without]] = np.nan
    smoothed = Smoothed(*smoothed_level(target, len(target)), paths[:, blend.SMOOTHER].copy())
    usable, horizon = result.learnable & np.isfinite(paths[:, blend.SMOOTHER, 0] + target), paths.shape[2]
    arrivals = Ledger(horizon).enter(target, target, usable, usable)
    cap = float(np.ptp(np.quantile(target[usable], (0.02, 0.98))))
    mixer = blend.Blend(result.names, horizon, network_alone=False)
    return scored.ratio(mixer.advance(paths, smoothed, arrivals, cap).value)


def members():
    runs, rows = [Scored.of(plant) for plant in PLANTS], {}
    whole, names = np.array([blended_again(run) for run in runs]), runs[0].result.names

    def row(without=()):
        rises = np.array([blended_again(run, without) for run in runs]) / whole
        left_out = [geometric_mean(np.delete(rises, plant)) for plant in range(len(runs))]
        cells = (geometric_mean(rises), min(left_out), rises.max())
        titles = ("all plants", "least with one plant left out", "the plant that loses most")
        return {title: f"{100 * (cell - 1):+.1f} %" for title, cell in zip(titles, cells, strict=True)}

    for name in names:
        if name != "smoother":  # the blend is built around it
            rows[f"`{name}`"] = row([name])
    rows["the network and the trees"] = row([names[0], "trees"])
    mechanisms = {
        "learned weights": ("LEARNING_RATE", 0.0),
        "credit for drawing the blend the right way": ("PULL", 0.0),
        "doubting a member that lags": ("LAGGING", np.inf),
    }
    for title, setting in mechanisms.items():
        with patch.object(blend, *setting):
            rows[title] = row()
    markdown(rows, "without")


def thickener():
    result, origins, columns = Scored.of("thickener").result, scorer("origins"), {}
    frame = origins.load(DATA / "thickener" / "history.csv")
    truths = origins.scored(frame, STARTS["thickener"])
    peers = pd.read_csv(DATA / "thickener" / "peers.csv", index_col=["peer", "step"]).groupby("step").min()
    for step in origins.STEPS:
        truth = truths[step].dropna()
        last = frame.loc[truth.index, origins.TARGET]
        said = pd.Series(result.value[:, step - 1], pd.to_datetime(result.times, unit="ms"), float)
        error = said.reindex(truth.index).fillna(last) - truth
        columns[step] = {
            "MAE": error.abs().mean(),
            "MAE, best peer": peers.loc[step, "mae"],
            "MAE, last value": (last - truth).abs().mean(),
            "RMSE": np.sqrt((error**2).mean()),
            "RMSE, best peer": peers.loc[step, "rmse"],
        }
    markdown(columns, "minutes ahead")


def washery():
    result, _ = replay(DATA / "washery", STARTS["washery"])
    readings = np.where(result.learnable, result.table[:, 0], np.nan)
    truth = later(readings, result.settings.steps)
    scored = np.isfinite(truth + readings + result.value[:, -1] + result.members[:, 0, -1])
    said = {
        "MAE": result.value[:, -1],
        "the network's": result.members[:, 0, -1],
        "the last value's": readings,
    }
    cells = {title: f"{np.abs(each - truth)[scored].mean():.4f}" for title, each in said.items()}
    inside = (result.lower[:, -1] <= truth) & (truth <= result.upper[:, -1])
    markdown({result.settings.steps: cells | {"coverage": inside[scored].mean()}}, "minutes ahead")


def recovery():
    runs = [errors_around_changes(seed) for seed in range(11, 19)]
    spans = ((0, 2), (2, 4), (4, 6), (6, 8))
    rows = {
        change: {f"hours {a} to {b}": f"{ratio(runs, change, (a, b)):.2f}" for a, b in spans}
        for change in CHANGES
    }
    markdown(rows, "change")


if __name__ == "__main__":
    torch.set_num_threads(1)
    {part.__name__: part for part in (plants, members, thickener, washery, recovery)}[sys.argv[1]]()
