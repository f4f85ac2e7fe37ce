"""Simulated scans of pressed pellets, after the paper's experiment.

The pellets follow Looyenga's law over four phases, and have faults that no model is told of, so that
evaluating a Maxwell-Garnett model on them is not circular. No terahertz constants of anthracite or gangue
are published: those here are assumptions, set so that the pulses arrive about when the paper's do.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from softgauge_models.arrays import Floats
from softgauge_models.thz.slab import Complexes, transmitted
from softgauge_models.thz.transmission import DELAY_DRIFT_PS, GAIN_DRIFT, LIGHT_MM_PER_PS

CONTENTS = (0, 5, 10, 15, 20, 25, 30, 100)
TIME = np.arange(1500) / 30
FREQUENCY = np.fft.rfftfreq(4096, TIME[1])
_PEAK_PS = 16.75

# Fitted to the same real scans of air as the drifts.
ADDITIVE, MULTIPLICATIVE, JITTER_PS = 0.001, 0.018, 0.0019
"""From one point to the next: a share of the empty beam's peak, a share of the field, and in time."""


def _index(n: float, alpha_at_1_thz: float, power: float) -> Complexes:
    return np.asarray(n + 1j * alpha_at_1_thz * FREQUENCY ** (power - 1) * LIGHT_MM_PER_PS / (40 * np.pi))


_SOLIDS = np.array([_index(1.75, 10, 1.3), _index(2.7, 60, 1.7), _index(1.458, 0.1, 2)])
_DENSITIES = np.array([1.45, 2.5, 0.95])
"""Coal, gangue and polyethylene."""


@dataclass(frozen=True)
class SimulatedPellet:
    """`gangue` and `thickness_mm` are what the laboratory writes down, which is not quite what it pressed."""

    gangue: float
    thickness_mm: float
    reference: Floats
    scans: list[Floats]


def simulate(contents: Sequence[float], pellets: int, scans: int, seed: int) -> Iterator[SimulatedPellet]:
    """Give `pellets` pellets of each content, with their fields at `TIME`."""
    random = np.random.default_rng(seed)
    for gangue in np.repeat(contents, pellets).tolist():
        thickness = random.normal(1.1, 0.03)
        binder = random.normal(0.5, 0.005)
        pores = random.normal(0.15 - 0.0009 * gangue, 0.008)  # fine mineral packs tighter than coal
        scattering = 8 * pores * random.lognormal(0, 0.25)
        fields = []
        for _ in range(scans):
            in_beam = (
                np.clip(gangue + random.normal(0, 0.02) * np.sqrt(gangue * (100 - gangue)), 0, 100) / 100
            )
            index = _pellet_index(in_beam, binder, pores) + _index(0, scattering, 4)
            depth = 2 * np.pi * FREQUENCY * random.normal(thickness, 0.002) / LIGHT_MM_PER_PS
            fields.append(noisy_scan(transmitted(index, depth).conj(), random))
        yield SimulatedPellet(
            gangue, round(random.normal(thickness, 0.008), 3), noisy_scan(1, random), fields
        )


def _pellet_index(gangue: float, binder: float, pores: float) -> Complexes:
    volumes = np.array([(1 - binder) * (1 - gangue), (1 - binder) * gangue, binder]) / _DENSITIES
    return np.asarray((pores + (1 - pores) * volumes / volumes.sum() @ _SOLIDS ** (2 / 3)) ** 1.5)


def noisy_scan(passed: Complexes | float, random: np.random.Generator) -> Floats:
    beam = FREQUENCY**2 * np.exp(-FREQUENCY / 0.4 - (FREQUENCY / 3) ** 2 + 0.6j)
    late = np.exp(-2j * np.pi * FREQUENCY * random.normal(_PEAK_PS, DELAY_DRIFT_PS))
    gain = random.normal(1, GAIN_DRIFT) / np.abs(np.fft.irfft(beam)).max()
    field = gain * np.fft.irfft(beam * late * passed)[: len(TIME)]
    variance = ADDITIVE**2 + (MULTIPLICATIVE * field) ** 2 + (JITTER_PS * np.gradient(field, TIME)) ** 2
    return np.asarray(random.normal(field, np.sqrt(variance)))
