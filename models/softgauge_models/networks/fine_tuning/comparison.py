"""How networks are compared on a history.

Lengths count usable origins, and `hour` is how many of them stand for an hour. An origin's error is the mean
absolute error of its path, in the target's unit.
"""

from dataclasses import dataclass

import numpy as np

from softgauge_models.arrays import Bools, Floats, Ints
from softgauge_models.history import History
from softgauge_models.networks.fine_tuning.gains import restate
from softgauge_models.networks.fitting import errors
from softgauge_models.networks.network import Network
from softgauge_models.networks.samples import origins_within, usable

HOURS = (60, 360)
"""The fewest and the most origins in an hour: fewer are no evidence, and more cost time and add none."""
WATCHED_HOURS = 12
"""How far back a bad hour is looked for. Further back it is too small a part of the history to mislead."""


def heaviest(values: Floats, length: int) -> slice:
    """Give the run of values with the largest sum."""
    start = int(np.convolve(values, np.ones(min(length, len(values))), "valid").argmax())
    return slice(start, start + length)


def spoiled(horizon: int, hour: int) -> int:
    """Count the origins that one bad hour spoils: as their truth, and for a while in their windows."""
    return horizon + hour + hour // 2


def score(network: Network, history: History, origins: Ints, truths: Bools) -> Floats:
    """Give each origin's error, against the rows that `truths` marks."""
    examples = network.framing.examples(restate(history, network.gain_changes), origins, truths)
    scores: Floats = errors(network.module, examples).nanmean(dim=1).double().numpy()
    scores *= network.framing.scales[0]
    return scores


def suspect(network: Network, history: History, hour: int) -> Bools:
    """Mark the recent stretch that the network missed most. If an hour was garbage, it is that one."""
    good, every = usable(history), 3
    sampled = origins_within(good, network.horizon)[-WATCHED_HOURS * hour :: every]
    worst = sampled[heaviest(score(network, history, sampled, good), spoiled(network.horizon, hour) // every)]
    marked = np.zeros(len(history), dtype=np.bool_)
    marked[worst[0] : worst[-1] + network.horizon] = True
    return marked


@dataclass(frozen=True)
class Comparison:
    """The errors, origin by origin, of a network and of the one that it replaces."""

    newer: Floats
    older: Floats

    @classmethod
    def between(
        cls, newer: Network, older: Network, history: History, origins: Ints, truths: Bools
    ) -> "Comparison":
        return cls(score(newer, history, origins, truths), score(older, history, origins, truths))

    def loses_by(self, share: float) -> bool:
        return bool(self.newer.sum() > (1 + share) * self.older.sum())

    def wins_by(self, share: float) -> bool:
        return bool(self.newer.sum() < (1 - share) * self.older.sum())

    def without(self, run: slice) -> "Comparison":
        return Comparison(np.delete(self.newer, run), np.delete(self.older, run))

    def __str__(self) -> str:
        return f"{self.newer.mean():.4g} against {self.older.mean():.4g}"
