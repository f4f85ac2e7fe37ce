"""One waveform, as every format gives it."""

import re
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from softgauge_connectors.errors import InputError

LEAST_POINTS, MOST_POINTS = 32, 1_000_000
MM_PER_UNIT = {"mm": 1.0, "um": 1e-3, "\N{MICRO SIGN}m": 1e-3, "\N{GREEK SMALL LETTER MU}m": 1e-3, "cm": 10.0}
_LENGTH = re.compile(rf"(?<![\d.,])(\d+(?:[.,p]\d+)?) ?({'|'.join(MM_PER_UNIT)})(?![a-z])")
_SPLIT_LENGTH = re.compile(r"(?<![^\W_])\d[_-]\d\d+ ?mm")
"""In `pellet_1_12mm`, the 1 may count the pellets or the millimetres."""


@dataclass(frozen=True)
class Scan:
    """The field at rising times in ps, with whatever else its file says."""

    name: str
    time: NDArray[np.float64]
    field: NDArray[np.float64]
    thickness_mm: float | None = None
    reference: "Scan | None" = None
    """The empty beam, where the file holds that too."""
    simulated: bool = False


def length_in(text: str) -> float | None:
    """Give, in mm, the one length that a text such as `belt2_1.12mm.txt` spells out."""
    found = _LENGTH.findall(text)
    if len(found) != 1 or _SPLIT_LENGTH.search(text):
        return None
    return float(re.sub("[,p]", ".", found[0][0])) * MM_PER_UNIT[found[0][1]]


def trace(
    name: str, time: NDArray[np.float64], field: NDArray[np.float64]
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Check two columns, and give them with the time rising and in ps.

    A delay stage may run backwards. Times that span under a millionth can only be seconds.
    """
    if not LEAST_POINTS <= len(time) <= MOST_POINTS:
        cause = "it is truncated, or still being written" if len(time) < LEAST_POINTS else "that is too many"
        raise InputError(f"{name} has {len(time)} points; {cause}")
    finite = np.isfinite(time) & np.isfinite(field)
    if not finite.all():
        raise InputError(f"{name}: point {finite.argmin() + 1} is not a finite number")
    if time[0] > time[-1]:
        time, field = time[::-1], field[::-1]
    rising = time[1:] > time[:-1]
    if not rising.all():
        raise InputError(
            f"{name}: the time stands still or turns back at {time[rising.argmin() + 1]:g}; "
            "a file must hold one scan, with the time in its first column"
        )
    return time * (1e12 if time[-1] - time[0] < 1e-6 else 1.0), np.ascontiguousarray(field)
