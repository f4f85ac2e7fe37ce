"""The target's trailing window, as a fixed number of empirical modes."""

import numpy as np

from softgauge_models import emd
from softgauge_models.arrays import Floats
from softgauge_models.networks.settings import Design, Reconstruction

DROPPED: dict[Reconstruction, tuple[int, ...]] = {
    "emd-lstm": (),
    "emd-imf1-lstm": (0,),
    "emd-imf2-lstm": (1,),
    "emd-imf3-lstm": (2,),
    "emd-imf1+2-lstm": (0, 1),
}
GRAIN = 2.0**-24
"""Sifting branches on ties, so scaled readings are rounded to this: every unit then takes the same branch."""


def _imfs(design: Design) -> int:
    """Count the modes that stay apart; all slower ones are summed with the residue. The paper found six."""
    return 6 if design.lstm_per_mode else max([1, *DROPPED[design.reconstruction]]) + 1


def kept(design: Design) -> list[int]:
    """Give the numbers of the modes that the network reads, from 0. The last holds the residue."""
    if not design.decomposes:
        return [0]
    return [mode for mode in range(_imfs(design) + 1) if mode not in DROPPED[design.reconstruction]]


def split(targets: Floats, design: Design, scale: float) -> Floats:
    """Give the kept modes of each window, shape (windows, modes, rows), in the target's unit.

    Gaps are closed up for the sifting and are NaN in every mode, so no reading is ever made up.
    """
    if not design.decomposes:
        return targets[:, None]
    imfs = _imfs(design)
    centres = np.fmin.reduce(targets, axis=1, keepdims=True)
    scaled = np.rint((targets - centres) / (scale * GRAIN)) * GRAIN
    seen = np.isfinite(scaled)
    whole = seen.all(axis=1)
    parts = np.full((len(targets), imfs + 1, targets.shape[1]), np.nan)
    parts[whole] = emd.split(scaled[whole], imfs, design.decomposer)
    for each in np.flatnonzero(seen.any(axis=1) & ~whole):
        parts[each][:, seen[each]] = emd.split(scaled[each, seen[each]][None], imfs, design.decomposer)[0]
    chosen: Floats = parts[:, kept(design)] * scale
    chosen[:, -1] += centres
    return chosen
