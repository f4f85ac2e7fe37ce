"""The extrema of a signal, and the cubic envelopes through them.

Positions are held as floats, which is exact, so that one scratch array serves every step. Indices in the
hot loops are cast to unsigned, which spares Numba its test for negative ones.
"""

import numpy as np

from softgauge_models.arrays import Floats, kernel

STRIDE = 4
"""How many points of a spline are drawn at once."""
MIRRORED = 2
"""The most knots that an envelope gains beyond each end of the signal."""


@kernel
def find_extrema(signal: Floats, at: Floats) -> int:
    """Write the positions of the extrema to `at`, and count them. Maxima and minima alternate.

    A plateau counts once, at its middle. Two oddities of EMD-signal are kept, because real windows often
    start with a tie: a plateau from the second sample is passed over, and one from the first sample takes
    the signal's last step as the step that led to it.
    """
    size = len(signal)
    if size < 3:
        return 0
    count = 0
    before = 0.0
    start = 0
    for i in range(size - 1):
        step = signal[i + 1] - signal[i]
        if step == 0:
            continue
        if start == i:
            at[np.uint64(count)] = i
            count += before * step < 0  # no branch: in noise, none could be predicted
        elif start != 1 and step * (before if start else signal[-1] - signal[-2]) < 0:
            at[np.uint64(count)] = np.rint((start + i) / 2)
            count += 1
        before = step
        start = i + 1
    return count


@kernel
def _mirror(
    signal: Floats, at: Floats, count: int, side: int, parity: int, x: Floats, y: Floats, k: int
) -> int:
    """Put one envelope's knots beyond one end, from index `k` outwards, and give the next free index.

    `side` is -1 for the start and 1 for the end. The envelope holds the extrema whose index has `parity`.
    The mirror stands on the outermost extremum if the images then reach past the end, or else on the end.
    An end that overshoots the second extremum is itself a knot of that extremum's envelope.
    """
    outer = 0 if side < 0 else count - 1
    end = 0.0 if side < 0 else len(signal) - 1.0
    second = signal[int(at[outer - side])]
    axis, first, last = end, 0, 2 * MIRRORED - 1
    if (signal[int(end)] - second) * (signal[int(at[outer])] - second) <= 0:
        last -= 1
        if (outer - side) % 2 == parity:
            x[k], y[k] = end, signal[int(end)]
            k += side
    elif side * (2 * at[outer] - at[outer - side * (min(2 * MIRRORED, count - 1) - 1)] - end) >= 0:
        axis, first, last = at[outer], 1, last + 1
    for depth in range(first, min(last, count - 1) + 1):
        source = outer - side * depth
        if source % 2 == parity:
            x[k], y[k] = 2 * axis - at[source], signal[int(at[source])]
            k += side
    return k


@kernel
def place_knots(signal: Floats, at: Floats, count: int, parity: int, x: Floats, y: Floats) -> tuple[int, int]:
    """Fill `x` and `y` with the knots of one envelope, and give the range of indices that they take."""
    k = MIRRORED
    for source in range(parity, count, 2):
        position = at[np.uint64(source)]
        x[np.uint64(k)], y[np.uint64(k)] = position, signal[np.uint32(position)]
        k += 1
    low = _mirror(signal, at, count, -1, parity, x, y, MIRRORED - 1) + 1
    return low, _mirror(signal, at, count, 1, parity, x, y, k)


@kernel
def fit_spline(x: Floats, y: Floats, slope: Floats, ratio: Floats) -> None:
    """Solve for the spline's slope at each knot: not-a-knot ends, or natural ones with only three knots.

    The system is tridiagonal (de Boor, 1978); `ratio` is scratch for its elimination.
    """
    last = len(x) - 1
    left, right = x[1] - x[0], x[2] - x[1]
    behind, ahead = (y[1] - y[0]) / left, (y[2] - y[1]) / right
    if last == 2:
        upper, value = 0.5, 1.5 * behind
    else:
        span = left + right
        upper, value = (
            span / right,
            ((left + 2 * span) * right * behind + left * left * ahead) / (span * right),
        )
    ratio[0], slope[0] = upper, value
    right, ahead = left, behind
    for k in range(last - 1):
        left, behind = right, ahead
        right = x[k + 2] - x[k + 1]
        ahead = (y[k + 2] - y[k + 1]) / right
        pivot = 1 / (2 * (left + right) - right * upper)
        upper = left * pivot
        value = (3 * (right * behind + left * ahead) - right * value) * pivot
        ratio[k + 1], slope[k + 1] = upper, value
    if last == 2:
        value = (3 * ahead - value) / (2 - upper)
    else:
        span = left + right
        known = (right * right * behind + (2 * span + right) * left * ahead) / span
        value = (known - span * value) / (left - span * upper)
    slope[last] = value
    for k in range(last - 1, -1, -1):
        value = slope[np.uint64(k)] - ratio[np.uint64(k)] * value
        slope[np.uint64(k)] = value


@kernel
def draw_spline(x: Floats, y: Floats, slope: Floats, size: int, out: Floats) -> None:
    """Evaluate the spline at 0 to `size - 1`, which its knots span. `out` has `STRIDE` places to spare.

    Each piece is drawn in whole strides, and the next one overwrites the excess. Most pieces of a fast mode
    take one stride, so the processor can predict the loop.
    """
    end = size - 1.0
    for k in range(len(x) - 1):
        start, level, rise = x[k], y[k], slope[k]
        inverse = 1 / (x[k + 1] - start)
        chord = (y[k + 1] - level) * inverse
        excess = (rise + slope[k + 1] - 2 * chord) * inverse
        square, cube = (chord - rise) * inverse - excess, excess * inverse
        position, stop = max(start, 0.0), min(x[k + 1], end + 1)
        while position < stop:
            i = np.uint32(position)
            for j in range(STRIDE):
                t = position - start + j
                out[i + np.uint32(j)] = level + t * (rise + t * (square + t * cube))
            position += STRIDE
    if x[-1] == end:
        out[size - 1] = y[-1]
