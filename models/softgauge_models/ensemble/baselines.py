"""The cheap members, which share one description of each origin and are refitted together."""

import numpy as np

from softgauge_models.arrays import Bools, Floats
from softgauge_models.ensemble.ledger import Arrivals, PendingOrigins
from softgauge_models.history import Predictor
from softgauge_models.members.features import EACH, OWN, FeatureBuilder, OriginFeatures
from softgauge_models.members.last_value import LastValue, target_of
from softgauge_models.members.linear import MATERIAL, Linear, RidgeSettings
from softgauge_models.members.ranges import UsualRanges
from softgauge_models.members.rescaled import Rescaled
from softgauge_models.members.smoother import Smoother

REFIT_EVERY = 30
"""Usable rows."""
RIDGES = {
    "autoregression": RidgeSettings(memory=10_000, shrinkage=0.1, prior_strength=1000, reads_inputs=False),
    "linear-cautious": RidgeSettings(memory=10_000, shrinkage=0.5, prior_strength=2000),
    "linear-slow": RidgeSettings(memory=10_000, shrinkage=0.01, prior_strength=400),
    "linear-fast": RidgeSettings(memory=1000, shrinkage=0.05, prior_strength=100, reads_levels=False),
}


class Baselines:
    def __init__(self, horizon: int, inputs: int) -> None:
        self.ranges = UsualRanges(1 + inputs)
        self.smoother = Smoother(horizon)
        self.builder = FeatureBuilder(self.smoother, self.ranges)
        self._linear = {name: Linear(self.builder, horizon, inputs, how) for name, how in RIDGES.items()}
        rescaled = Rescaled(self.builder, horizon, inputs, self._linear["linear-slow"])
        self.fitted: dict[str, Linear | Rescaled] = {**self._linear, "linear-rescaled": rescaled}
        self.examples = PendingOrigins(horizon, OWN + EACH * inputs, inputs, REFIT_EVERY)
        self.seen = np.zeros(1, np.int64)
        """Usable rows so far."""
        self.matters = np.zeros(inputs, np.bool_)
        self.members: dict[str, Predictor] = {
            "last-value": LastValue(horizon),
            "smoother": self.smoother,
            **self.fitted,
        }

    @property
    def error_cap(self) -> float:
        """The width of the target's usual range, or infinity if it has none. Larger errors are outliers."""
        width = float(self.ranges.width[0])
        return width if width > 0 else np.inf

    def refits(self, usable: Bools) -> Bools:
        """Tell after which of the coming rows a refit is due."""
        due: Bools = usable & ((self.seen[0] + usable.cumsum()) % REFIT_EVERY == 0)
        return due

    def learn(self, rows: Floats, usable: Bools, features_at: OriginFeatures, arrivals: Arrivals) -> None:
        """Take in the rows just forecast from. A refit may be due after the last of them, and no other."""
        self.examples.add(features_at, arrivals)
        fresh = rows[-len(usable) :][usable]
        self.ranges.observe(fresh, int(self.seen[0]))
        self.seen += len(fresh)
        if usable[-1] and self.seen[0] % REFIT_EVERY == 0:
            self._refit(rows)

    def _refit(self, rows: Floats) -> None:
        training = self.examples.take()
        if len(training.features) and self.error_cap < np.inf:
            for member in self.fitted.values():
                member.learn(training, self.error_cap)
            best, without = np.min([member.losses for member in self._linear.values()], axis=0)
            self.matters = without > MATERIAL * best
        self.ranges.refit(int(self.seen[0]))
        self.smoother.ripple.refit(target_of(rows))
