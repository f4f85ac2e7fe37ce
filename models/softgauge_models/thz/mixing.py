"""The Maxwell-Garnett law (the paper's eq. 7), with coal as the host and gangue as the inclusion.

Both ends are pellets, binder and pores included, since those are what the spectrometer measures.
"""

from dataclasses import dataclass

import numpy as np

from softgauge_models.arrays import Floats
from softgauge_models.errors import DataError
from softgauge_models.thz.features import PERMITTIVITY
from softgauge_models.thz.pellets import Pellets
from softgauge_models.thz.slab import Complexes

_BINDER_DENSITY = 0.95


@dataclass(frozen=True)
class Physics:
    """What the pellets are made of, and how much the law counts in the EMT-PINN's loss."""

    coal_density: float = 1.45
    gangue_density: float = 2.5
    binder_share: float = 0.5
    """Polyethylene's share of a pellet's mass."""
    weight: float = 0.1
    published: bool = False
    """Use the paper's own EMT-PINN, and put mass fractions into the law as it does."""

    @property
    def volume_ratio(self) -> float:
        """The volume of gangue with its binder, over that of the same mass of coal with its binder."""
        binder = self.binder_share / (1 - self.binder_share) / _BINDER_DENSITY
        return (
            1.0 if self.published else (1 / self.gangue_density + binder) / (1 / self.coal_density + binder)
        )


def permittivity_of(features: Floats) -> Complexes:
    real, imaginary = np.split(features[:, PERMITTIVITY], 2, axis=1)
    return np.asarray(real + 1j * imaginary)


@dataclass(frozen=True)
class Mixture:
    """The law at 0.8, 1.0 and 1.2 THz. `contrast` is (gangue - coal) / (gangue + 2 coal)."""

    coal: Complexes
    contrast: Complexes
    volume_ratio: float

    @classmethod
    def fit(cls, pellets: Pellets, volume_ratio: float) -> "Mixture":
        """Take the two ends from the pure pellets, or by least squares from all where one kind is missing."""
        pure = (pellets.gangue == 0) | pellets.pure_gangue
        ends = pellets[pure] if len(np.unique(pellets.gangue[pure])) == 2 else pellets
        share = by_volume(ends.gangue, volume_ratio)[:, None]
        coal, contrast = [], []
        for measured in permittivity_of(ends.features).T[..., None]:
            # Cleared of its fraction, the law is linear in coal and in coal * contrast.
            found = np.zeros(1)
            for _ in range(8):
                terms = np.hstack([np.ones_like(share), 3 * share / (1 - share * found)])
                host, gain = np.linalg.lstsq(terms, measured)[0]
                found = gain / host
            coal.append(host[0])
            contrast.append(found[0])
        if np.abs(contrast).max() < 1e-6:
            raise DataError(
                "the permittivity does not change with the gangue content; check the table's scans"
            )
        return cls(np.array(coal), np.array(contrast), volume_ratio)

    def permittivity(self, gangue: Floats) -> tuple[Complexes, Complexes]:
        """Give the permittivity at each content, shape (contents, 3), and its change for each percent."""
        gangue = gangue[:, None]
        inverse = 1 / (1 - by_volume(gangue, self.volume_ratio) * self.contrast)
        share_slope = 100 * self.volume_ratio / (100 + gangue * (self.volume_ratio - 1)) ** 2
        return self.coal * (3 * inverse - 2), 3 * self.coal * self.contrast * inverse**2 * share_slope

    def gangue(self, permittivity: Complexes) -> Floats:
        """Invert the law, by least squares over the three frequencies."""
        seen = (permittivity - self.coal) / (permittivity + 2 * self.coal)
        share = (seen @ self.contrast.conj()).real / np.sum(np.abs(self.contrast) ** 2)
        return by_volume(100 * np.clip(share, -1, 1.5), 1 / self.volume_ratio) * 100


def by_volume(gangue: Floats, volume_ratio: float) -> Floats:
    """Turn percent by mass into a fraction by volume. The inverse ratio goes the other way."""
    return gangue * volume_ratio / (100 + gangue * (volume_ratio - 1))
