"""A level that is quick after a step and slow in noise, with the signal's ripple carried on from it."""

from dataclasses import dataclass

import numpy as np

from softgauge_models.arrays import Floats, kernel
from softgauge_models.members.last_value import LOOKBACK
from softgauge_models.members.ripple import Ripple

RATES = np.array([0.05, 0.12, 0.25, 0.5])
"""Of the exponential means that are mixed, each by how well it foresaw the last ten or so readings."""
SPAN = 96
"""Rows that are smoothed, back from the newest reading."""


@dataclass(frozen=True)
class Smoothed:
    level: Floats
    roughness: Floats
    """The mean size of the one-step surprise over the last twenty or so readings."""
    paths: Floats


class Smoother:
    def __init__(self, horizon: int) -> None:
        self.ripple = Ripple(horizon)

    def smooth(self, target: Floats, count: int) -> Smoothed:
        level, roughness = smoothed_level(target, count)
        return Smoothed(level, roughness, self.ripple.forecast(target, count) + level[:, None])


def smoothed_level(target: Floats, count: int) -> tuple[Floats, Floats]:
    """Give the level and the roughness at each of the last `count` rows."""
    level, roughness = np.empty(count), np.empty(count)
    _smooth(target, RATES, np.empty((3, len(RATES))), level, roughness)
    return level, roughness


@kernel
def _smooth(target: Floats, rates: Floats, work: Floats, level: Floats, roughness: Floats) -> None:
    means, masses, losses = work[0], work[1], work[2]
    for i in range(len(level)):
        last = len(target) - len(level) + i
        oldest = max(last - LOOKBACK + 1, 0)
        while last >= oldest and not np.isfinite(target[last]):
            last -= 1
        level[i] = roughness[i] = np.nan
        if last < oldest:
            continue
        for r in range(len(rates)):
            means[r] = masses[r] = losses[r] = 0.0
        rough = judged = 0.0
        for row in range(max(last - SPAN + 1, oldest), last + 1):
            for r in range(len(rates)):
                masses[r] *= 1 - rates[r]
                losses[r] *= 0.9
            if not np.isfinite(target[row]):
                continue
            innovation = target[row] - target[last]  # centred, so that a flat signal stays exact
            if masses[0] > 0:
                judged = 0.95 * judged + 1
                rough += (abs(innovation - means[2]) - rough) / judged
            for r in range(len(rates)):
                if masses[r] > 0:
                    losses[r] += abs(innovation - means[r])
                masses[r] += 1
                means[r] += (innovation - means[r]) / masses[r]
        least = losses[0]
        for r in range(len(rates)):
            least = min(least, losses[r])
        total = mixed = 0.0
        for r in range(len(rates)):
            weight = np.exp(0.6 * (least - losses[r]) / rough) if rough > 0 else 1.0
            total += weight
            mixed += weight * means[r]
        level[i], roughness[i] = target[last] + mixed / total, rough
