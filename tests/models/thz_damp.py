"""A second simulated laboratory, which shares only its spectrometer with `thz simulate`.

Its pellets follow Bruggeman's law, which is no power law, and are damp by an amount that no model is told of.
The clay holds more water than the coal. The solids, the grain and the thickness differ too.
"""

import numpy as np

from softgauge_models.thz.simulation import FREQUENCY, SimulatedPellet, noisy_scan
from softgauge_models.thz.slab import transmitted
from tests.models.thz_slabs import LIGHT

_COARSE = np.linspace(0, FREQUENCY[-1], 300)
_TURN = 2j * np.pi * _COARSE


def _solid(n, alpha_at_1_thz, power):
    return (n + 1j * alpha_at_1_thz * _COARSE ** (power - 1) * LIGHT / (40 * np.pi)) ** 2


_WATER = 3.5 + 73 / (1 - 8.2 * _TURN) + 1.5 / (1 - 0.18 * _TURN)
"""Two Debye relaxations, about those of water at room temperature."""
_PHASES = np.array([_solid(1.9, 14, 1.1), _solid(2.5, 45, 2), _solid(1.52, 0.3, 2), _WATER, 1 + 0 * _TURN])
_DENSITIES = np.array([1.35, 2.65, 0.95, 1.0])
"""Coal, gangue, polyethylene and water. The fifth phase is air."""


def _bruggeman(volumes):
    mixed = volumes @ _PHASES
    for _ in range(25):
        weights = volumes[:, None] / (_PHASES + 2 * mixed)
        mixed = (weights * _PHASES).sum(axis=0) / weights.sum(axis=0)
    return np.interp(FREQUENCY, _COARSE, np.sqrt(mixed))


def simulate_damp(contents, pellets, scans, seed):
    random = np.random.default_rng(seed)
    for gangue in np.repeat(contents, pellets).tolist():
        thickness, binder, pores = random.normal((1.25, 0.5, 0.1), (0.04, 0.004, 0.006))
        water = (0.004 + 0.00004 * gangue) * random.lognormal(0, 0.4)
        scattering = 1j * random.lognormal(-0.5, 0.3) * FREQUENCY**2.5 * LIGHT / (40 * np.pi)
        fields = []
        for _ in range(scans):
            share = np.clip(random.normal(gangue, 0.015 * np.sqrt(gangue * (100 - gangue))), 0, 100) / 100
            solids = np.array([(1 - binder) * (1 - share), (1 - binder) * share, binder, water]) / _DENSITIES
            index = _bruggeman(np.append((1 - pores) * solids / solids.sum(), pores)) + scattering
            depth = 2 * np.pi * FREQUENCY * random.normal(thickness, 0.002) / LIGHT
            fields.append(noisy_scan(transmitted(index, depth).conj(), random))
        stated = round(random.normal(thickness, 0.008), 3)
        yield SimulatedPellet(gangue, stated, noisy_scan(1, random), fields)
