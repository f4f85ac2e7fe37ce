"""Scans of pellets whose gangue content is known, and ways to divide them that never split a pellet."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from softgauge_models.arrays import Bools, Floats, Ints
from softgauge_models.errors import DataError
from softgauge_models.thz.features import Scans

FOLDS = 5
_LEAST_PELLETS = 2 * FOLDS


@dataclass(frozen=True)
class Pellets(Scans):
    """Labelled scans. As in the paper, pure gangue is never regressed: it only serves the physics."""

    gangue: Floats
    pellet: Ints

    def __getitem__(self, rows: Bools) -> "Pellets":
        return Pellets(*(column[rows] for column in vars(self).values()))

    @property
    def pure_gangue(self) -> Bools:
        return np.asarray(self.gangue == 100)

    @property
    def mixtures(self) -> "Pellets":
        return self[~self.pure_gangue]

    @property
    def common_bins(self) -> Bools:
        """The bins of the spectrum that no scan lacks."""
        return np.asarray(np.isfinite(self.spectra).all(axis=0))

    @property
    def count(self) -> int:
        return len(np.unique(self.pellet))

    def check(self) -> None:
        """Refuse a set that is too small to cross-validate."""
        mixtures = self.mixtures
        contents = len(np.unique(mixtures.gangue))
        if mixtures.count < _LEAST_PELLETS or contents < 3:
            raise DataError(
                f"cross-validation needs {_LEAST_PELLETS} pellets and 3 gangue contents under 100 %; "
                f"the table has {mixtures.count} and {contents}"
            )

    def ranks(self, seed: int) -> Ints:
        """Number the mixtures' pellets by content, with ties in random order; -1 for pure gangue."""
        names, first, rows = np.unique(self.pellet, return_index=True, return_inverse=True)
        order = np.lexsort((np.random.default_rng(seed).random(len(names)), self.gangue[first]))
        return np.where(self.pure_gangue, -1, np.argsort(order)[rows])

    def folds(self, seed: int) -> Iterator[Bools]:
        """Give the scans that each fold holds out. Every fold gets pellets from the whole range."""
        ranks = self.ranks(seed)
        for fold in range(min(FOLDS, ranks.max() + 1)):
            yield (ranks >= 0) & (ranks % FOLDS == fold)

    def thinned(self, count: int, seed: int) -> "Pellets":
        """Keep `count` of the mixtures' pellets, spread over the range, and the pure gangue."""
        ranks = self.ranks(seed)
        return self[(ranks < 0) | np.isin(ranks, np.rint(np.linspace(0, ranks.max(), count)))]

    def averaged(self) -> "Pellets":
        """Give a row for each pellet: the mean of its scans."""
        names, first = np.unique(self.pellet, return_index=True)
        means = Scans.joined([self[self.pellet == name].mean() for name in names])
        return Pellets(**vars(means), gangue=self.gangue[first], pellet=names)
