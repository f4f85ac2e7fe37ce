"""A control input's gain, dead time and lag, from laboratory results alone."""

from dataclasses import dataclass, field
from itertools import product

import numpy as np

from softgauge_models.arrays import Floats
from softgauge_models.control.response import Overrides, Response
from softgauge_models.laboratory.delays import Delays

FEWEST = 12
_LOOSEST = 0.5
"""The share of a gain that its interval may reach either side. Advice then oversteers by half at most, and
it takes a whole to make a loop swing."""


@dataclass(frozen=True)
class Found:
    """The last response that the results could tell, and why they cannot tell one now."""

    response: Response | None = None
    intervals: Floats = field(default_factory=lambda: np.empty((0, 2)))
    """95 % intervals for the gain, the dead time and the lag."""
    doubt: str = "there are too few laboratory results"


class Identifier:
    """Weighs a grid of dead times and lags, with the other inputs free to act at any delay."""

    def __init__(self, delays: Delays, column: int, given: Overrides) -> None:
        self.column, self._given = column, given
        reach = delays.centres[delays.centres <= delays.centres[-1] / 2].tolist()
        dead_times = reach if given.dead_time is None else [given.dead_time]
        lags = reach[::3] if given.lag is None else [given.lag]
        self._grid = np.array(list(product(dead_times, lags)), np.float64)
        self._shapes = np.array([delays.slopes(Response(1, int(dead), lag)) for dead, lag in self._grid])

    def identify(self, sums: Floats, count: float, penalty: Floats, before: Found) -> Found:
        """`sums` has the products of the features and, last, the result. `penalty` is for each input."""
        given, windows = self._given, self._shapes.shape[1]
        if count < (FEWEST if given.gain is None else 3):
            return before
        left = self._without_others(sums, np.tile(penalty, windows), len(penalty))
        moved = np.einsum("ij,jk,ik->i", self._shapes, left[:-1, :-1], self._shapes).clip(1e-300)
        cross = self._shapes @ left[:-1, -1]
        gains = cross / moved if given.gain is None else np.full(len(moved), given.gain)
        squares = (left[-1, -1] - gains * (2 * cross - gains * moved)).clip(1e-9 * left[-1, -1] + 1e-300)
        weights = (squares.min() / squares) ** (count / 2)
        weights /= weights.sum()
        gain, reach = float(weights @ gains), 0.0
        if given.gain is None:
            if not np.isfinite(penalty[self.column]):
                return Found(before.response, before.intervals, "the input has not moved")
            reach = 2.2 * float(np.sqrt(weights @ (squares / (count - 2) / moved + (gains - gain) ** 2)))
        times = np.quantile(self._grid, [0.025, 0.5, 0.975], 0, weights=weights, method="inverted_cdf")
        doubt = self._doubt(gain * given.sign, reach, before)
        if doubt:
            return Found(before.response, before.intervals, doubt)
        intervals = np.array([(gain - reach, gain + reach), *times[::2].T])
        return Found(Response(gain, int(times[1, 0]), float(times[1, 1])), intervals, "")

    def _without_others(self, sums: Floats, penalty: Floats, inputs: int) -> Floats:
        own = np.r_[self.column : len(penalty) : inputs, len(penalty)]
        others = np.setdiff1d(np.flatnonzero(np.isfinite(penalty)), own)
        shared = sums[np.ix_(others, own)]
        gram = sums[np.ix_(others, others)] + np.diag(penalty[others])
        return np.asarray(sums[np.ix_(own, own)] - shared.T @ np.linalg.solve(gram, shared))

    def _doubt(self, size: float, reach: float, before: Found) -> str:
        if size + reach < 0:
            return "the results show the opposite of the config's direction"
        if reach > _LOOSEST * size or size <= 0:
            return "the input has moved too little, beside the laboratory's noise"
        if len(before.intervals):
            low, high = np.sort(np.abs(before.intervals[0]))
            if (size + reach) / (size - reach) > max(high / low, 1.3):
                return "the gain is less certain than it was"
        return ""
