"""The target's trailing window, as a fixed number of empirical modes."""

import numpy as np

from softgauge_models import emd
from softgauge_models.arrays import Floats
from softgauge_models.networks.settings import Decomposer, Design, Reconstruction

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


def _sift(signal: Floats, imfs: int, decomposer: Decomposer) -> Floats:
    parts = np.zeros((imfs + 1, len(signal)))
    if decomposer == "softgauge":
        emd.sift(signal, parts, emd.workspace(len(signal)))
    else:
        from softgauge_models.emd.library import library_modes

        found = library_modes(signal)[:-1][:imfs]
        parts[: len(found)] = found
        parts[-1] = signal - found.sum(axis=0)
    return parts


def split(targets: Floats, design: Design, scale: float) -> Floats:
    """Give the kept modes of each window, shape (windows, modes, rows), in the target's unit.

    Gaps are closed up for the sifting and are NaN in every mode, so no reading is ever made up.
    """
    if not design.decomposes:
        return targets[:, None]
    imfs = _imfs(design)
    centres = np.fmin.reduce(targets, axis=1, keepdims=True)
    scaled = np.rint((targets - centres) / (scale * GRAIN)) * GRAIN
    parts = np.full((len(targets), imfs + 1, targets.shape[1]), np.nan)
    for window, seen, out in zip(scaled, np.isfinite(scaled), parts, strict=True):
        if seen.all():
            out[:] = _sift(window, imfs, design.decomposer)
        elif seen.any():
            out[:, seen] = _sift(window[seen], imfs, design.decomposer)
    parts = parts[:, kept(design)] * scale
    parts[:, -1] += centres
    return parts
