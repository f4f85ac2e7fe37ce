"""A plane slab in air, and the complex index that explains what it transmits (Duvillaret 1996).

The index is n + ik, and `depth` is the phase that light gains over the slab's thickness of air.
"""

import numpy as np
from numpy.typing import NDArray

from softgauge_models.arrays import Floats

Complexes = NDArray[np.complex128]

_STEPS = 40
_SETTLED = 1e-3
"""Newton's method squares its error, so the index is good to about 1e-6 after a step this small."""


def transmitted(index: Complexes, depth: Floats) -> Complexes:
    """Give the field behind the slab over the field without it, with every echo."""
    round_trip = ((index - 1) / (index + 1)) ** 2 * np.exp(2j * depth * index)
    return np.asarray(4 * index / (index + 1) ** 2 * np.exp(1j * depth * (index - 1)) / (1 - round_trip))


def single_pass_index(loss: Floats, phase: Floats, depth: Floats) -> Complexes:
    """Give the paper's eq. 2 and 3, which count what the two faces reflect as absorbed."""
    return np.asarray(1 + (phase + 1j * loss) / depth)


def solve_index(start: Complexes, depth: Floats, echoes: Complexes) -> tuple[Complexes, Complexes]:
    """Correct single-pass indices for the faces and the echoes; NaN where no index fits.

    Also give the derivative of the transmission's logarithm by the index.
    All arrays are flat. `echoes[m]` is the share of echo m + 1 that the window lets through.
    """
    index, slopes = start.copy(), np.empty_like(start)
    active = np.arange(len(start))
    with np.errstate(all="ignore"):
        for _ in range(_STEPS):
            now, spin = index[active], 1j * depth[active]
            inverse = 1 / (now + 1)
            factor = 4 * now * inverse**2
            slope = spin + 1 / now - 2 * inverse
            if len(echoes):
                reflected = (now - 1) * inverse
                bounce = reflected * np.exp(2 * spin * now)
                series, derivative = _echo_series(reflected * bounce, echoes.take(active, axis=1))
                factor *= series
                slope += derivative / series * bounce * (4 * inverse**2 + 2 * spin * reflected)
            miss = spin * (now - start[active]) + np.log(np.abs(factor)) + 1j * np.angle(factor)
            step, slopes[active] = miss / slope, slope
            size = np.abs(step)
            # A step that would turn an echo by more than about a radian can land on another root.
            index[active] = now - step / np.maximum(1, 2 * size * spin.imag * bool(len(echoes)))
            active = active[~(size < _SETTLED)]
            if not len(active):
                break
    index[active] = np.nan
    return index, slopes


def _echo_series(trip: Complexes, shares: Complexes) -> tuple[Complexes, Complexes]:
    """Give 1 + the sum of shares[m] * trip ** (m + 1), and its derivative, by Horner's rule."""
    series, derivative = shares[-1], np.zeros_like(trip)
    for share in (*shares[-2::-1], 1.0):
        derivative = derivative * trip + series
        series = series * trip + share
    return series, derivative
