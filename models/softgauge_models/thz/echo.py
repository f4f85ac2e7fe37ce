"""A slab's thickness from its first echo.

The pulse's delay gives (n - 1) d and the echo's gives 2 n d, so the two give d with no micrometer.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from softgauge_models.errors import DataError
from softgauge_models.thz.constants import Constants, Slab, optical_constants
from softgauge_models.thz.pulse import HALF_WIDTH_PS
from softgauge_models.thz.transmission import LEAST_ECHO_PS, LIGHT_MM_PER_PS

_REACH = 0.15
"""How far from the stated thickness an echo is believed, as a share of it."""
_LEAST_CONTRAST = 6.0
"""The match at the echo, over its spread at other times."""
_HEIGHTS = (0.5, 1.6)
"""Of the echo that the slab's constants foretell."""
_RAMP_PS, _RAMP_THZ = 2.0, 0.3
_FOAM_INDEX = 1.3
MOST_DISAGREEMENT = 0.05
"""Of an echo's thickness with the stated one. Past it, one of the two is wrong, and nothing says which."""
_SLIPS = (10, 1000 / 25.4)
"""A misplaced decimal point, and thousandths of an inch."""


def echo_thickness(found: Constants) -> float | None:
    """Match the echo that the constants foretell against the scan. Give None where none stands clear."""
    pair = found.pair
    step, tail = pair.sample.step, min(pair.sample.tail, pair.reference.tail, 2 * pair.echo + 10)
    latest = min(pair.echo / 2, tail - pair.echo - _RAMP_PS)
    if pair.echo < LEAST_ECHO_PS or latest < HALF_WIDTH_PS:
        return None
    places = np.arange(-int(pair.lead / step), int(tail / step))
    window = np.minimum(np.minimum(places * step + pair.lead, tail - places * step) / _RAMP_PS, 1)
    length = 1 << (2 * len(places)).bit_length()
    frequency = np.fft.rfftfreq(length, step)
    frequency = frequency[frequency <= found.frequency[-1]]
    sample, reference = (
        np.fft.rfft(pulse.field[pulse.centre + places] * window, length)[: len(frequency)].conj()
        for pulse in (pair.sample, pair.reference)
    )
    index, turn = np.interp(frequency, found.frequency, found.index), 2j * np.pi * frequency
    crossing = pair.thickness_mm / LIGHT_MM_PER_PS
    pulse = reference * 4 * index / (index + 1) ** 2 * np.exp(turn * (crossing * (index - 1) - pair.delay))
    echo = pulse * ((index - 1) / (index + 1)) ** 2 * np.exp(2 * turn * crossing * index)
    weight = np.sin(np.pi / 2 * np.clip((frequency - found.frequency[0]) / _RAMP_THZ, 0, 1)) ** 2
    # A thickness that is off by e moves the echo by 2 e / c, and all but leaves its shape.
    fine = 4 * length
    lags = np.arange(-int(pair.echo / 2 / step * 4), int(latest / step * 4))
    match = np.fft.irfft(weight * echo * (sample - pulse).conj(), fine)[lags]
    match *= fine / 2 / (weight @ np.abs(echo) ** 2)

    peak, lags_ps = int(match[1:-1].argmax()) + 1, lags * step / 4
    before, height, after = match[peak - 1 : peak + 2]
    spread = match[np.abs(lags_ps - lags_ps[peak]) > HALF_WIDTH_PS].std()
    if not max(_HEIGHTS[0], _LEAST_CONTRAST * spread) < height < _HEIGHTS[1]:
        return None
    lag = lags_ps[peak] + step / 8 * (after - before) / (2 * height - before - after)
    error = float(lag * LIGHT_MM_PER_PS / 2)
    return round(pair.thickness_mm + error, 4) if abs(error) < _REACH * pair.thickness_mm else None


def at_echo_thickness(slabs: Sequence[Slab]) -> tuple[list[Constants], list[float | None]]:
    """Give each slab's constants, at its echo's thickness where it has one, and those thicknesses."""
    seen = [echo_thickness(found) for found in optical_constants(slabs)]
    pairs = zip(slabs, seen, strict=True)
    return optical_constants(
        [replace(slab, thickness_mm=mm or slab.thickness_mm) for slab, mm in pairs]
    ), seen


def check_foam(slab: Slab, found: Constants) -> None:
    """A solid whose thickness is stated many times too large passes for a foam, but for its echo."""
    if found.mean_index[0] > _FOAM_INDEX:
        return
    for slip in _SLIPS:
        seen = None
        with suppress(DataError):
            seen = echo_thickness(
                optical_constants([replace(slab, thickness_mm=slab.thickness_mm / slip)])[0]
            )
        if seen:
            raise DataError(
                f"{found.name}: its echo shows a thickness of {seen:.3g} mm, not {slab.thickness_mm:g}; "
                "check that the thickness's unit is mm"
            )
