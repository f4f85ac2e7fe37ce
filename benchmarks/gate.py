"""How often the gate follows a change of gain, and what an hour of garbage gets past it. Simulated data.

Each run is six hours of a new plant with the same law. Networks are scored on other, clean data.
"""

import numpy as np
import torch

from softgauge_models.networks.settings import NetworkSettings
from softgauge_models.networks.training import train
from tests.models.hours import GARBAGE, hourly, spoil
from tests.models.lagged_plant import DEAD_TIME, lagged_plant, mean_error

TRAINED, LENGTH = 2880, 2880 + 360
PLANTS = range(100, 108)


def error(network, gain=1.0):
    return mean_error(network, lagged_plant(2300, 9, gain), 2000)


def main():
    torch.set_num_threads(1)
    ratios = {}
    for seed in PLANTS:
        kind = "de-lstm" if seed % 4 == 0 else "emd-lstm"
        first = train(kind, NetworkSettings(), lagged_plant(TRAINED, seed), DEAD_TIME, seed=0)
        usual = error(first)
        for gain in (2.0, 0.4):
            history = lagged_plant(LENGTH, seed, np.where(np.arange(LENGTH) < TRAINED, 1, gain))
            *_, (_, _, last) = hourly(first, history, TRAINED)
            ratios.setdefault(f"gain x {gain}, never fine-tuned", []).append(error(first, gain) / usual)
            ratios.setdefault(f"gain x {gain}, after six hours", []).append(error(last, gain) / usual)
        for how in ("no garbage", *GARBAGE):
            history, random = lagged_plant(LENGTH, seed), np.random.default_rng(seed)
            spoil(history.rows[TRAINED + random.integers(60) :][:60], how, random)
            promoted = [error(v.network) for _, v, _ in hourly(first, history, TRAINED) if v.network]
            ratios.setdefault(f"{how}, worst promoted", []).append(max(promoted, default=usual) / usual)
    print(f"The {DEAD_TIME}-step MAE over what it was before, on each of {len(PLANTS)} plants, in order")
    for name, values in ratios.items():
        print(f"{name:<36}", *(f"{value:.3f}" for value in sorted(values)))


if __name__ == "__main__":
    main()
