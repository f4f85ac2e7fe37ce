"""What the models read of a scan: the paper's 20 features, and n and k in bins.

The paper defines C1 to E3, and only hints at A1 to B5. Those are taken relative to the reference here, so
that they do not follow the laser's power or the detector's gain.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from softgauge_models.arrays import Floats, Ints
from softgauge_models.errors import DataError
from softgauge_models.thz.constants import Constants
from softgauge_models.thz.slab import Complexes

FEATURES = {
    "A1": "peak-to-peak field",
    "A2": "delay, ps",
    "A3": "mean absolute field",
    "A4": "RMS field",
    "A5": "pulse energy",
    "B1": "peak spectral amplitude",
    "B2": "mean spectral amplitude",
    "B3": "spectral energy",
    "B4": "spectral centroid",
    "B5": "spectral spread",
    "C1": "n at 1.0 THz",
    "C2": "alpha at 0.6 THz, /cm",
    "C3": "alpha at 1.0 THz, /cm",
    "C4": "k at 1.0 THz",
    "D1": "real permittivity at 0.8 THz",
    "D2": "real permittivity at 1.0 THz",
    "D3": "real permittivity at 1.2 THz",
    "E1": "imaginary permittivity at 0.8 THz",
    "E2": "imaginary permittivity at 1.0 THz",
    "E3": "imaginary permittivity at 1.2 THz",
}
PERMITTIVITY = slice(14, 20)
"""The columns D1 to E3."""

_BAND = np.linspace(0.4, 1.2, 81)
_WIDEST_GAP_THZ = 0.06
BIN_CENTRES_THZ = np.arange(2.5, 18) / 10
"""Of bins of 0.1 THz. They are part of a calibration's format."""
_BIN_POINTS = BIN_CENTRES_THZ[:, None] + np.linspace(-0.045, 0.045, 10)


@dataclass(frozen=True)
class Scans:
    """A row for each scan, or for the mean of several scans of one pellet."""

    features: Floats
    spectra: Complexes
    """n + ik in each bin; NaN in one that is not usable."""
    repeats: Ints
    """How many scans the row is the mean of."""

    @staticmethod
    def of(found: Sequence[Constants]) -> "Scans":
        features = np.array([features_of(each) for each in found])
        spectra = np.array([spectrum_of(each) for each in found])
        return Scans(features, spectra, np.ones(len(found), np.int64))

    @staticmethod
    def joined(parts: Sequence["Scans"]) -> "Scans":
        columns = zip(*((part.features, part.spectra, part.repeats) for part in parts), strict=True)
        return Scans(*map(np.concatenate, columns))

    def mean(self) -> "Scans":
        """Average single scans of one pellet into one row, as the paper does."""
        return Scans(
            self.features.mean(axis=0)[None], self.spectra.mean(axis=0)[None], self.repeats.sum()[None]
        )


def side_by_side(spectra: Complexes) -> Floats:
    """Give each bin two real columns: n, then k."""
    return np.ascontiguousarray(spectra).view(np.float64)


def spectrum_of(constants: Constants) -> Complexes:
    frequency = constants.frequency
    after = frequency.searchsorted(_BIN_POINTS).clip(1, len(frequency) - 1)
    gap = np.maximum(frequency[after], _BIN_POINTS) - np.minimum(frequency[after - 1], _BIN_POINTS)
    means = np.interp(_BIN_POINTS, frequency, constants.index).mean(axis=1)
    return np.where(gap.max(axis=1) > _WIDEST_GAP_THZ, complex(np.nan, np.nan), means)


def features_of(constants: Constants) -> Floats:
    frequency = constants.frequency
    edges = np.concatenate([_BAND[:1], np.clip(frequency, _BAND[0], _BAND[-1]), _BAND[-1:]])
    if frequency[0] > _BAND[0] or frequency[-1] < _BAND[-1] or np.diff(edges).max() > _WIDEST_GAP_THZ:
        raise DataError(
            f"{constants.name} is not above the noise all the way from {_BAND[0]:g} to {_BAND[-1]:g} THz, "
            "where the features are taken; average more scans or press a thinner pellet"
        )
    sample, reference = (
        _signal_features(trace, np.interp(_BAND, frequency, amplitude))
        for trace, amplitude in zip(constants.traces, constants.amplitudes, strict=True)
    )
    index = np.interp(1.0, frequency, constants.index)
    alpha = np.interp((0.6, 1.0), frequency, constants.alpha_per_cm)
    permittivity = np.interp((0.8, 1.0, 1.2), frequency, constants.permittivity)
    relative = np.insert(sample / reference, 1, constants.delay)
    return np.hstack([relative, index.real, alpha, index.imag, permittivity.real, permittivity.imag])


def _signal_features(trace: Floats, amplitude: Floats) -> Floats:
    energy, power = trace @ trace, amplitude**2
    centroid = np.average(_BAND, weights=power)
    spread = np.sqrt(np.average((_BAND - centroid) ** 2, weights=power))
    in_time = [np.ptp(trace), np.abs(trace).sum(), np.sqrt(energy), energy]
    return np.array([*in_time, amplitude.max(), amplitude.mean(), power.sum(), centroid, spread])
