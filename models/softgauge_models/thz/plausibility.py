"""Refuse what no slab could do. It comes of a wrong unit, a wrong reference or a missed pulse."""

import numpy as np

from softgauge_models.arrays import Floats
from softgauge_models.errors import DataError
from softgauge_models.thz.transmission import BACKWARDS, LIGHT_MM_PER_PS, Pair

_THICKNESS_MM = (0.005, 100.0)
_LEAST_INDEX, MOST_INDEX = 1.008, 20.0
_SLACK = 0.25
"""In nepers: how much a thick sample can change the field just by shifting the focus."""
_GAIN_BAND_THZ = 0.05
"""A gain over less than this may be a water line that changed between the two scans."""


def check_thickness(name: str, thickness_mm: float) -> None:
    if not _THICKNESS_MM[0] <= thickness_mm <= _THICKNESS_MM[1]:
        raise DataError(
            f"{name}: a thickness of {thickness_mm:g} mm is outside {_THICKNESS_MM[0]:g} to "
            f"{_THICKNESS_MM[1]:g}; check that its unit is mm"
        )


def check_delay(pair: Pair, delay: float) -> None:
    index = 1 + delay * LIGHT_MM_PER_PS / pair.thickness_mm
    if delay < 0.1 and index < 1.2:
        raise DataError(
            f"{pair.sample.name} arrives with its reference {pair.reference.name}; "
            "they are the same scan or swapped, no sample was in the beam, or the delay axis runs backwards"
        )
    if not _LEAST_INDEX <= index <= MOST_INDEX:
        raise DataError(
            f"{pair.sample.name}: a delay of {delay:.3g} ps in a thickness of {pair.thickness_mm:g} mm "
            f"means n = {index:.4g}; check that the thickness's unit is mm"
        )


def check_loss(pair: Pair, frequency: Floats, absorbed: Floats, amplitudes: Floats) -> None:
    """`absorbed` is the field's loss inside the slab, in nepers, and NaN where no index fits."""
    strong = (amplitudes[1] > 0.1 * amplitudes[1].max()) & (frequency > 0.25)
    if np.count_nonzero(strong & ~(absorbed > -_SLACK)) * (frequency[1] - frequency[0]) >= _GAIN_BAND_THZ:
        if pair.sample.height > pair.reference.height:
            raise DataError(
                f"{pair.sample.name} is stronger than its reference {pair.reference.name}; check that both "
                f"had the same gain. If they had, {BACKWARDS}, and give the empty beam as the reference"
            )
        raise DataError(
            f"{pair.sample.name} transmits more than a slab of this delay and a thickness of "
            f"{pair.thickness_mm:g} mm can; check that the thickness's unit is mm, and that the reference "
            "is the empty beam at the same gain"
        )
    # A scan that starts this late may have missed the pulse and caught an echo or its ringing. Absorption
    # dies away toward zero frequency, and what those have lost does not.
    if pair.sample.start > pair.reference.arrival:
        low = frequency < frequency[0] + 0.3
        at_zero = np.polyfit(frequency[low], np.nan_to_num(absorbed[low]), 1)[1]
        if at_zero > _SLACK or absorbed[0] > 4 * _SLACK:
            raise DataError(
                f"{pair.sample.name} starts after its reference's pulse and holds only a faint one, so the "
                "main pulse seems cut off; start the scan earlier"
            )
