"""Each network's MAE by itself, over the five-minute mean's: its sizes, and what fine-tuning adds.

Sizes are compared on rows from before the backtests begin. The washery is simulated.
"""

import sys

import numpy as np
import pandas as pd
import torch

from softgauge.cli.files import Files, read_files
from softgauge.config import load_config
from softgauge.library.moments import parse_time
from softgauge.study.rows import split_history
from softgauge_connectors.history.options import Options
from softgauge_models.history import History
from softgauge_models.networks.samples import usable
from softgauge_models.networks.settings import NetworkSettings
from softgauge_models.networks.training import train
from tests.models.hours import hourly
from tests.support import DATA

VARIANTS = {
    "default": {},
    "no shortcut": {"shortcut": False},
    "no sparsity": {"sparsity": 0},
    "6 steps": {"window": 6},
    "64 units": {"hidden_units": 64},
}


def load(plant, *times):
    """Give the history as the service grids and checks it, its sensor, and the row of each time."""
    config = load_config(DATA / plant / "plant.toml")
    readings = read_files(config, Files([DATA / plant / "history.csv"], Options()))
    ((name, sensor),) = config.sensors.items()
    moments = [parse_time(time, config.plant.timezone) for time in times]
    history = split_history(config, name, readings, moments[-1], 1000).history
    return history, sensor, *(int(history.stamps.searchsorted(each // sensor.period)) for each in moments)


def errors(paths, history, step):
    """Give the MAE of the paths from the newest rows, and the five-minute mean's on the same origins."""
    first, good, target = len(history) - len(paths), usable(history), history.rows[:, 0]
    origins = first + np.flatnonzero(good[first:-step] & good[first + step :])
    mean, truth = pd.Series(target).rolling(5, min_periods=1).mean().to_numpy(), target[origins + step]
    return np.abs(paths[origins - first, step - 1] - truth).mean(), np.abs(mean[origins] - truth).mean()


def sizes():
    thickener, _, july, january = load("thickener", "2018-07-21", "2019-01-01")
    washery, _, ninth, eleventh = load("washery", "2026-03-09", "2026-03-11")
    pressure = History(thickener.rows[:, ::-1].copy(), thickener.learnable, thickener.stamps)
    tasks = {
        "underflow, 60": (thickener[:january], july, 60),
        "mud pressure, 30": (pressure[:january], july, 30),
        "ash, 16": (washery[:eleventh], ninth, 16),
        "ash from a day, 16": (washery[ninth - 1440 : eleventh], 1440, 16),
    }
    print(f"{'':<24}", *(f"{name:>19}" for name in tasks))
    for kind, more in (("emd-lstm", {"published": {"preset": "published"}}), ("de-lstm", {})):
        for variant, settings in (VARIANTS | more).items():
            ratios = []
            for history, split, horizon in tasks.values():
                network = train(kind, NetworkSettings(**settings), history[:split], horizon, seed=0)
                paths = network.forecast(history.rows, len(history) - split)
                ratios.append(np.divide(*errors(paths, history, horizon)))
            print(f"{kind:<9}{variant:<15}", *(f"{ratio:>19.3f}" for ratio in ratios), flush=True)


def tuning():
    for plant, start, steps in (("thickener", "2019-01-01", (16, 30, 60)), ("washery", "2026-03-11", (16,))):
        history, sensor, split = load(plant, start)
        first = train(sensor.model, sensor.network, history[:split], sensor.steps, seed=0)
        fixed = first.forecast(history.rows, len(history) - split)
        tuned, outcomes = fixed.copy(), []
        for end, verdict, serving in hourly(first, history, split):
            outcomes.append(verdict.outcome)
            if verdict.outcome in ("promoted", "rolled_back"):
                tuned[end - split :] = serving.forecast(history.rows, len(history) - end)
        print(plant, pd.Series(outcomes).value_counts().to_dict())
        for step in steps:
            (before, mean), (after, _) = errors(fixed, history, step), errors(tuned, history, step)
            print(
                f"  step {step}: MAE {before:.4f} fixed, {after:.4f} fine-tuned, {mean:.4f} five-minute mean"
            )


if __name__ == "__main__":
    torch.set_num_threads(1)
    for part in (sizes, tuning):
        if part.__name__ in (sys.argv[1:] or [part.__name__]):
            part()
