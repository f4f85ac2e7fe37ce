"""What the inputs do not explain: a level that wanders, an offset that fades, and the laboratory's noise.

Nobody knows how large each is, so there is a Kalman filter for each of several guesses. A filter runs over
the features as well as the results. Least squares on what it did not foresee is then the best estimate of
the slopes under that guess (de Jong, 1991), and the slopes need not be states of the filter.
"""

import numpy as np

from softgauge_models.arrays import Floats

OFFSET, FADE = np.array(
    [(0.01, 3), (0.3, 3), (0.3, 30), (3, 1), (3, 3), (3, 30), (30, 3), (30, 30), (300, 30), (3000, 3000)]
).T
"""For each guess: the offset's variance, in units of the noise's, and its life, in sampling intervals.

They run from a steady target that the laboratory blurs to a random walk, for which the last result is best.
"""
CHANGE = 1 + OFFSET * (1 - np.exp(-2 / FADE))
"""Roughly the variance of what a filter cannot foresee in the next result."""
_WANDER = 0.001
"""What one interval adds to the level's variance, as a share of the offset's."""


class Disturbance:
    """Ages are in sampling intervals since the last result. `level` and `offset` are (guesses, columns)."""

    def __init__(self, first: Floats) -> None:
        self.level = np.tile(first, (len(OFFSET), 1))
        self.offset = np.zeros_like(self.level)
        self._covariance = np.array([OFFSET + 1, -OFFSET, OFFSET])
        """Of the level with itself, of the two, and of the offset with itself."""

    def kept(self, ages: Floats) -> Floats:
        """Give the share of the offset that is left, with a last axis for the guesses."""
        return np.asarray(np.exp(-ages[..., None] / FADE))

    def variance(self, ages: Floats) -> Floats:
        """Give a result's variance about the level and offset, in units of the noise's."""
        level, both, offset = self._aged(ages)
        return level + 2 * both + offset + 1

    def update(self, age: float, columns: Floats) -> Floats:
        """Take one sample, and give what each filter did not foresee in it, over its standard deviation."""
        level, both, offset = self._aged(np.array(age))
        variance, self.offset = level + 2 * both + offset + 1, self.offset * self.kept(np.array(age))[:, None]
        surprise = columns - self.level - self.offset
        to_level, to_offset = (level + both) / variance, (both + offset) / variance
        self.level = self.level + to_level[:, None] * surprise
        self.offset += to_offset[:, None] * surprise
        learned = np.array([to_level**2, to_level * to_offset, to_offset**2]) * variance
        self._covariance = np.array([level, both, offset]) - learned
        return np.asarray(surprise / np.sqrt(variance)[:, None])

    def _aged(self, ages: Floats) -> tuple[Floats, Floats, Floats]:
        (level, both, offset), kept = self._covariance, self.kept(ages)
        wandered = _WANDER * OFFSET * np.minimum(ages, 300)[..., None]
        return level + wandered, both * kept, offset * kept**2 + OFFSET * (1 - kept**2)
