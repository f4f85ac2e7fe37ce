"""Sift a signal into modes. The thresholds are absolute, as EMD-signal's are, so scale a signal first."""

import numpy as np
from numpy.typing import ArrayLike

from softgauge_models.arrays import Floats, kernel
from softgauge_models.emd.envelope import MIRRORED, STRIDE, draw_spline, find_extrema, fit_spline, place_knots
from softgauge_models.errors import DataError

_MOST_SIFTS = 999
_LEAST_ENERGY = 1e-10
_SCALED_VARIANCE = 0.001
_ENERGY_RATIO = 0.2
_RELATIVE_CHANGE = 0.2
_SPENT_RANGE = 0.001
_SPENT_SUM = 0.005
_LARGEST = 1e100
"""Squares and their sums must not overflow."""


def decompose(signal: ArrayLike) -> Floats:
    """Give the modes, fastest first, with the residue always last. The rows sum to the signal.

    >>> decompose([0, 3, 0, 3, 0, 3, 0]).tolist()
    [[-1.5, 1.5, -1.5, 1.5, -1.5, 1.5, -1.5], [1.5, 1.5, 1.5, 1.5, 1.5, 1.5, 1.5]]
    """
    values = checked(signal)
    size = len(values)
    # Each mode has about half the extrema of the one before, so this is twice the room that is needed.
    modes = np.empty((2 * size.bit_length() + 4, size))
    count = sift(values, modes, workspace(size))
    modes[count] = modes[-1]
    return modes[: count + 1].copy()


def checked(signal: ArrayLike) -> Floats:
    """Give a signal as a new float64 array, or say why it cannot be sifted."""
    values = np.array(signal, dtype=np.float64)
    if values.ndim != 1 or not len(values):
        raise DataError(f"a signal is one row of at least one number; this has shape {values.shape}")
    if not np.abs(values).max() < _LARGEST:
        first = np.argmin(np.abs(values) < _LARGEST)
        raise DataError(f"the signal has {values[first]} at index {first}; fill or cut out such values first")
    return values


@kernel
def workspace(size: int) -> Floats:
    """Make the scratch array that `sift` needs for signals of up to `size` points. One serves one thread."""
    return np.empty((8, size + max(2 * MIRRORED, STRIDE)))


@kernel
def sift(signal: Floats, out: Floats, work: Floats) -> int:
    """Write the first `len(out) - 1` modes to `out`, and all that is left to its last row; count the modes.

    Rows for which the signal has no mode are zero. The signal must be finite. Nothing is allocated, so a
    kernel can call this for window after window with the same `out` and `work`.
    """
    size = len(signal)
    room = len(out) - 1
    taken, rest = work[7, :size], out[room]
    for i in range(size):
        taken[i], rest[i] = 0.0, signal[i]
    count = 0
    spent = False
    while count < room and not spent:
        mode = out[count]
        for i in range(size):
            mode[i] = rest[i]
        extrema = _sift_mode(mode, work)
        if extrema < 0:
            break
        low, high, total = np.inf, -np.inf, 0.0
        for i in range(size):
            left = signal[i] - (taken[i] + mode[i])
            low, high, total = min(low, left), max(high, left), total + abs(left)
        spent = high - low < _SPENT_RANGE or total < _SPENT_SUM
        if spent and extrema < 3:
            break
        for i in range(size):
            taken[i] += mode[i]
            rest[i] = signal[i] - taken[i]
        count += 1
    for row in range(count, room):
        for i in range(size):
            out[row, i] = 0.0
    return count


@kernel
def _sift_mode(mode: Floats, work: Floats) -> int:
    """Subtract the envelopes' mean, in place, until a mode is left. Count its extrema; -1 for a trend."""
    size = len(mode)
    at, x, y, slope, ratio = work[2], work[3], work[4], work[5], work[6]
    mean, other = work[0], work[1]
    count = find_extrema(mode, at)
    for _ in range(_MOST_SIFTS):
        if count < 3:
            return -1
        sign = 1.0 if mode[int(at[0])] > mode[int(at[1])] else -1.0
        astride = True
        for parity in range(2):
            low, high = place_knots(mode, at, count, parity, x, y)
            knots, heights = x[low:high], y[low:high]
            fit_spline(knots, heights, slope, ratio)
            draw_spline(knots, heights, slope, size, work[parity])
            for k in range(len(heights)):
                astride &= sign * heights[k] >= 0
            sign = -sign
        for i in range(size):
            mean[i] = 0.5 * (mean[i] + other[i])
            mode[i] -= mean[i]
        count = find_extrema(mode, at)
        if astride and abs(count - _zero_crossings(mode)) < 2 and _settled(mode, mean):
            break
    return count


@kernel
def _zero_crossings(mode: Floats) -> int:
    """Count the changes of sign, and each run of zeros once."""
    count = int(mode[0] == 0)
    for i in range(len(mode) - 1):
        count += (mode[i] * mode[i + 1] < 0) | ((mode[i + 1] == 0) & (mode[i] != 0))
    return count


@kernel
def _settled(mode: Floats, change: Floats) -> bool:
    """Tell whether the last sift, which took `change` away, was small by any of three measures."""
    energy = moved = energy_before = 0.0
    for i in range(len(mode)):
        energy += mode[i] ** 2
        moved += change[i] ** 2
        energy_before += (mode[i] + change[i]) ** 2
    if energy < _LEAST_ENERGY:
        return False
    if moved / energy_before < _ENERGY_RATIO:
        return True
    low, high, relative = np.inf, -np.inf, 0.0
    for i in range(len(mode)):
        low, high = min(low, mode[i] + change[i]), max(high, mode[i] + change[i])
        relative += (change[i] / mode[i]) ** 2
    return moved / (high - low) < _SCALED_VARIANCE or relative < _RELATIVE_CHANGE
