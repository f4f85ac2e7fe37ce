"""The members that only pass on a path which is worked out elsewhere."""

from dataclasses import dataclass

import numpy as np

from softgauge_models.arrays import Floats
from softgauge_models.history import Predictor
from softgauge_models.members.last_value import LOOKBACK
from softgauge_models.members.protocol import Origins, Stateless


class LastValue(Stateless):
    """The member to beat: the newest reading, repeated."""

    lookback = LOOKBACK

    def forecast(self, origins: Origins) -> Floats:
        return origins.last_value


class SmoothedLevel(Stateless):
    """The smoother's path, which the linear members correct."""

    lookback = LOOKBACK

    def forecast(self, origins: Origins) -> Floats:
        return origins.features.smoothed.paths


@dataclass(frozen=True)
class Trained(Stateless):
    """A model that is trained in a worker and stored as a version, such as a network."""

    model: Predictor

    @property
    def lookback(self) -> int:
        return self.model.lookback

    def forecast(self, origins: Origins) -> Floats:
        if origins.stopped.all():
            return np.full(origins.last_value.shape, np.nan)
        paths = self.model.forecast(origins.rows, origins.count, origins.features.cycles)
        paths[origins.stopped] = np.nan
        return paths
