"""How often the backtest says "Yes" to noise that nothing can foresee beyond smoothing it.

Each history is 4,000 simulated minutes with two unrelated inputs, of which 2,500 are replayed, 1, 5 or 16
ahead. The network trains for three epochs and is fine-tuned once, so that a hundred runs are quick.
"""

import sys
from collections import Counter

import numpy as np
import pandas as pd
from scipy.signal import lfilter

import softgauge
from benchmarks.markdown import table
from softgauge.config import Config

ROWS, TRAINED = 4000, 1500


def remembering(random, memory):
    return lfilter([np.sqrt(1 - memory**2)], [1, -memory], random.normal(size=ROWS))


KINDS = {
    "white": lambda r: r.normal(size=ROWS),
    "autocorrelated, 0.5": lambda r: remembering(r, 0.5),
    "autocorrelated, 0.9": lambda r: remembering(r, 0.9),
    "autocorrelated, 0.99, with meter noise": lambda r: remembering(r, 0.99) + 0.3 * r.normal(size=ROWS),
    "random walk": lambda r: 0.05 * r.normal(size=ROWS).cumsum(),
    "random walk, with meter noise": lambda r: 0.05 * r.normal(size=ROWS).cumsum() + r.normal(size=ROWS),
    "heavy tails on a drift": lambda r: r.standard_t(3, ROWS) + remembering(r, 0.995),
    "skewed, on a drift": lambda r: r.lognormal(0, 0.8, ROWS) + 0.5 * remembering(r, 0.995),
    "calm and rough spells": lambda r: remembering(r, 0.7) * np.exp(0.6 * remembering(r, 0.995)),
    "a coarse meter": lambda r: np.round(2 * remembering(r, 0.8)) / 2,
}


def backtest(kind, seed):
    random = np.random.default_rng([seed, list(KINDS).index(kind)])
    times = pd.date_range("2026-03-01", periods=ROWS, freq="min", tz="UTC")
    tags = {"y": 20 + KINDS[kind](random), "a": random.normal(size=ROWS), "b": remembering(random, 0.95)}
    sensor = {"model": "de-lstm", "target": "y", "inputs": ["a", "b"], "network": {"epochs": 3}}
    sensor |= {"horizon": f"{(16, 5, 1)[seed % 3]}min", "fine_tune_every": "30d"}
    document = {"plant": {"timezone": "UTC"}, "tags": {tag: {} for tag in tags}, "sensors": {"y": sensor}}
    result = softgauge.run_backtest(
        Config.model_validate(document), pd.DataFrame(tags, times), times[TRAINED]
    )
    return result.scores["sensors"]["y"]


def row(kind, seeds):
    runs = [backtest(kind, seed) for seed in range(seeds)]
    said = Counter(each["verdict"]["headline"].split()[0].rstrip(",:") for each in runs)
    gains = (np.mean([each[key]["value"] for each in runs]) for key in ("over_last_value", "over_simple"))
    return [kind, f"{said['Yes']} of {seeds}", *(f"{100 * each:.1f} %" for each in gains)]


if __name__ == "__main__":
    titles = ["noise", '"Yes"', "gain over the last reading", "over the best simple forecast"]
    table(titles, (row(kind, int(sys.argv[1]) if sys.argv[1:] else 10) for kind in KINDS))
