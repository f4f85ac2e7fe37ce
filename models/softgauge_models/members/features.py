"""Describe the situation at an origin in a few dozen numbers, for the linear members.

Each is a difference, so that an offset changes nothing and a signal that is missing reads as unchanged.
Each is cut off at the width of its signal's usual range, so that no reading can have much leverage.
"""

from dataclasses import dataclass

import numpy as np

from softgauge_models.arrays import Bools, Floats, Ints, kernel
from softgauge_models.members import cycles
from softgauge_models.members.last_value import target_of
from softgauge_models.members.ranges import UsualRanges
from softgauge_models.members.smoother import Smoothed, Smoother
from softgauge_models.state import State, nest

TARGET_LAGS = np.array([0, 1, 2, 4, 8, 16, 32, 64, 128])
INPUT_LAGS = np.array([0, 1, 3, 6, 10, 14, 18, 24, 32, 44, 64, 128])
"""Edges of the spans, in rows before the origin, over which a signal is averaged."""
SPANS = len(TARGET_LAGS) - 1
OWN = SPANS + 6
"""How many features describe the target. They come first."""
EACH = len(INPUT_LAGS)
"""How many describe each input. Those of the cycles come last."""
PATIENCE = 3
"""An input is missing once it has had no value in this many rows."""


def signal_of(inputs: int) -> Ints:
    """Give the column of the rows that each feature describes."""
    return np.arange(1 + inputs).repeat([OWN] + [EACH] * inputs)


def groups(inputs: int) -> Ints:
    """Number the features that are likely to matter together, such as one input's spans or all the levels."""
    own = np.arange(3).repeat([SPANS, 3, 3])
    each = [[6 + signal] * (EACH - 1) + [3] for signal in range(inputs)]
    return np.concatenate([own, *each, np.repeat([4, 5], [cycles.ECHOES, cycles.SIZE - cycles.ECHOES])])


@dataclass(frozen=True)
class OriginFeatures:
    """Each origin in a few dozen numbers."""

    smoothed: Smoothed
    values: Floats
    """Shape (count, OWN + EACH * inputs + cycles.SIZE)."""
    missing: Bools
    """Shape (count, inputs)."""

    @property
    def cycles(self) -> Floats:
        return self.values[:, -cycles.SIZE :]


class FeatureBuilder:
    """Describes origins for all the members, and keeps the smoother and the usual ranges that this takes."""

    def __init__(self, horizon: int, inputs: int, day: float) -> None:
        self.ranges, self.size = UsualRanges(1 + inputs), OWN + EACH * inputs + cycles.SIZE
        self._smoother, self._cycles = Smoother(horizon), cycles.Cycles(horizon, day)
        self._signals = signal_of(inputs)

    def refit(self, rows: Floats, seen: int) -> None:
        """Follow the newest rows, after `seen` usable ones in all."""
        self.ranges.refit(seen)
        self._smoother.ripple.refit(target_of(rows))
        if seen % cycles.SEARCH_EVERY == 0:
            self._cycles.search()

    def state(self) -> State:
        return nest(
            {
                "ranges": self.ranges.state(),
                "ripple": self._smoother.ripple.state(),
                "cycles": self._cycles.state(),
            }
        )

    def describe(self, rows: Floats, stamps: Ints, usable: Bools) -> OriginFeatures:
        """Describe each of the last rows, which have these stamps. Call it once with each row, in order."""
        ranges, inputs, count, target = self.ranges, rows.shape[1] - 1, len(stamps), target_of(rows)
        smoothed = self._smoother.smooth(target, count)
        signals = rows.T.copy()
        features, missing = np.zeros((count, self.size)), np.empty((count, inputs), np.bool_)
        usual, recent, width = ranges.usual[0], ranges.recent[0], ranges.width[0]
        _target(signals[0], smoothed.level, smoothed.roughness, usual, recent, width, features)
        _inputs(signals, ranges.usual, features, missing)
        _limit(features, ranges.width[self._signals])
        features[:, -cycles.SIZE :] = self._cycles.describe(target, stamps, usable)
        for array in (features, missing, *vars(smoothed).values()):
            array.flags.writeable = False
        return OriginFeatures(smoothed, features, missing)


@kernel
def _spans(signal: Floats, origin: int, edges: Ints, centre: float, out: Floats) -> int:
    """Write each span's mean less `centre`, and count the values. An empty span repeats the newer one."""
    mean, values = 0.0, 0
    for k in range(len(edges) - 1):
        total, found = 0.0, 0
        for row in range(max(origin - edges[k + 1] + 1, 0), origin - edges[k] + 1):
            if np.isfinite(signal[row]):
                total += signal[row] - centre
                found += 1
        if found:
            mean = total / found
        out[k] = mean
        values += found
    return values


@kernel
def _target(
    target: Floats, level: Floats, roughness: Floats, usual: float, recent: float, width: float,
    features: Floats,
) -> None:  # fmt: skip
    for i in range(len(level)):
        origin, out = len(target) - len(level) + i, features[i]
        values = _spans(target, origin, TARGET_LAGS, level[i], out)
        lowest = highest = level[i]
        for row in range(max(origin - 9, 0), origin + 1):
            if np.isfinite(target[row]):
                lowest, highest = min(lowest, target[row]), max(highest, target[row])
        out[OWN - 6] = lowest - level[i]  # these three tell skewed noise, whose median is not its mean
        out[OWN - 5] = highest - level[i]
        out[OWN - 4] = roughness[i]
        out[OWN - 3] = (1 - values / TARGET_LAGS[-1]) * width  # a plant drifts after a start
        out[OWN - 2] = recent - level[i]  # and is steered back to where it usually runs
        out[OWN - 1] = usual - level[i]


@kernel
def _inputs(signals: Floats, usual: Floats, features: Floats, missing: Bools) -> None:
    count, inputs = missing.shape
    for i in range(count):
        origin = signals.shape[1] - count + i
        for j in range(inputs):
            signal, out = signals[1 + j], features[i, OWN + EACH * j :]
            missing[i, j] = True
            total, mass, weight = 0.0, 0.0, 1.0
            for back in range(min(48, origin + 1)):
                if np.isfinite(signal[origin - back]):
                    total += weight * (signal[origin - back] - usual[1 + j])
                    mass += weight
                    if back < PATIENCE:
                        missing[i, j] = False
                weight *= 0.9
            if not missing[i, j]:
                _spans(signal, origin, INPUT_LAGS, usual[1 + j] + total / mass, out)
                out[EACH - 1] = total / mass


@kernel
def _limit(features: Floats, limits: Floats) -> None:
    for i in range(len(features)):
        for k, limit in enumerate(limits):
            known = limit > 0 and np.isfinite(features[i, k])
            features[i, k] = min(max(features[i, k], -limit), limit) if known else 0.0
