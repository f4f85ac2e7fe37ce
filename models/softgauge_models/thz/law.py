"""A mixing law over the whole spectrum, and its inverse.

The permittivity to some power is linear in the volume fraction of gangue (Lichtenecker and Rother). A power
of 1 is layers along the field, -1 layers across it, 1/3 Looyenga's law and 1/2 the mean of the indices. Both
ends are pellets, binder and pores included, since those are what the spectrometer measures.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from softgauge_models.arrays import Bools, Floats
from softgauge_models.state import State
from softgauge_models.thz.features import Scans, side_by_side
from softgauge_models.thz.mixing import by_volume
from softgauge_models.thz.slab import Complexes

_CONTENTS = np.arange(-30.0, 130.5, 1.0)
"""Where the inverse looks. It passes both ends, so that noise about 0 or 100 % is not cut off."""


@dataclass(frozen=True)
class Inverse:
    """A row for each scan."""

    gangue: Floats
    residuals: Floats
    """What the law leaves unexplained, in standard deviations; NaN in a bin that the scan lacks."""
    widening: Floats
    """How many times less sure the content is for the bins that the scan lacks."""

    @property
    def misfit(self) -> Floats:
        """About 1 for a scan like those that the law was fitted to."""
        return np.asarray(np.sqrt(np.nanmean(self.residuals**2, axis=1)))


@dataclass(frozen=True)
class Curve:
    """The complex index of each bin, against the gangue content."""

    coal: Complexes
    rise: Complexes
    """Pure coal's permittivity to the power, and what pure gangue adds to that."""
    power: float
    volume_ratio: float

    def index(self, gangue: Floats) -> Complexes:
        share = by_volume(gangue, self.volume_ratio)[:, None]
        return np.asarray((self.coal + share * self.rise) ** (0.5 / self.power))


@dataclass(frozen=True)
class MixingLaw:
    bins: Bools
    """The bins of a spectrum that it covers."""
    curve: Curve
    between: Floats
    within: Floats
    """The covariance of n and k about the curve: of what a pellet's scans share, and of what they do not."""

    def covariance(self, repeats: int) -> Floats:
        return self.between + self.within / repeats

    def invert(self, scans: Scans) -> Inverse:
        """Find the content whose spectrum is nearest each scan's, by generalised least squares."""
        seen = side_by_side(scans.spectra[:, self.bins])
        found = Inverse(np.empty(len(seen)), np.full(seen.shape, np.nan), np.empty(len(seen)))
        kinds = [
            (repeats, row.tobytes()) for repeats, row in zip(scans.repeats, np.isfinite(seen), strict=True)
        ]
        for kind in set(kinds):
            rows = np.flatnonzero([each == kind for each in kinds])
            kept, covariance = np.isfinite(seen[rows[0]]), self.covariance(kind[0])
            whitening = np.linalg.inv(np.linalg.cholesky(covariance[kept][:, kept])).T
            curve, points = self._table[:, kept] @ whitening, seen[rows][:, kept] @ whitening
            nearest = (np.sum(curve**2, axis=1) - 2 * points @ curve.T).argmin(axis=1)
            slope, apart = np.gradient(curve, axis=0)[nearest], points - curve[nearest]
            information = np.sum(slope**2, axis=1)
            step = (np.sum(apart * slope, axis=1) / information).clip(-1, 1)
            whole = np.gradient(self._table, axis=0)[nearest]
            found.gangue[rows] = _CONTENTS[nearest] + step
            found.residuals[np.ix_(rows, kept)] = apart - step[:, None] * slope
            found.widening[rows] = np.sqrt(
                np.sum(whole * np.linalg.solve(covariance, whole.T).T, axis=1) / information
            )
        return found

    def draw(self, gangue: Floats, random: np.random.Generator) -> Complexes:
        """Give a spectrum for each content, disturbed as a scan is."""
        spread = np.linalg.cholesky(self.covariance(1))
        noise = random.standard_normal((len(gangue), len(spread))) @ spread.T
        spectra = np.full((len(gangue), len(self.bins)), np.nan, np.complex128)
        spectra[:, self.bins] = self.curve.index(gangue) + noise.view(np.complex128)
        return spectra

    @cached_property
    def _table(self) -> Floats:
        return side_by_side(self.curve.index(_CONTENTS))

    def state(self) -> State:
        curve = self.curve
        return {
            "law/bins": self.bins,
            "law/ends": side_by_side(np.array([curve.coal, curve.rise])),
            "law/shape": np.array([curve.power, curve.volume_ratio]),
            "law/between": self.between,
            "law/within": self.within,
        }

    @classmethod
    def from_state(cls, state: State) -> "MixingLaw":
        coal, rise = state["law/ends"].view(np.complex128)
        curve = Curve(coal, rise, *state["law/shape"].tolist())
        return cls(state["law/bins"], curve, state["law/between"], state["law/within"])
