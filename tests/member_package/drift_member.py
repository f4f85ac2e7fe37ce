"""Members from a package of their own."""

import numpy as np


class Drift:
    """The smoothed level, plus what it has lately missed on average at each step."""

    lookback = 1

    def __init__(self, horizon, inputs):
        self.miss = np.zeros(horizon)

    def forecast(self, origins):
        return origins.features.smoothed.paths + self.miss

    def learn(self, matured):
        for misses in matured.misses:
            self.miss += 0.01 * np.nan_to_num(misses - self.miss)

    def state(self):
        return {"miss": self.miss}

    def restore(self, state):
        self.miss[:] = state["miss"]


class Broken(Drift):
    def forecast(self, origins):
        raise RuntimeError("no licence")
