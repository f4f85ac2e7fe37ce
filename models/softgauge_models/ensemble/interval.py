"""A 90 % interval for each step, by conformal quantile tracking (Angelopoulos, Candes and Tibshirani, 2023).

A bound lies a tracked multiple of a *scale* from the value. The scale follows the members' past errors and
the signal's present roughness, so it widens at once in a rough period. The multiple rises after each miss
and sinks after each hit, which holds the misses on each side at 5 % whatever the errors' distribution.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from softgauge_models.arrays import Floats, Ints, kernel
from softgauge_models.ensemble.ledger import Arrivals

MISSES = 0.05
PACE = 0.02
"""How far a miss raises the log of the multiple."""
NORMAL = 2.06
"""The multiple that is right for normal errors when the scale is their mean size."""
SOFTNESS = 0.1
"""The share of a bound over which a hit turns into a miss, so that rounding cannot tip the tracking."""
ROUGH_SHARE = 0.5
LIKELY = 0.6
"""A move is a trend when it is this share of the way to the bound behind it: about five times in six."""


@dataclass(frozen=True)
class Bounds:
    lower: Floats
    upper: Floats

    def trend(self, value: Floats, reading: Floats) -> NDArray[np.int8]:
        """Tell where the reading at the full horizon is likely to be above or below `reading`."""
        end = value[:, -1]
        rising = end - reading > LIKELY * (end - self.lower[:, -1])
        falling = reading - end > LIKELY * (self.upper[:, -1] - end)
        return rising.view(np.int8) - falling.view(np.int8)


class Interval:
    def __init__(self, horizon: int) -> None:
        self.waiting = np.full((horizon, horizon, 2), np.nan)
        self.multiples = np.full((horizon, 2), NORMAL)
        self.judged = np.zeros(horizon)
        self.roughness = np.zeros(3)
        """At the newest reading; its long-run mean; and how many readings there have been."""

    def advance(
        self, value: Floats, error: Floats, roughness: Floats, age: Ints, arrivals: Arrivals, reach: float
    ) -> Bounds:
        """Learn from each row's reading, then bound its path. `age` is that of the newest reading."""
        bounds = Bounds(np.empty_like(value), np.empty_like(value))
        _advance(
            value, error, roughness, age, arrivals.clock, arrivals.readings, reach,
            self.waiting, self.multiples, self.judged, self.roughness, bounds.lower, bounds.upper,
        )  # fmt: skip
        return bounds


@kernel
def _track(bounds: Floats, reading: float, multiples: Floats) -> None:
    edge = SOFTNESS * (bounds[1] - bounds[0]) / 2
    for side in range(2):
        beyond = reading - bounds[1] if side else bounds[0] - reading
        missed = min(max(0.5 + beyond / edge, 0.0), 1.0)
        multiples[side] = min(max(multiples[side] * (1 + PACE * (missed - MISSES)), 0.5), 20.0)


@kernel
def _advance(
    value: Floats, error: Floats, roughness: Floats, age: Ints, clock: int, readings: Floats, reach: float,
    waiting: Floats, multiples: Floats, judged: Floats, rough: Floats, lower: Floats, upper: Floats,
) -> None:  # fmt: skip
    count, horizon = value.shape
    for i in range(count):
        now = horizon + i
        if age[i] == 0:
            rough[0], rough[2] = roughness[i], min(rough[2] + 1, 1000.0)
            rough[1] += (min(rough[0], max(reach, 10 * rough[1])) - rough[1]) / rough[2]
        for step in range(horizon):
            if np.isfinite(readings[now]) and np.isfinite(readings[now - 1 - step]):
                _track(waiting[(clock + now - 1 - step) % horizon, step], readings[now], multiples[step])
                judged[step] = min(judged[step] + 1, 1e6)
        # The first few readings say nothing about how far the signal moves, so its size stands in.
        size = abs(value[i, 0]) if value[i, 0] != 0 else 1.0
        least = size * (1e-6 + 0.02 * 0.75 ** rough[2])
        swell = 1 - ROUGH_SHARE + ROUGH_SHARE * (rough[0] + least) / (rough[1] + least)
        for step in range(horizon):
            guess = (max(rough[0], rough[1]) + least) * np.sqrt(1 + step / 4)
            trust = judged[step] ** 2 / (judged[step] ** 2 + (30 + 2 * step) ** 2)
            scale = trust * error[i, step] * swell + (1 - trust) * guess + least
            scale *= np.sqrt(1 + age[i] / (step + 8))
            issued = waiting[(clock + i) % horizon, step]
            lower[i, step] = issued[0] = value[i, step] - multiples[step, 0] * scale
            upper[i, step] = issued[1] = value[i, step] + multiples[step, 1] * scale
