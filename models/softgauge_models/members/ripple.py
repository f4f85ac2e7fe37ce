"""The part of a signal that repeats: a thickener's rake, a batch feeder, a hunting valve.

A ripple shows as narrow lines in the spectrum of a smoother's one-step surprises. The spectrum is flattened
everywhere else, and the autoregression with that spectrum (Yule-Walker) carries the ripple on in phase.
A signal with no lines gives no ripple.
"""

import numpy as np
from scipy.linalg import solve_toeplitz
from scipy.ndimage import uniform_filter1d

from softgauge_models.arrays import Floats, kernel
from softgauge_models.members.last_value import LOOKBACK
from softgauge_models.state import State

RATE = 0.2
"""Of the exponential mean whose surprises are searched."""
LAGS = 64
RUN_IN = 32
"""Rows that the mean gets to settle in before the first lag."""
BINS = 1024
NEIGHBOURS = 121
"""Bins averaged into the background that a line must stand out from."""
PROMINENCE = 1.5
SLOWEST = 25
"""Rows in the longest cycle. Anything slower is left to the other members."""
FADE = 0.95
"""What remains of the spectrum at each refit."""
FEWEST = 6.0
"""Windows in the spectrum before its lines are believed."""


class Ripple:
    def __init__(self, horizon: int) -> None:
        self._horizon = horizon
        self.power = np.zeros(BINS // 2 + 1)
        self.windows = np.zeros(1)
        self.coefficients = np.zeros(LAGS)

    def forecast(self, target: Floats, count: int) -> Floats:
        """Give what to add to a smoothed level from each of the last `count` rows, (count, horizon)."""
        paths = np.empty((count, self._horizon))
        _carry_on(target, self.coefficients, np.empty(LAGS + RUN_IN + self._horizon), paths)
        return paths

    def state(self) -> State:
        return {"power": self.power, "windows": self.windows, "coefficients": self.coefficients}

    def refit(self, target: Floats) -> None:
        """Add the newest window to the spectrum, and find its lines again."""
        innovations = np.empty(LOOKBACK)
        _innovations(target, len(target), innovations)
        size = np.abs(innovations).mean()
        if not size > 0:
            return
        self.power = FADE * self.power + np.abs(np.fft.rfft(innovations / size, BINS)) ** 2
        self.windows = FADE * self.windows + 1
        if self.windows[0] >= FEWEST:
            background = uniform_filter1d(self.power, NEIGHBOURS, mode="mirror")
            lines = np.maximum(self.power / (background + 1e-9) - PROMINENCE, 0)
            lines[: BINS // SLOWEST] = 0
            covariance = np.fft.irfft(1 + lines)
            self.coefficients = solve_toeplitz(covariance[:LAGS], covariance[1 : LAGS + 1])


@kernel
def _innovations(target: Floats, end: int, out: Floats) -> None:
    """Fill `out` with each reading before `end` less the mean of those before it. Outliers are cut back."""
    level = mass = size = seen = 0.0
    for k in range(len(out)):
        row = end - len(out) + k
        mass *= 1 - RATE
        out[k] = 0.0
        if row >= 0 and np.isfinite(target[row]):
            innovation = target[row] - level
            if mass > 0.1:
                seen += 1
                size += (abs(innovation) - size) * max(1 / seen, 0.02)
                out[k] = min(max(innovation, -3 * size), 3 * size)
            mass += 1
            level += innovation / mass


@kernel
def _carry_on(target: Floats, coefficients: Floats, work: Floats, paths: Floats) -> None:
    count, horizon = paths.shape
    known = LAGS + RUN_IN
    for i in range(count):
        _innovations(target, len(target) - count + i + 1, work[:known])
        drift = 0.0
        for step in range(horizon):
            innovation = 0.0
            for lag in range(LAGS):
                innovation += coefficients[lag] * work[known + step - 1 - lag]
            work[known + step] = innovation
            paths[i, step] = drift + innovation
            drift += RATE * innovation
