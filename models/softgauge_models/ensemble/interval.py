"""A 90 % interval for each step, by conformal quantile tracking (Angelopoulos, Candes and Tibshirani, 2023).

A bound lies a tracked multiple of a *scale* from the value. The scale follows the members' past errors and
the signal's present roughness, so it widens at once in a rough period. The multiple rises after each miss
and sinks after each hit, which in the long run holds the misses at 10 %, for any errors.
The sides share their evidence, so where errors are skewed more of the misses fall on the long side.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from softgauge_models.arrays import Bools, Floats, Ints, kernel
from softgauge_models.ensemble.ledger import Arrivals, evidence
from softgauge_models.members.last_value import LOOKBACK
from softgauge_models.state import State

MISSES = 0.05
PACE = 0.012
"""How far a miss raises the logs of the two multiples, together."""
SHARED = 0.35
"""The part of that which goes to the other side: one run of misses says little about skew."""
FIRST = 2.3
"""The multiple to start from. Normal errors would need 2.06 times their mean size."""
SOFTNESS = 0.1
"""The share of a bound over which a hit turns into a miss, so that rounding cannot tip the tracking."""
ROUGH_SHARE = 0.4
"""How much of the members' long-run error is taken to follow the roughness."""
RECENT, RECENT_SHARE = 60, 0.35
"""The errors of about this many newest truths make up this share of the scale."""
LIKELY = 0.6
"""A move is a trend when it is this share of the way to the bound behind it: about five times in six."""
MULTIPLES = (0.5, 20.0)
"""The least and the most, so that neither a flat spell nor a wild one takes days to forget."""
ROUGHNESS_RATE = 0.05
"""How fast readings displace the guess that stands in for them after a gap: over about twenty."""
USUAL_MEMORY = 1000.0
"""Readings over which the usual roughness is averaged."""
UNSEEN_ROUGHNESS = 2.0
"""After a gap the signal is taken to be this many times as rough as usual."""
FIRST_SIZE, FIRST_FADE = 0.02, 0.75
"""Until readings show how far the signal moves, this share of its size stands in, fading with each one."""
GUESS_STEPS = 4
"""With no errors to go by, the variance is taken to double over this many steps, as in a noisy walk."""
TRUST_AFTER, TRUST_PER_STEP = 30, 2
"""Truths after which measured errors weigh as much as that guess. Far steps share errors, and need more."""
AGE_STEPS = 8
"""A missing reading counts as one more step ahead, in a walk whose noise is worth this many steps."""
LOWER, UPPER, VALUE = range(3)
NOW, USUAL, READINGS, PRESENT = range(4)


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
        self._pace = PACE * np.sqrt(evidence(horizon))
        self.waiting = np.full((horizon, horizon, 3), np.nan)
        self.multiples = np.full((horizon, 2), FIRST)
        self.recent_error = np.zeros(horizon)
        self.judged = np.zeros(horizon)
        self.roughness = np.zeros(4)

    def state(self) -> State:
        return {
            "waiting": self.waiting,
            "multiples": self.multiples,
            "recent_error": self.recent_error,
            "judged": self.judged,
            "roughness": self.roughness,
        }

    def advance(
        self, value: Floats, error: Floats, roughness: Floats, age: Ints, arrivals: Arrivals, error_cap: float
    ) -> Bounds:
        """Learn from each row's reading, then bound its path. `age` is that of the newest reading."""
        bounds = Bounds(np.empty_like(value), np.empty_like(value))
        _advance(
            value, error, roughness, age, arrivals.clock, arrivals.readings, arrivals.measured, error_cap,
            self._pace, self.waiting, self.multiples, self.recent_error, self.judged, self.roughness,
            bounds.lower, bounds.upper,
        )  # fmt: skip
        return bounds


@kernel
def _follow(rough: Floats, roughness: float, age: int, error_cap: float) -> None:
    """Keep the roughness up to date. After a gap, twice the usual stands in for the readings it lacks."""
    rough[PRESENT] = (
        0.0 if age >= LOOKBACK else (1 - ROUGHNESS_RATE) * rough[PRESENT] + ROUGHNESS_RATE * (age == 0)
    )
    if age == 0:
        rough[READINGS] = min(rough[READINGS] + 1, USUAL_MEMORY)
        rough[USUAL] += (min(roughness, error_cap) - rough[USUAL]) / rough[READINGS]
        rough[NOW] = rough[PRESENT] * roughness + (1 - rough[PRESENT]) * max(
            roughness, UNSEEN_ROUGHNESS * rough[USUAL]
        )


@kernel
def _track(issued: Floats, reading: float, pace: float, multiples: Floats) -> None:
    edge = SOFTNESS * (issued[UPPER] - issued[LOWER]) / 2
    below = min(max(0.5 + (issued[LOWER] - reading) / edge, 0.0), 1.0)
    above = min(max(0.5 + (reading - issued[UPPER]) / edge, 0.0), 1.0)
    for side, own, other in ((LOWER, below, above), (UPPER, above, below)):
        missed = (1 - SHARED) * own + SHARED * other
        multiples[side] = min(
            max(multiples[side] * (1 + pace * (missed - MISSES)), MULTIPLES[0]), MULTIPLES[1]
        )


@kernel
def _advance(
    value: Floats, error: Floats, roughness: Floats, age: Ints, clock: int, readings: Floats,
    measured: Bools, error_cap: float, pace: Floats, waiting: Floats, multiples: Floats, recent: Floats,
    judged: Floats, rough: Floats, lower: Floats, upper: Floats,
) -> None:  # fmt: skip
    count, horizon = value.shape
    for i in range(count):
        now = horizon + i
        for step in range(horizon):
            if measured[now] and np.isfinite(readings[now]) and np.isfinite(readings[now - 1 - step]):
                issued = waiting[(clock + now - 1 - step) % horizon, step]
                missed_by = min(abs(readings[now] - issued[VALUE]), 3 * error_cap)
                if missed_by > 0:  # a flat spell must not shrink the multiples
                    _track(issued, readings[now], pace[step], multiples[step])
                judged[step] += 1
                recent[step] += (missed_by - recent[step]) / min(judged[step], RECENT)
        _follow(rough, roughness[i], age[i], error_cap)
        least = (abs(value[i, 0]) if value[i, 0] != 0 else 1.0) * (
            1e-6 + FIRST_SIZE * FIRST_FADE ** rough[READINGS]
        )
        swell = 1 - ROUGH_SHARE + ROUGH_SHARE * (rough[NOW] + least) / (rough[USUAL] + least)
        for step in range(horizon):
            learned = (1 - RECENT_SHARE) * error[i, step] * swell + RECENT_SHARE * recent[step]
            guess = (max(rough[NOW], rough[USUAL]) + least) * np.sqrt(1 + step / GUESS_STEPS)
            trust = judged[step] ** 2 / (judged[step] ** 2 + (TRUST_AFTER + TRUST_PER_STEP * step) ** 2)
            scale = trust * max(learned, rough[NOW] / 4) + (1 - trust) * guess + least
            scale *= np.sqrt(1 + age[i] / (step + AGE_STEPS))
            issued = waiting[(clock + i) % horizon, step]
            issued[VALUE] = value[i, step]
            lower[i, step] = issued[LOWER] = value[i, step] - multiples[step, LOWER] * scale
            upper[i, step] = issued[UPPER] = value[i, step] + multiples[step, UPPER] * scale
