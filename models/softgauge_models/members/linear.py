"""A robust ridge regression, for each step, of what the smoother will miss.

It is a recursive M-estimator. Each truth is replaced by the model's own forecast plus a clipped error
(Huber's pseudo-observations), or by the forecast alone where the truth is missing. Every step can then
share one Gram matrix, and a refit is one Cholesky factorisation. Rough periods count for less.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.linalg.lapack import dposv

from softgauge_models.arrays import Bools, Floats, kernel
from softgauge_models.members.features import EACH, OWN, OriginFeatures, levels
from softgauge_models.members.last_value import LOOKBACK
from softgauge_models.members.protocol import Matured, Member, Origins
from softgauge_models.state import State, copy_into

MATERIAL = 1.1
"""An input matters when the error without it is this many times the error with it."""
HUBER = 1.0
"""Errors are clipped at this many times their mean size."""
SCALE_MEMORY = 500
WORTH_MEMORY = 3000


@dataclass(frozen=True)
class RidgeSettings:
    """How a linear member learns."""

    memory: float
    """Origins over which an example's weight falls to 1/e."""
    shrinkage: float
    """The ridge penalty, as a share of each feature's own sum of squares."""
    prior_strength: float
    """Adds (prior_strength / origins)² to the shrinkage, which keeps a young model modest."""
    reads_inputs: bool = True
    reads_levels: bool = True
    """A short memory holds too few of a signal's slow swings to learn from where it stands."""


RIDGES = {
    "autoregression": RidgeSettings(memory=10_000, shrinkage=0.1, prior_strength=1000, reads_inputs=False),
    "linear-cautious": RidgeSettings(memory=10_000, shrinkage=0.5, prior_strength=2000),
    "linear-slow": RidgeSettings(memory=10_000, shrinkage=0.01, prior_strength=400),
    "linear-fast": RidgeSettings(memory=1000, shrinkage=0.05, prior_strength=100, reads_levels=False),
}


class Linear:
    lookback = LOOKBACK

    def __init__(self, horizon: int, inputs: int, ridge: RidgeSettings) -> None:
        self._ridge = ridge
        self._inputs = inputs if ridge.reads_inputs else 0
        size = OWN + EACH * self._inputs
        self.gram = np.zeros((size, size))
        self.moments = np.zeros((size, horizon))
        self.coefficients = np.zeros((size, horizon))
        self.origins = np.zeros(1)
        self.roughness = np.zeros(1)
        self.error = np.zeros(horizon)
        self.losses = np.zeros((2, inputs))
        """The error on unseen origins that had each input: first with the input, then with it withheld."""

    def forecast(self, origins: Origins) -> Floats:
        return self.apply(self.coefficients, origins.features)

    def state(self) -> State:
        return {
            "gram": self.gram,
            "moments": self.moments,
            "coefficients": self.coefficients,
            "origins": self.origins,
            "roughness": self.roughness,
            "error": self.error,
            "losses": self.losses,
        }

    def restore(self, state: State) -> None:
        copy_into(self.state(), state)

    def apply(self, coefficients: Floats, features: OriginFeatures) -> Floats:
        """Give the paths. The member sits out until it has learned enough, and without an input it needs."""
        paths = features.smoothed.paths.copy()
        if self.origins[0] < min(3 * len(self.gram), self._ridge.memory / 2):
            paths.fill(np.nan)
        else:
            _add(features.values, features.missing, self.losses, coefficients, paths)
        return paths

    def shares(self, features: Floats) -> Floats:
        """Give what each signal adds to the smoother's path, (signals, origins, horizon)."""
        spans = pairwise([0, *range(OWN, len(self.gram) + 1, EACH)])
        return np.stack([features[:, start:stop] @ self.coefficients[start:stop] for start, stop in spans])

    def learn(self, matured: Matured) -> None:
        """Refit. No error counts for more than the width of the target's usual range."""
        error_cap = matured.error_cap
        if not len(matured) or error_cap == np.inf:
            return
        ridge, count = self._ridge, len(matured.features)
        features = matured.features[:, : len(self.gram)]
        fade = np.exp(-count / ridge.memory)
        self.origins = fade * self.origins + count
        news = min(count / min(self.origins[0], SCALE_MEMORY), 1.0)
        roughness = np.minimum(matured.roughness, error_cap)
        self.roughness += news * (roughness.mean() - self.roughness)
        if not self.roughness[0] > 0:
            return
        rough = ((roughness / self.roughness + 0.3) / 1.3)[:, None]
        fitted, known = features @ self.coefficients, np.isfinite(matured.misses)
        errors = np.where(known, matured.misses - fitted, 0.0).clip(-error_cap, error_cap)
        self._weigh_inputs(matured, errors, known)
        self.error += news / count * (np.abs(errors) / rough - known * self.error).sum(axis=0)
        weighted = (features / rough).T
        limit = HUBER * self.error * rough + np.abs(fitted) / 2  # so that a wild fit cannot confirm itself
        self.gram = fade * self.gram + weighted @ features
        self.moments = fade * self.moments + weighted @ (fitted + errors.clip(-limit, limit))
        self._solve(ridge.shrinkage + (ridge.prior_strength / self.origins[0]) ** 2)

    def _weigh_inputs(self, matured: Matured, errors: Floats, known: Bools) -> None:
        withheld = np.zeros((2, self.losses.shape[1], *errors.shape))
        withheld[1, : self._inputs] = known * self.shares(matured.features)[1:]
        losses = np.abs(errors + withheld).sum(axis=3)
        present = ~matured.missing.T
        fade = np.exp(-present.sum(axis=1) / WORTH_MEMORY)
        self.losses = fade * self.losses + (losses * present).sum(axis=2)

    def _solve(self, penalty: float) -> None:
        """Solve in units of each feature's own size. A feature that never varied gets no coefficient."""
        size = np.sqrt(self.gram.diagonal())[:, None]
        unit = np.divide(1.0, size, out=np.zeros_like(size), where=size > 1e-100)
        if not self._ridge.reads_levels:
            unit[levels(self._inputs)] = 0
        system = self.gram * unit * unit.T + penalty * np.eye(len(unit))
        self.coefficients = np.ascontiguousarray(dposv(system, self.moments * unit)[1] * unit)


def inputs_that_matter(members: Iterable[Member]) -> Bools:
    """Tell which inputs the best linear member would be materially worse without."""
    best, without = np.min([member.losses for member in members if isinstance(member, Linear)], axis=0)
    matters: Bools = without > MATERIAL * best
    return matters


@kernel
def _add(features: Floats, missing: Bools, losses: Floats, coefficients: Floats, paths: Floats) -> None:
    for i in range(len(paths)):
        for k in range(len(coefficients)):
            feature = features[i, k]
            for step in range(paths.shape[1]):
                paths[i, step] += feature * coefficients[k, step]
        for j in range(missing.shape[1]):
            if missing[i, j] and losses[1, j] > MATERIAL * losses[0, j]:
                for step in range(paths.shape[1]):
                    paths[i, step] = np.nan
