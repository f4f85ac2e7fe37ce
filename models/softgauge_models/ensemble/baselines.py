"""The cheap members, which share one description of each origin and are refitted together."""

import numpy as np

from softgauge_models.arrays import Bools, Floats
from softgauge_models.ensemble.ledger import Arrivals, Examples
from softgauge_models.history import Member
from softgauge_models.members.features import EACH, OWN, Describer, Situation
from softgauge_models.members.last_value import LastValue, target_of
from softgauge_models.members.linear import MATERIAL, Linear, Temper
from softgauge_models.members.ranges import Norms
from softgauge_models.members.rescaled import Rescaled
from softgauge_models.members.smoother import Smoother

REFIT_EVERY = 30
"""Usable rows."""
TEMPERS = {
    "autoregression": Temper(memory=10_000, shrinkage=0.1, doubt=1000, reads_inputs=False),
    "linear-cautious": Temper(memory=10_000, shrinkage=0.5, doubt=2000),
    "linear-slow": Temper(memory=10_000, shrinkage=0.01, doubt=400),
    "linear-fast": Temper(memory=1000, shrinkage=0.05, doubt=100, reads_levels=False),
}


class Baselines:
    def __init__(self, horizon: int, inputs: int) -> None:
        self.norms = Norms(1 + inputs)
        self.smoother = Smoother(horizon)
        self.describer = Describer(self.smoother, self.norms)
        self._linear = {name: Linear(self.describer, horizon, inputs, how) for name, how in TEMPERS.items()}
        rescaled = Rescaled(self.describer, horizon, inputs, self._linear["linear-slow"])
        self.fitted: dict[str, Linear | Rescaled] = {**self._linear, "linear-rescaled": rescaled}
        self.examples = Examples(horizon, OWN + EACH * inputs, inputs, REFIT_EVERY)
        self.seen = np.zeros(1, np.int64)
        """Usable rows so far."""
        self.matters = np.zeros(inputs, np.bool_)
        self.members: dict[str, Member] = {
            "last-value": LastValue(horizon),
            "smoother": self.smoother,
            **self.fitted,
        }

    @property
    def reach(self) -> float:
        """The width of the target's usual range, or infinity if it has none. Larger errors are outliers."""
        width = float(self.norms.width[0])
        return width if width > 0 else np.inf

    def refits(self, usable: Bools) -> Bools:
        """Tell after which of the coming rows a refit is due."""
        due: Bools = usable & ((self.seen[0] + usable.cumsum()) % REFIT_EVERY == 0)
        return due

    def learn(self, rows: Floats, usable: Bools, situation: Situation, arrivals: Arrivals) -> None:
        """Take in the rows just forecast from. A refit may be due after the last of them, and no other."""
        self.examples.add(situation, arrivals)
        fresh = rows[-len(usable) :][usable]
        self.norms.observe(fresh, int(self.seen[0]))
        self.seen += len(fresh)
        if usable[-1] and self.seen[0] % REFIT_EVERY == 0:
            self._refit(rows)

    def _refit(self, rows: Floats) -> None:
        lesson = self.examples.take()
        if len(lesson.features) and self.reach < np.inf:
            for member in self.fitted.values():
                member.learn(lesson, self.reach)
            best, without = np.min([member.losses for member in self._linear.values()], axis=0)
            self.matters = without > MATERIAL * best
        self.norms.refit(int(self.seen[0]))
        self.smoother.ripple.refit(target_of(rows))
