"""Fit the mixing law to pellets, with the covariance of all else that moves a scan.

A few dozen pellets cannot give a covariance of 32 numbers. So it is built from known causes, of which only
the sizes are fitted, and then given any further direction, such as moisture, that stands clear of chance.
"""

from functools import partial

import numpy as np

from softgauge_models.arrays import Floats
from softgauge_models.errors import DataError
from softgauge_models.thz.features import BIN_CENTRES_THZ, side_by_side
from softgauge_models.thz.law import Curve, MixingLaw
from softgauge_models.thz.mixing import by_volume
from softgauge_models.thz.pellets import Pellets
from softgauge_models.thz.transmission import LIGHT_MM_PER_PS

_POWERS = np.arange(-11, 12, 2) / 12
"""From layers across the field to layers along it."""
_USUAL_POWER, _POWER_SPREAD = 1 / 3, 0.3
"""Looyenga's, for powders. Labels over a short range hardly bend, and then the power stays near it."""
_SIZE_PRIOR, _SHAPE_PRIOR = 4, 100
"""How many pellets it takes to outweigh a cause's usual size, and the causes' account of the covariance."""
_ROUNDS = 15
LEAST_REPEATS = 10
"""Scans beyond each pellet's first that it takes to tell how repeats scatter."""
_LEAST_NOISE = 1e-5
"""In n and k. It keeps a covariance invertible when scans are copies of each other."""


def fit_law(pellets: Pellets, volume_ratio: float) -> MixingLaw:
    bins = pellets.common_bins
    means = pellets.averaged()
    mixed, spectra = ~means.pure_gangue, means.spectra[:, bins]
    terms = np.column_stack([np.ones(len(spectra)), by_volume(means.gangue, volume_ratio)])

    def curve_at(power: float) -> Curve:
        coal, rise = np.linalg.lstsq(terms, spectra ** (2 * power))[0]
        return Curve(coal, rise, power, volume_ratio)

    def residuals(curve: Curve) -> Floats:
        return side_by_side(spectra - curve.index(means.gangue))

    usual = curve_at(_USUAL_POWER)
    if np.abs(usual.rise).max() < 1e-6:
        raise DataError("the permittivity does not change with the gangue content; check the table's scans")
    of_scans, of_pellets = _causes(usual, float(means.gangue[mixed].mean()), BIN_CENTRES_THZ[bins])
    own = np.unique(pellets.pellet, return_inverse=True)[1]
    scatter = side_by_side(pellets.spectra[:, bins] - spectra[own])[~pellets.pure_gangue]
    freedom = len(scatter) - int(mixed.sum())
    if freedom >= LEAST_REPEATS:
        within = _covariance(scatter, freedom, [*of_scans, *_bin_noise(scatter)])
        noise = [within, np.diag(np.diag(within)) / 10]  # the reference is a scan too
    else:
        within, noise = np.zeros_like(of_scans[0]), _bin_noise(residuals(usual)[mixed])

    def between(curve: Curve) -> Floats:
        freedom = max(int(mixed.sum()) - 2, 1)
        return _covariance(residuals(curve)[mixed], freedom, [*of_scans, *of_pellets, *noise])

    def surprise(covariance: Floats, curve: Curve) -> float:
        left = residuals(curve)
        misfit = np.sum(np.linalg.solve(covariance, left.T) * left.T)
        return float(misfit + ((curve.power - _USUAL_POWER) / _POWER_SPREAD) ** 2)

    curve, curves = usual, [curve_at(power) for power in _POWERS.tolist()]
    for _ in range(2):  # what a wrong power leaves over passes for noise at first
        curve = min(curves, key=partial(surprise, between(curve)))
    # A pellet's mean still holds a share of the scatter of its scans. That stays, as a margin.
    return MixingLaw(bins, curve, between(curve), within * (1 - np.mean(1 / means.repeats[mixed])))


def _causes(curve: Curve, gangue: float, frequency: Floats) -> tuple[list[Floats], list[Floats]]:
    """Give the usual covariance of each cause in a pellet of 1 mm: between its scans, and between pellets."""
    index, richer = curve.index(np.array([gangue, gangue + 1]))
    k_of_a_neper = 1j * LIGHT_MM_PER_PS / (2 * np.pi * frequency)
    of_scans = [
        richer - index,  # a point more gangue in the beam
        0.01 * k_of_a_neper,  # the gain drifts by 1 %
        np.full_like(index, 0.003 * LIGHT_MM_PER_PS),  # the delay drifts by 3 fs
    ]
    of_pellets = [
        0.01 * (index - 1),  # 1 % denser, or thicker than it was taken to be
        0.015 * frequency**4 * k_of_a_neper,  # Rayleigh scattering
        0.002 * (index.real - 1) + 0j,  # solids that refract a little more
        0.02j * index.imag,  # or absorb a little more
    ]
    scans, pellets = (
        [np.outer(move, move) for move in side_by_side(np.array(moves))] for moves in (of_scans, of_pellets)
    )
    return scans, pellets


def _bin_noise(residuals: Floats) -> list[Floats]:
    """Give a covariance for the noise of each bin, which is the same in n and in k."""
    variances = 0.3 * np.mean(residuals[:, 1::2] ** 2, axis=0) + _LEAST_NOISE**2
    return [np.diag(np.repeat(row, 2)) for row in np.diag(variances)]


def _covariance(residuals: Floats, freedom: int, causes: list[Floats]) -> Floats:
    sample, parts = residuals.T @ residuals / freedom, np.array(causes)
    # Each size is scaled by the variance that it is seen to explain over that which it should (REML).
    sizes, flat = np.ones(len(parts)), parts.reshape(len(parts), -1)
    for _ in range(_ROUNDS):
        inverse = np.linalg.inv(np.tensordot(sizes, parts, 1))
        seen, due = sizes * (flat @ (inverse @ sample @ inverse).ravel()), sizes * (flat @ inverse.ravel())
        sizes = (freedom * seen * sizes + _SIZE_PRIOR) / (freedom * due + _SIZE_PRIOR)

    # Were the causes all, the whitened sample's eigenvalues would stay under the Marchenko-Pastur edge. One
    # above it is a further cause, and is freed of its bias (Baik and Silverstein). The rest are shrunk.
    root = np.linalg.cholesky(np.tensordot(sizes, parts, 1))
    values, axes = np.linalg.eigh(np.linalg.solve(root, np.linalg.solve(root, sample).T))
    ratio = len(sample) / freedom
    middle = (values + 1 - ratio) / 2
    values = np.where(
        values > (1 + np.sqrt(ratio)) ** 2,
        middle + np.sqrt(np.maximum(middle**2 - values, 0)),
        (_SHAPE_PRIOR + freedom * values) / (_SHAPE_PRIOR + freedom),
    )
    return np.asarray(root @ (axes * values) @ axes.T @ root.T)
