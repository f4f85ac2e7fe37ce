"""A robust ridge regression, for each step, of what the smoother will miss.

It is recursive, and weighs each origin by the inverse of its error, which comes near to least absolute
error. Rough periods count for less too. Every step shares one Gram matrix, so a refit is one factorisation.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from softgauge_models.arrays import Bools, Floats, Ints, kernel
from softgauge_models.members import cycles
from softgauge_models.members.features import EACH, OWN, SPANS, OriginFeatures, groups, signal_of
from softgauge_models.members.last_value import LOOKBACK
from softgauge_models.members.protocol import Matured, Member, Origins
from softgauge_models.ridge import FIRST_VARIANCE, filled, shrunk_solution
from softgauge_models.state import State, copy_into

MATERIAL = 1.1
"""An input matters when the error without it is this many times the error with it."""
SCALE_MEMORY = 500
WORTH_MEMORY = 3000
FURTHEST = 12.0
"""A feature counts for no more than this many times its usual size: a fit says little that far out."""
BENT = 2 * SPANS - 1
"""The target's spans, and the changes between them, are also read through a tanh. A fit can then carry a
small move on, and not a jump."""
BEND = 1.0
"""Where the tanh bends, in usual sizes."""


@dataclass(frozen=True)
class RidgeSettings:
    """How a linear member learns."""

    memory: float
    """Origins over which an example's weight falls to 1/e."""
    caution: float
    """This many origins, times the root of the horizon, count as one independent example."""
    reads_inputs: bool = True


RIDGES = {
    "autoregression": RidgeSettings(memory=10_000, caution=2.5, reads_inputs=False),
    "linear-slow": RidgeSettings(memory=10_000, caution=2.5),
    "linear-fast": RidgeSettings(memory=1000, caution=0.7),
}


class Linear:
    lookback = LOOKBACK

    def __init__(self, horizon: int, inputs: int, ridge: RidgeSettings) -> None:
        self._ridge = ridge
        self._inputs = inputs if ridge.reads_inputs else 0
        self._columns = np.r_[: OWN + EACH * self._inputs, OWN + EACH * inputs + np.arange(cycles.SIZE)]
        self.signals = np.r_[signal_of(self._inputs), np.zeros(cycles.SIZE + BENT, np.int64)]
        """The column of the rows that each coefficient's feature describes."""
        read = groups(self._inputs)
        self._groups, size = np.r_[read, np.full(BENT, read.max() + 1)], len(self.signals)
        self.gram = np.zeros((size, size))
        self.moments = np.zeros((size, horizon))
        self.coefficients = np.zeros((size, horizon))
        self.variances = np.full(size, FIRST_VARIANCE)
        self.origins = np.zeros(1)
        self.roughness = np.zeros(1)
        self.error = np.zeros(horizon)
        self.known_share = np.ones(horizon)
        self.losses = np.zeros((2, inputs))
        """The error on unseen origins that had each input: first with the input, then with it withheld."""
        self._measure()

    def forecast(self, origins: Origins) -> Floats:
        return self.apply(self.coefficients, origins.features)

    def state(self) -> State:
        return {
            "gram": self.gram,
            "moments": self.moments,
            "coefficients": self.coefficients,
            "variances": self.variances,
            "origins": self.origins,
            "roughness": self.roughness,
            "error": self.error,
            "known_share": self.known_share,
            "losses": self.losses,
        }

    def restore(self, state: State) -> None:
        copy_into(self.state(), state)
        self._measure()

    def apply(self, coefficients: Floats, features: OriginFeatures) -> Floats:
        """Give the paths. The member sits out until it has learned enough, and without an input it needs."""
        paths = features.smoothed.paths.copy()
        if self.origins[0] < min(2 * len(self.gram), self._ridge.memory / 2):
            paths.fill(np.nan)
        else:
            _add(
                self._read(features.values), self._limits, features.missing, self.losses, coefficients, paths
            )
        return paths

    def shares(self, features: Floats) -> Floats:
        """Give what each signal adds to the smoother's path, (signals, origins, horizon)."""
        read = self._read(features).clip(-self._limits, self._limits)
        own = (self.signals == signal for signal in range(1 + self._inputs))
        return np.stack([read[:, each] @ self.coefficients[each] for each in own])

    def learn(self, matured: Matured) -> None:
        """Refit. No error counts for more than the width of the target's usual range."""
        error_cap = matured.error_cap
        if not len(matured) or error_cap == np.inf:
            return
        ridge, count = self._ridge, len(matured.features)
        fade = np.exp(-count / ridge.memory)
        self.origins = fade * self.origins + count
        news = min(count / min(self.origins[0], SCALE_MEMORY), 1.0)
        roughness = np.minimum(matured.roughness, error_cap)
        self.roughness += news * (roughness.mean() - self.roughness)
        if not self.roughness[0] > 0:
            return
        rough = ((roughness / self.roughness + 0.3) / 1.3)[:, None]
        features, shares = self._read(matured.features), self.shares(matured.features)
        fitted, known = shares.sum(axis=0), np.isfinite(matured.misses)
        errors = np.where(known, matured.misses - fitted, 0.0).clip(-error_cap, error_cap)
        self._weigh_inputs(shares[1:] * known, errors, ~matured.missing.T)
        self.known_share += news * (known.mean(axis=0) - self.known_share)
        self.error += news / count * (np.abs(errors) / rough - known * self.error).sum(axis=0)
        missed = np.abs(errors).sum(axis=1) / (known @ self.error + 1e-300)
        weighted = (features / np.maximum(missed[:, None], rough)).T
        self.gram = fade * self.gram + weighted @ features
        self.moments = fade * self.moments + weighted @ filled(fitted, errors, self.known_share)
        origins, horizon = self.origins[0], len(self.error)
        evidence = origins * max(self.known_share.mean(), 0.02) / (ridge.caution * np.sqrt(horizon))
        self.coefficients, self.variances = shrunk_solution(
            self.gram / origins, self.moments / origins, self.error, evidence, self.variances, self._groups
        )
        self._measure()

    def _read(self, features: Floats) -> Floats:
        read = np.empty((len(features), len(self.gram)))
        _read(np.ascontiguousarray(features), self._columns, self._bends, read)
        return read

    def _measure(self) -> None:
        """Take the usual size of each feature, and of each change between spans, from the Gram matrix."""
        squares, origins = self.gram.diagonal(), max(self.origins[0], 1.0)
        changes = squares[: SPANS - 1] + squares[1:SPANS] - 2 * self.gram.diagonal(1)[: SPANS - 1]
        self._limits = FURTHEST * np.sqrt(squares / origins)
        self._bends = BEND * np.sqrt(np.concatenate([squares[:SPANS], np.abs(changes)]) / origins)

    def _weigh_inputs(self, shares: Floats, errors: Floats, present: Bools) -> None:
        withheld = np.zeros((2, self.losses.shape[1], *errors.shape))
        withheld[1, : self._inputs] = shares
        losses = np.abs(errors + withheld).sum(axis=3)
        fade = np.exp(-present.sum(axis=1) / WORTH_MEMORY)
        self.losses = fade * self.losses + (losses * present).sum(axis=2)


def inputs_that_matter(members: Iterable[Member]) -> Bools:
    """Tell which inputs the best linear member would be materially worse without."""
    best, without = np.min([member.losses for member in members if isinstance(member, Linear)], axis=0)
    matters: Bools = without > MATERIAL * best
    return matters


@kernel
def _read(features: Floats, columns: Ints, bends: Floats, read: Floats) -> None:
    for i in range(len(features)):
        for k, column in enumerate(columns):
            read[i, k] = features[i, column]
        for k, bend in enumerate(bends):
            move = features[i, k] if k < SPANS else features[i, k - SPANS] - features[i, k - SPANS + 1]
            read[i, len(columns) + k] = bend * np.tanh(move / bend) if bend > 0 else 0.0


@kernel
def _add(
    features: Floats, limits: Floats, missing: Bools, losses: Floats, coefficients: Floats, paths: Floats
) -> None:
    for i in range(len(paths)):
        for k in range(len(coefficients)):
            feature = min(max(features[i, k], -limits[k]), limits[k])
            for step in range(paths.shape[1]):
                paths[i, step] += feature * coefficients[k, step]
        for j in range(missing.shape[1]):
            if missing[i, j] and losses[1, j] > MATERIAL * losses[0, j]:
                for step in range(paths.shape[1]):
                    paths[i, step] = np.nan
