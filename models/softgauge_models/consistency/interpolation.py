"""Find the points that a historian drew on straight lines between those that it had stored.

Such a point holds part of the next real reading, so a model that learns from it seems to see the future.
Interpolation shows as straight stretches that meet at sharp corners. A smooth signal that is merely rounded
has straight stretches too, but they bend gently, and seldom turn back.
"""

from collections.abc import Callable
from functools import cache

import numpy as np

from softgauge_models.arrays import Bools, Floats, Ints, kernel

PIECE = 512
"""Points that are judged together, so that an imported history and the live readings after it are apart."""
STRAIGHT = 1 / 3
"""The least share of points that lie inside straight stretches."""
TURNS = 0.3
"""The least share of corners at which the line turns back. In noise it is over a half."""
RISE = 6.0
"""The least rise of a usual stretch, in units of the rounding, for its straightness to be no accident."""
FEWEST_CORNERS = 6


def interpolated(times: Ints, values: Floats, *, compiled: bool = True) -> Bools:
    """Mark the points that are no measurements. For a few thousand, `compiled=False` saves Numba's start."""
    drawn, known = np.zeros(len(values), np.bool_), np.flatnonzero(np.isfinite(values))
    for piece in np.array_split(known, max(len(known) // PIECE, 1)):
        if len(piece) > 2 * FEWEST_CORNERS:
            drawn[piece] = _drawn(
                (times[piece] - times[piece[0]]).astype(np.float64), values[piece], compiled
            )
    return drawn


def _drawn(times: Floats, values: Floats, compiled: bool) -> Bools:
    none, rounding = np.zeros(len(values), np.bool_), _rounding(values)
    chord = values[:-2] + (values[2:] - values[:-2]) * (times[1:-1] - times[:-2]) / (times[2:] - times[:-2])
    if np.mean((np.abs(values[1:-1] - chord) <= rounding) & (values[2:] != values[:-2])) < STRAIGHT / 4:
        return none
    inside = np.ones(len(values), np.bool_)
    (_compiled() if compiled else _mark_corners)(times, values, rounding, inside)
    rises = np.diff(values[~inside])
    if len(rises) < FEWEST_CORNERS or inside.mean() < STRAIGHT or np.median(np.abs(rises)) < RISE * rounding:
        return none
    large = rises[np.abs(rises) > rounding]
    sloping = np.diff(np.flatnonzero(~inside))[np.abs(rises) > rounding] - 1
    turning = np.mean(large[1:] * large[:-1] < 0) >= TURNS
    inside[[0, -1]] = True  # the ends are where the piece was cut
    return inside if turning and sloping.sum() >= STRAIGHT * len(values) else none


def _rounding(values: Floats) -> float:
    """Give the last decimal place that many of the values use, or a 32-bit float's if that is coarser."""
    finest = 2.0**-22 * float(np.abs(values).max()) or 1.0
    for place in 10.0 ** -np.arange(12):
        if (
            place < finest
            or np.mean(np.abs(values / place - np.rint(values / place)) < 1e-4) > STRAIGHT + 0.1
        ):
            return 1.001 * max(float(place), finest)
    return finest


def _mark_corners(times: Floats, values: Floats, rounding: float, inside: Bools) -> None:
    """Swing a door from each corner, until the line to the next point would miss an earlier one."""
    start, least, most = 0, -np.inf, np.inf
    inside[0] = inside[-1] = False
    for at in range(1, len(values)):
        if not least <= (values[at] - values[start]) / (times[at] - times[start]) <= most:
            start, least, most = at - 1, -np.inf, np.inf
            inside[start] = False
        rise, run = values[at] - values[start], times[at] - times[start]
        least, most = max(least, (rise - rounding) / run), min(most, (rise + rounding) / run)


@cache
def _compiled() -> Callable[[Floats, Floats, float, Bools], None]:
    return kernel(_mark_corners)
