"""What an hour of garbage gets past the gate. Simulated data.

Each run is four hours of a new plant with the same law. Networks are scored on other, clean data.
"""

import numpy as np
import torch

from benchmarks.real_plants import markdown
from softgauge_models.networks.settings import NetworkSettings
from softgauge_models.networks.training import train
from tests.models.hours import GARBAGE, hourly, spoil
from tests.models.lagged_plant import DEAD_TIME, lagged_plant, mean_error

TRAINED, LENGTH = 2880, 2880 + 240
PLANTS = {100: "de-lstm", 101: "emd-lstm"}


def main():
    torch.set_num_threads(1)
    clean, rows = lagged_plant(2300, 9), {how: {} for how in ("no garbage", *GARBAGE)}
    for seed, kind in PLANTS.items():
        first = train(kind, NetworkSettings(), lagged_plant(TRAINED, seed), DEAD_TIME, seed=0)
        usual = mean_error(first, clean, 2000)
        for how, cells in rows.items():
            history, random = lagged_plant(LENGTH, seed), np.random.default_rng(seed)
            spoil(history.rows[TRAINED + random.integers(60) :][:60], how, random)
            jobs = hourly(first, history, TRAINED)
            promoted = [mean_error(job.network, clean, 2000) for _, job, _ in jobs if job.network]
            cells[f"`{kind}`"] = max(promoted) / usual if promoted else "none promoted"
    markdown(rows, "the hour")


if __name__ == "__main__":
    main()
