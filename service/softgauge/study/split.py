"""What every variant is given: the rows to learn from, and the origins at which it is scored."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from softgauge.config.sensor import SensorSettings
from softgauge.engine.training.jobs import rows_needed
from softgauge_connectors.errors import InputError
from softgauge_connectors.times import format_duration
from softgauge_models.arrays import Floats, Ints
from softgauge_models.history import History, Predictor
from softgauge_models.networks.features import cut_windows
from softgauge_models.networks.samples import origins_within, spread
from softgauge_models.scores import FEWEST_BATCHES, mae

LAST_VALUE, MOVING_MEAN = "Last value", "Moving mean"
MEAN_ROWS = 20
"""The length of the underflow paper's filter for its target."""
RUN = 120
"""Origins are thinned in runs of this many, since neighbours are forecast together at little cost."""
PAPERS_TOLERANCE = 0.25
"""The error that the ash paper accepts, in percentage points."""
TAIL = 0.2
"""The share of usable rows that is set aside from the end of a history."""


@dataclass(frozen=True)
class Split:
    name: str
    sensor: SensorSettings
    device: str
    history: History
    boundary: int
    """Rows before this one are for learning, and the rest for scoring."""
    most: int
    """About the most origins to score, unless an interval needs more."""
    unit: str = ""

    @property
    def horizon(self) -> int:
        return self.sensor.steps

    @property
    def memory(self) -> int:
        """How many origins apart two forecasts' errors must be to count as unrelated."""
        return max(2 * self.horizon, 60)

    @property
    def past(self) -> History:
        return self.history[: self.boundary]

    @cached_property
    def origins(self) -> Ints:
        every = self.boundary + origins_within(self.history[self.boundary :], self.horizon)
        runs = np.split(every, range(RUN, len(every), RUN))
        count = math.ceil(max(self.most, FEWEST_BATCHES * self.memory + RUN) / RUN)
        return np.concatenate([runs[run] for run in spread(np.arange(len(runs)), count)])

    @cached_property
    def truth(self) -> Floats:
        """The readings that followed each origin, shape (origins, horizon); NaN where not to be trusted."""
        target = np.where(self.history.truths, self.history.rows[:, 0], np.nan)[:, None]
        return cut_windows(target, self.origins + self.horizon, self.horizon)[:, 0]

    @cached_property
    def tolerance(self) -> float:
        """The sensor's; or else the ash paper's for a percentage, and the last value's MAE for the rest."""
        missed = mae(self.baselines()[LAST_VALUE][:, -1], self.truth[:, -1])
        return self.sensor.tolerance or (PAPERS_TOLERANCE if "%" in self.unit else missed)

    def times(self, rows: Ints) -> Ints:
        return self.history.stamps[rows] * self.sensor.period

    def extent(self) -> dict[str, Ints]:
        """Give the times of the rows that are learned from, and of the origins that are scored."""
        return {"learned": self.times(np.flatnonzero(self.past.usable)), "scored": self.times(self.origins)}

    def baselines(self) -> dict[str, Floats]:
        recent = cut_windows(self.history.rows[:, :1], self.origins, MEAN_ROWS)[:, 0]
        levels = {LAST_VALUE: recent[:, -1], MOVING_MEAN: np.nanmean(recent, axis=1)}
        return {name: np.repeat(level[:, None], self.horizon, axis=1) for name, level in levels.items()}

    def predictions(self, member: Predictor, origins: Ints) -> Floats:
        """Give the member's path from each of some origins."""
        runs = np.split(origins, np.flatnonzero(np.diff(origins) > RUN // 4) + 1)
        paths = []
        for run in runs:
            known, count = self.history[: run[-1] + 1], int(run[-1] + 1 - run[0])
            paths.append(member.forecast(known.rows, count, known.cycles[-count:])[run - run[0]])
        return np.concatenate(paths)

    def validation(self) -> Self:
        """Give a split at the end of the learning rows. It holds no row that this one scores."""
        return replace(self, history=self.past, boundary=tail(self.past))

    def check(self) -> None:
        """Say how much history is needed, if there is too little on either side of the split."""
        good = self.history.usable
        scored = FEWEST_BATCHES * self.memory + 1
        learned = max(math.ceil(rows_needed(self.sensor) / (1 - TAIL)), math.ceil(scored / TAIL))
        before, after = int(good[: self.boundary].sum()), int(good[self.boundary :].sum())
        if before < learned or after < scored:
            enough = before + after >= learned + scored
            raise InputError(
                f"too little history: this needs {learned:,} periods of "
                f"{format_duration(self.sensor.period)} to learn from and then {scored:,} to score, "
                "with the plant running and "
                f"{self.sensor.target} good, and has {before:,} and {after:,}; "
                + (
                    f"give {'a later' if before < learned else 'an earlier'} --from"
                    if enough
                    else "add history"
                )
            )


def tail(history: History) -> int:
    """Give the row at which the last fifth of the usable rows begins."""
    good = np.flatnonzero(history.usable)
    return int(good[int((1 - TAIL) * len(good))]) if len(good) else 0
