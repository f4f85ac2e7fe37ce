"""How networks are compared on a history.

Lengths count usable origins, and `hour` is how many of them stand for an hour. An origin's error is the mean
absolute error of its path, in the target's unit.
"""

from dataclasses import dataclass

import numpy as np

from softgauge_models.arrays import Bools, Floats, Ints
from softgauge_models.history import History
from softgauge_models.networks.fitting import errors
from softgauge_models.networks.network import Network
from softgauge_models.networks.samples import origins_within

HOURS = (60, 360)
"""The fewest and the most origins in an hour: fewer are no evidence, and more cost time and add none."""
WATCHED_HOURS = 12
"""How far back a bad hour is looked for. Further back it is too small a part of the history to mislead."""


def score(history: History, origins: Ints, *networks: Network) -> list[Floats]:
    """Give each network's error at each origin. Networks that read rows alike share the work of it."""
    scores, framing = [], None
    for network in networks:
        if network.framing is not framing:
            framing, examples = network.framing, network.framing.examples(history, origins)
        scores.append(
            errors(network.module, examples).nanmean(dim=1).double().numpy() * network.framing.scales[0]
        )
    return scores


def suspect(network: Network, history: History, hour: int) -> Bools:
    """Mark the recent stretch that the network missed most. If an hour was garbage, it is that one."""
    every = 3
    sampled = origins_within(history, network.horizon)[-WATCHED_HOURS * hour :: every]
    # A bad hour spoils the origins whose truth it is, and for a while those with it in their windows.
    spoiled = min((network.horizon + hour + hour // 2) // every, len(sampled))
    start = int(np.convolve(score(history, sampled, network)[0], np.ones(spoiled), "valid").argmax())
    marked = np.zeros(len(history), dtype=np.bool_)
    marked[sampled[start] : sampled[start + spoiled - 1] + network.horizon] = True
    return marked


@dataclass(frozen=True)
class Comparison:
    """The errors, origin by origin, of a network and of the one that it replaces."""

    newer: Floats
    older: Floats

    @classmethod
    def between(cls, newer: Network, older: Network, history: History, origins: Ints) -> "Comparison":
        return cls(*score(history, origins, newer, older))

    def loses_by(self, share: float) -> bool:
        return bool(self.newer.sum() > (1 + share) * self.older.sum())

    def __str__(self) -> str:
        return f"{self.newer.mean():.4g} against {self.older.mean():.4g}"
