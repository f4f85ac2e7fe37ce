"""The networks alone on the real plants: in service, and with and without their recurrent part.

python -m benchmarks.networks service|recurrence
"""

import sys
from collections import Counter
from contextlib import nullcontext
from unittest.mock import patch

import numpy as np
import torch

from benchmarks.real_plants import PLANTS, Scored, markdown, with_mean
from softgauge_models.networks.features import cut_windows
from softgauge_models.networks.fine_tuning.gate import fine_tune
from softgauge_models.networks.layers import LstmHead
from softgauge_models.networks.settings import NetworkSettings
from softgauge_models.networks.training import train

FINE_TUNES = 5


def service():
    rows = {}
    for plant in PLANTS:
        scored = Scored.of(plant)
        result = scored.result
        outcomes = Counter(job.outcome for job in result.jobs)
        rows[plant] = {
            "never fine-tuned": scored.ratio(result.untuned),
            "fine-tuned": scored.ratio(result.members[:, 0]),
            "share of the blend": f"{100 * np.nanmean(result.weights[:, 0]):.0f} %",
            "jobs that promoted": f"{outcomes['promoted']} of {len(result.jobs) - 1}",
        }
    markdown(with_mean(rows), "plant")


def alone(scored, kind):
    """Train a network, fine-tune it a few times through the replay, and give its MAE over the best peer's."""
    result, history = scored.result, scored.result.history
    times, period = scored.truth.index.as_unit("ms").asi8, result.settings.period
    times = times[np.isin(times, result.times) & np.isin(times // period, history.stamps)]
    origins, paths = history.stamps.searchsorted(times // period), np.full(result.value.shape, np.nan)
    network = train(kind, NetworkSettings(), history[: origins[0]], result.settings.steps, seed=0)
    for seed, part in enumerate(np.array_split(np.arange(len(times)), 1 + FINE_TUNES)):
        rows = origins[part]
        if seed:
            verdict = fine_tune(network, history[: rows[0]], previous=None, promoted_at=None, seed=seed)
            network = verdict.network or network
        windows = cut_windows(history.rows, rows, network.lookback)
        paths[result.times.searchsorted(times[part])] = network.paths(windows, history.cycles[rows])
    return scored.ratio(paths)


def _no_states(head, steps):
    return steps.new_zeros(len(steps), 1, head.units * (1 + head.encoder.bidirectional))


def recurrence():
    rows = {plant: {} for plant in PLANTS}
    for plant, cells in rows.items():
        scored = Scored.of(plant)
        for kind in ("de-lstm", "emd-lstm"):
            for cut in (False, True):
                with patch.object(LstmHead, "states", _no_states) if cut else nullcontext():
                    cells[f"`{kind}`{' without its LSTM' * cut}"] = alone(scored, kind)
    markdown(with_mean(rows), "plant")


if __name__ == "__main__":
    torch.set_num_threads(1)
    {"service": service, "recurrence": recurrence}[sys.argv[1]]()
