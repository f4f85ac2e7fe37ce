"""One signal's newest stretch, as modes with their frequency bands."""

from dataclasses import dataclass

import numpy as np

from softgauge_connectors.errors import InputError
from softgauge_models.arrays import Floats, Ints
from softgauge_models.emd import decompose
from softgauge_models.emd.bands import Band, band, frequency
from softgauge_models.emd.library import Method, library_modes
from softgauge_models.history import History

MOST_MISSING = 0.1
"""The share of a stretch that may be missing, and is then bridged."""


@dataclass(frozen=True)
class Mode:
    name: str
    cycles: float
    """In 220 points."""
    band: Band
    spread: float
    """The standard deviation, in the signal's unit."""


@dataclass(frozen=True)
class Decomposition:
    stamps: Ints
    signal: Floats
    bridged: int
    parts: Floats
    """The modes, and last the residue."""

    @property
    def names(self) -> list[str]:
        return [*(mode.name for mode in self.modes), "Residue"]

    @property
    def modes(self) -> list[Mode]:
        return [
            Mode(f"IMF{number}", frequency(part), band(frequency(part)), float(part.std()))
            for number, part in enumerate(self.parts[:-1], start=1)
        ]


def stretch_ends(history: History, column: int, length: int) -> Ints:
    """Give the rows that end `length` consecutive periods with few values missing, and none at either end."""
    seen = np.isfinite(history.rows[:, column])
    ends = np.arange(length - 1, len(seen))
    starts, counts = ends + 1 - length, np.append(0, seen.cumsum())
    unbroken = history.stamps[ends] - history.stamps[starts] == length - 1
    full = counts[ends + 1] - counts[starts] >= (1 - MOST_MISSING) * length
    chosen: Ints = ends[unbroken & full & seen[starts] & seen[ends]]
    return chosen


def bridged(series: Floats) -> Floats:
    """Fill gaps with straight lines."""
    seen = np.flatnonzero(np.isfinite(series))
    return np.interp(np.arange(len(series)), seen, series[seen])


def newest_modes(history: History, column: int, length: int, method: Method) -> Decomposition:
    ends = stretch_ends(history, column, length)
    if not len(ends):
        raise InputError(
            f"too little history: this needs {length:,} periods in a row with the plant running and at most "
            f"{MOST_MISSING:.0%} of them missing; add history, or lower --length"
        )
    stretch = history[ends[-1] + 1 - length : ends[-1] + 1]
    signal = bridged(stretch.rows[:, column])
    # The sift's thresholds are absolute, and the modes must not depend on the unit.
    centre, scale = signal.mean(), signal.std() or 1.0
    scaled = (signal - centre) / scale
    parts = scale * (decompose(scaled) if method == "emd" else library_modes(scaled, method))
    parts[-1] += centre
    return Decomposition(stretch.stamps, signal, int(np.isnan(stretch.rows[:, column]).sum()), parts)
