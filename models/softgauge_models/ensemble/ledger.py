"""Hold back what was known at an origin until its truth has arrived.

Whatever waits does so in a ring with one slot for each step of the horizon: the row with clock `t` reads
slot `t % horizon`, which was written a full horizon earlier, and then writes its own entry there.
"""

from dataclasses import dataclass

import numpy as np

from softgauge_models.arrays import Bools, Floats, Ints, kernel
from softgauge_models.members.features import OriginFeatures
from softgauge_models.members.protocol import Matured
from softgauge_models.state import State


def evidence(horizon: int) -> Floats:
    """Say how much one truth tells at each step. Far ahead, neighbouring origins share most of an error."""
    return np.minimum(16 / np.arange(1, horizon + 1), 1.0)


@dataclass(frozen=True)
class Arrivals:
    """The truth that a block of rows brings. It is NaN in rows that may not be learned from."""

    clock: int
    """Of the block's first row."""
    truth: Floats
    """The target as the members see it, over the horizon before the block and then the block."""
    readings: Floats
    """The same on the meter's scale."""
    measured: Bools
    """Which of them are measurements. A held value may be an origin, and is never a truth."""


class Ledger:
    def __init__(self, horizon: int) -> None:
        self.clock = np.zeros(1, np.int64)
        self.truth = np.full(horizon, np.nan)
        self.readings = np.full(horizon, np.nan)
        self.measured = np.ones(horizon, np.bool_)

    def state(self) -> State:
        return {
            "clock": self.clock,
            "truth": self.truth,
            "readings": self.readings,
            "measured": self.measured,
        }

    def enter(self, target: Floats, readings: Floats, usable: Bools, measured: Bools) -> Arrivals:
        arrivals = Arrivals(
            int(self.clock[0]),
            np.concatenate([self.truth, np.where(usable, target, np.nan)]),
            np.concatenate([self.readings, np.where(usable, readings, np.nan)]),
            np.concatenate([self.measured, measured]),
        )
        self.clock[0] = (arrivals.clock + len(usable)) % len(self.truth)
        self.truth, self.readings = arrivals.truth[len(usable) :], arrivals.readings[len(usable) :]
        self.measured = arrivals.measured[len(usable) :]
        return arrivals


class PendingOrigins:
    """Keeps origins until their truth is known: their features, missing inputs, roughness and path."""

    def __init__(self, horizon: int, features: int, inputs: int, between: int) -> None:
        self._features, self._inputs = features, inputs
        self.waiting = np.zeros((horizon, features + inputs + 1 + horizon))
        self.matured = np.zeros((horizon + between, self.waiting.shape[1]))
        self.count = np.zeros(1, np.int64)

    def state(self) -> State:
        return {"waiting": self.waiting, "matured": self.matured, "count": self.count}

    def add(self, features: OriginFeatures, arrivals: Arrivals) -> None:
        smoothed = features.smoothed
        parts = [features.values, features.missing, smoothed.roughness[:, None], smoothed.paths]
        records = np.concatenate(parts, axis=1)
        _mature(
            records, arrivals.clock, arrivals.truth, arrivals.measured, self.waiting, self.matured, self.count
        )

    def take(self, error_cap: float, rows: Floats) -> Matured:
        """Give the origins that have matured since the last call."""
        records, rough = self.matured[: self.count[0]], self._features + self._inputs
        self.count[0], records.flags.writeable = 0, False
        features, missing = records[:, : self._features], records[:, self._features : rough] > 0
        return Matured(features, missing, records[:, rough], records[:, rough + 1 :], error_cap, rows)


@kernel
def _mature(
    records: Floats, clock: int, truth: Floats, measured: Bools, waiting: Floats, matured: Floats, count: Ints
) -> None:
    horizon, width = waiting.shape
    for i in range(len(records)):
        slot = waiting[(clock + i) % horizon]
        if np.isfinite(truth[i]):
            out = matured[count[0]]
            count[0] += 1
            for k in range(width):
                step = k - (width - horizon)
                out[k] = slot[k]
                if step >= 0:
                    out[k] = truth[i + 1 + step] - slot[k] if measured[i + 1 + step] else np.nan
        for k in range(width):
            slot[k] = records[i, k]
