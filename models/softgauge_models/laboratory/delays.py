"""An input's past, as its means over windows that lie ever further back and grow ever wider.

*Features* have a row for each window and a column for each input. *Held* rows have no gaps: an input that
cannot be read keeps its last value, and is NaN only before its first.
"""

from functools import cached_property

import numpy as np

from softgauge_models.arrays import Bools, Floats, Ints, kernel
from softgauge_models.control.response import Response


class Delays:
    """The windows' centres are a factor of root two apart, up to `longest` rows."""

    def __init__(self, longest: int) -> None:
        self.centres: Ints = np.unique(np.round(2 ** np.arange(-1, np.log2(longest) + 0.1, 0.5))).astype(int)
        widths = np.where(self.centres > 2, 1.42, 1)
        self.windows: Ints = np.c_[np.ceil(self.centres / widths), self.centres * widths].astype(np.int64)
        """The nearest and the furthest row of each, counted back from the present."""
        self.lookback = int(self.windows.max()) + 1

    def features(self, held: Floats, counted: Bools) -> Floats:
        """Give the mean features over those of the last rows that are `counted`."""
        out = np.zeros((len(self.windows), held.shape[1]))
        rows = len(held) - len(counted) + np.flatnonzero(counted)
        _mean_features(held, rows, self.windows, self.lookback, out)
        return out

    def apply(self, held: Floats, count: int, steps: int, slopes: Floats, bounds: Floats) -> Floats:
        """Give sums of slopes times features at the last `count` rows, and `steps` ahead with inputs held.

        `slopes` is (sums, windows, inputs), and the result (sums, count, 1 + steps). `bounds` has each
        input's least value, the most, and the one that stands in for NaN.
        """
        out = np.zeros((len(slopes), count, 1 + steps))
        _apply(held, self.windows, self.lookback, slopes, bounds, out)
        return out

    def slopes(self, response: Response) -> Floats:
        """Give one input's slopes whose step response is nearest to this one."""
        slopes: Floats = self._from_step @ response.step(2 * self.lookback)
        return slopes

    @cached_property
    def _from_step(self) -> Floats:
        rows, (nearest, furthest) = np.arange(2 * self.lookback)[:, None], self.windows.T
        return np.linalg.pinv(np.clip((rows - nearest + 1) / (furthest - nearest + 1), 0, 1))


@kernel
def hold(table: Floats, stopped: Bools, columns: Ints, start: int, out: Floats) -> None:
    """Fill `out` with some columns of the rows from `start`, which may be negative, as held rows."""
    for place, column in enumerate(columns):
        last = np.nan
        for row in range(start - 1, -1, -1):
            if not (stopped[row] or np.isnan(table[row, column])):
                last = table[row, column]
                break
        for row in range(start, start + len(out)):
            if row >= 0 and not (stopped[row] or np.isnan(table[row, column])):
                last = table[row, column]
            out[row - start, place] = last


@kernel
def _sum_back(held: Floats, row: int, column: int, sums: Floats) -> None:
    """`sums[k]` is the sum of the `k` values that end at `row`. The first value stands for earlier ones."""
    sums[0], value = 0.0, held[row, column]
    for back in range(len(sums) - 1):
        if not np.isnan(held[row - back, column]):
            value = held[row - back, column]
        sums[back + 1] = sums[back] + value


@kernel
def _window_mean(sums: Floats, nearest: int, furthest: int) -> float:
    """Rows that are still to come, at a negative distance, repeat the newest."""
    coming = min(furthest + 1, 0) - min(nearest, 0)
    total = sums[max(furthest + 1, 0)] - sums[max(nearest, 0)] + coming * sums[1]
    return float(total / (furthest - nearest + 1))


@kernel
def _mean_features(held: Floats, rows: Ints, windows: Ints, lookback: int, out: Floats) -> None:
    sums, count = np.empty(lookback + 1), len(rows)
    for row in rows:
        for column in range(held.shape[1]):
            _sum_back(held, row, column, sums)
            for window in range(len(windows)):
                out[window, column] += _window_mean(sums, windows[window, 0], windows[window, 1]) / count


@kernel
def _apply(held: Floats, windows: Ints, lookback: int, slopes: Floats, bounds: Floats, out: Floats) -> None:
    sums = np.empty(lookback + 1)
    for at in range(out.shape[1]):
        for column in range(held.shape[1]):
            _sum_back(held, len(held) - out.shape[1] + at, column, sums)
            low, high, usual = bounds[0, column], bounds[1, column], bounds[2, column]
            for step in range(out.shape[2]):
                for window in range(len(windows)):
                    mean = _window_mean(sums, windows[window, 0] - step, windows[window, 1] - step)
                    mean = usual if np.isnan(mean) else min(max(mean, low), high)
                    for each in range(len(slopes)):
                        out[each, at, step] += slopes[each, window, column] * mean
