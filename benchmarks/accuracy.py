"""The published forecast beside its peers, what each idea in it is worth, and its recovery from a change.

python -m benchmarks.accuracy [peers] [ideas] [recovery]
"""

import importlib
import sys
import tempfile
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
import torch

from softgauge.backtest.evidence import block_length, gain, later
from softgauge.backtest.forecasts_table import write_forecasts
from softgauge.backtest.run import backtest_sensors
from softgauge_models.ensemble import blend
from softgauge_models.members import linear, rescaled, ripple, smoother
from tests.models.ensemble_runs import outlook_of
from tests.service.histories import STARTS, load, member_rows
from tests.service.recovery import CHANGES, errors_around_changes, ratio
from tests.support import DATA


def backtest(plant, forecasts):
    config, name, readings, start = load(plant)
    results = backtest_sensors(config, [name], readings, start)
    write_forecasts(forecasts, results)
    return results[0]


def format(result):
    return f"{100 * result.value:+.1f} ({100 * result.low:+.1f} to {100 * result.high:+.1f})"


def interval_score(lower, upper, truth):
    """Gneiting and Raftery's, for 90 %: the width, plus 20 times the distance of any miss."""
    return upper - lower + 20 * (np.maximum(lower - truth, 0) + np.maximum(truth - upper, 0))


def at_origins(result, values, origins):
    return pd.Series(values, pd.to_datetime(result.times, unit="ms")).reindex(origins).to_numpy(float)


def thickener(forecasts):
    sys.path.append(str(DATA.parent / "bench"))
    judge, origins = importlib.import_module("score"), importlib.import_module("origins")
    result, folder, start = backtest("thickener", forecasts), DATA / "thickener", STARTS["thickener"]
    table = judge.score(forecasts, folder / "history.csv", start, folder / "peers.csv")
    table["mae / best peer's"] = table["mae"] / table["best_peer_mae"]
    table["rmse / best peer's"] = table["rmse"] / table["best_peer_rmse"]
    frame = origins.load(folder / "history.csv")
    valid = frame[origins.TARGET].where(frame[origins.TARGET] > 40).groupby(frame["stretch"])
    smoothed = valid.transform(lambda stretch: stretch.ewm(alpha=0.2).mean())
    every, scored, more = origins.truth(frame), origins.scored(frame, start), {}
    for step in origins.STEPS:
        truth = scored[step].reindex(frame.index).to_numpy()
        paths = (result.value, result.lower, result.upper, result.members[:, 0], result.untuned)
        value, lower, upper, network, untuned = (
            at_origins(result, p[:, step - 1], frame.index) for p in paths
        )
        misses = (every[step] - smoothed).dropna()
        known = misses.set_axis(misses.index + pd.Timedelta(minutes=step)).rolling(1440, min_periods=60)
        rolling = [smoothed + known.quantile(q).reindex(frame.index, method="ffill") for q in (0.05, 0.95)]
        ours, theirs = interval_score(lower, upper, truth), interval_score(*rolling, truth).to_numpy()
        jitters = [np.nanmean(np.abs(np.diff(p[:, step - 1]))) for p in (result.value, result.members[:, 1])]
        block = block_length(60)
        more[step] = {
            "% below exponential mean": format(gain(value - truth, smoothed.to_numpy() - truth, block)),
            "interval score": np.nanmean(ours),
            "with rolling quantiles": np.nanmean(theirs),
            "% below that": format(gain(ours, theirs, block)),
            "jitter / last value's": jitters[0] / jitters[1],
            "% that fine-tuning saves the network": format(gain(network - truth, untuned - truth, block)),
        }
    print("Thickener (real), by minutes ahead")
    print(
        pd.concat([table.T, pd.DataFrame(more)])
        .map(lambda x: x if isinstance(x, str) else f"{x:.4f}")
        .to_string()
    )


def washery(forecasts):
    result = backtest("washery", forecasts)
    frame = pd.read_csv(DATA / "washery" / "history.csv", parse_dates=["timestamp"], index_col="timestamp")
    frame = frame.loc[STARTS["washery"] :]
    readings = frame["clean_ash"].where(frame["feed_rate"] > 100).to_numpy()
    truth = later(readings, 16)
    columns = (
        result.value[:, -1],
        result.lower[:, -1],
        result.upper[:, -1],
        result.members[:, 0, -1],
        result.trend,
    )
    scored = np.isfinite(truth + readings)
    value, lower, upper, network, trend = (at_origins(result, each, frame.index)[scored] for each in columns)
    truth, last = truth[scored], readings[scored]
    errors = [np.abs(np.where(np.isnan(each), last, each) - truth).mean() for each in (value, network, last)]
    print("\nWashery (simulated), 16 minutes ahead")
    print("MAE {:.4f}; the network's {:.4f}; the last value's {:.4f}".format(*errors))
    coverage = ((lower <= truth) & (truth <= upper)).mean()
    print(f"MAE / last value's {errors[0] / errors[2]:.3f}; coverage {coverage:.3f}")
    print(
        f"trend called {(trend != 0).mean():.3f}, right {(trend * (truth - last) > 0)[trend != 0].mean():.3f}"
    )


def peers():
    with tempfile.TemporaryDirectory() as folder:
        thickener(Path(folder) / "forecasts.csv")
        washery(Path(folder) / "forecasts.csv")


def ridges(**changes):
    return patch.dict(linear.RIDGES, {k: replace(v, **changes) for k, v in linear.RIDGES.items()})


WITHOUT = {
    "carrying on the ripple": lambda: patch.object(ripple, "FEWEST", np.inf),
    "mixing four smoothing rates": lambda: patch.object(smoother, "RATES", np.full(4, 0.2)),
    "return to the usual level": lambda: ridges(reads_levels=False),
    "clipped errors": lambda: patch.object(linear, "HUBER", 1e9),
    "several shrinkages": lambda: ridges(shrinkage=0.01, prior_strength=400),
    "rescaling": lambda: patch.object(rescaled, "PRIOR_STRENGTH", 1e18),
    "learned weights": lambda: patch.object(blend, "LEARNING_RATE", 0.0),
    "doubting a member that lags": lambda: patch.object(blend, "LAGGING", np.inf),
}


def moving_median(target, steps):
    return target.rolling(9, min_periods=1).median().to_numpy()[:, None].repeat(len(steps), axis=1)


def damped_trend(target, steps):
    level = target.ewm(alpha=0.2).mean()
    slope = level.diff().ewm(alpha=0.03).mean().fillna(0)
    return level.to_numpy()[:, None] + np.outer(slope, (0.97**steps).cumsum())


ADDED = {"a moving median (not kept)": moving_median, "a damped trend (not kept)": damped_trend}


def idea_gains(plant):
    """Give, for each idea, the share of the cheap members' blended error that it saves."""
    rows, learnable, late, horizon = member_rows(plant)
    taught = learnable & (learnable.cumsum() > 1440)
    cases = {"washery, 16": (taught, 16)}
    if plant == "thickener":
        years = (("2018", taught & ~late), ("2019", taught & late))
        cases = {f"thickener {year}, {step}": (chosen, step) for year, chosen in years for step in (16, 60)}

    def errors(context=nullcontext, member=None, signals=None):
        with context():
            value = outlook_of(rows[:, :signals], horizon, learnable=learnable, network=member).value
        return [
            np.where(chosen, value[:, h - 1] - later(rows[:, 0], h), np.nan) for chosen, h in cases.values()
        ]

    kept = errors()
    pairs = {"lags of the inputs": (kept, errors(signals=1))}
    pairs |= {idea: (kept, errors(context)) for idea, context in WITHOUT.items()}
    steps = np.arange(1, horizon + 1)
    pairs |= {idea: (errors(member=add(pd.Series(rows[:, 0]), steps)), kept) for idea, add in ADDED.items()}
    gains = {
        idea: [format(gain(*both, block_length(horizon))) for both in zip(*pair, strict=True)]
        for idea, pair in pairs.items()
    }
    return pd.DataFrame(gains, list(cases)).T


def ideas():
    table = pd.concat([idea_gains(plant) for plant in STARTS], axis=1)
    print("\n% of the MAE that each idea saves, without a network")
    print(table.to_string())


def recovery():
    runs = [errors_around_changes(seed) for seed in range(11, 19)]
    spans = {f"hours {a} to {b}": (a, b) for a, b in ((0, 2), (2, 4), (4, 6), (6, 8))}
    table = {
        name: {change: ratio(runs, change, hours) for change in CHANGES} for name, hours in spans.items()
    }
    print(f"\nMAE after a change / MAE before it, over {len(runs)} simulated washeries")
    print(pd.DataFrame(table).round(2).to_string())


if __name__ == "__main__":
    torch.set_num_threads(1)
    parts = {"peers": peers, "ideas": ideas, "recovery": recovery}
    for part in sys.argv[1:] or parts:
        parts[part]()
