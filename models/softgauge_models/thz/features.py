"""The paper's 20 features of a scan.

It defines C1 to E3, and only hints at A1 to B5. Those are taken relative to the reference here, so that
they do not follow the laser's power or the detector's gain.
"""

import numpy as np

from softgauge_models.arrays import Floats
from softgauge_models.errors import DataError
from softgauge_models.thz.constants import Constants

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
