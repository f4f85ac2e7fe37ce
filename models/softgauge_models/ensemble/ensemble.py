"""Turn rows and a network's paths into the published forecast, learning as their truth arrives."""

from itertools import pairwise

import numpy as np

from softgauge_models.arrays import Bools, Floats, Ints, State
from softgauge_models.ensemble.baselines import Baselines
from softgauge_models.ensemble.blend import LAST_VALUE, NETWORK, SMOOTHER, Blend
from softgauge_models.ensemble.forecast import EnsembleForecast
from softgauge_models.ensemble.interval import Interval
from softgauge_models.ensemble.ledger import Ledger
from softgauge_models.ensemble.scoreboard import LiveScores, Scoreboard
from softgauge_models.errors import DataError
from softgauge_models.members.last_value import LOOKBACK, newest, target_of

STAND_INS = 32
"""For this many rows without the target, the members take each one-step forecast for its reading."""


class Ensemble:
    """One sensor's forecast. How the rows are split into blocks changes no result.

    With `blend=False` the value is the network's wherever it has one. `tolerance` is an acceptable error.
    """

    lookback = LOOKBACK

    def __init__(
        self, horizon: int, inputs: int, network: str, *, blend: bool = True, tolerance: float | None = None
    ) -> None:
        self._horizon = horizon
        self._baselines = Baselines(horizon, inputs)
        self.members = self._baselines.members
        """The cheap members, by name."""
        self.names = (network, *self.members)
        self._ledger = Ledger(horizon)
        self._blend = Blend(len(self.names), horizon, network_alone=not blend)
        self._interval = Interval(horizon)
        self._scoreboard = Scoreboard(horizon, tolerance)
        self.stand_ins = np.full(STAND_INS, np.nan)
        """The one-step forecasts from the newest reading and from each row since."""
        self.effects = np.zeros(LOOKBACK - 1)

    def advance(
        self, rows: Floats, learnable: Bools, network: Floats, effect: Floats | None = None
    ) -> EnsembleForecast:
        """Forecast from each of `count = len(learnable)` new rows, the last of `lookback - 1 + count`.

        `network` is the network's paths, (count, horizon), NaN where it has none. `effect`, shape
        (count, 1 + horizon), is a control input's known effect at the origin and at each step: it has been
        taken out of the target in `rows` and `network`, and is put back in the outlook.
        """
        count, target = len(learnable), target_of(rows)
        effect = np.zeros((count, 1 + self._horizon)) if effect is None else effect
        effects = np.concatenate([self.effects, np.where(np.isfinite(target[-count:]), effect[:, 0], 0.0)])
        self.effects = effects[count:].copy()
        reading, age = newest(target + effects, count)
        usable = learnable & (age == 0)
        parts = []
        for start, stop in pairwise(self._cuts(usable, age)):
            new = slice(start, stop)
            window = rows[start : stop + LOOKBACK - 1]
            parts.append(self._step(window, usable[new], network[new], effect[new], reading[new], age[new]))
        return EnsembleForecast.join(parts)

    def scores(self) -> LiveScores:
        return self._scoreboard.scores()

    def state(self) -> State:
        return {name: array.copy() for name, array in self._arrays().items()}

    def restore(self, state: State) -> None:
        """Take over another ensemble's `state()`. If it does not fit, nothing is changed."""
        arrays = self._arrays()
        wanted, given = ({name: (a.shape, a.dtype) for name, a in each.items()} for each in (arrays, state))
        if given != wanted:
            raise DataError("the saved blend was made for another horizon or other inputs; train again")
        for name, array in arrays.items():
            array[...] = state[name]

    def _cuts(self, usable: Bools, age: Ints) -> list[int]:
        """Split a block after each refit, and around each row that needs the forecast from the one before."""
        if len(usable) == 1:
            return [0, 1]
        standing_in = (age > 0) & (age <= STAND_INS)
        after = self._baselines.refits(usable)[:-1] | standing_in[:-1] | standing_in[1:]
        return [0, *(np.flatnonzero(after) + 1).tolist(), len(usable)]

    def _step(
        self, rows: Floats, usable: Bools, network: Floats, effect: Floats, reading: Floats, age: Ints
    ) -> EnsembleForecast:
        count, baselines, ahead = len(usable), self._baselines, effect[:, 1:]
        features_at = baselines.builder.describe(self._bridged(rows, int(age[-1])), count)
        roughness, error_cap = features_at.smoothed.roughness, baselines.error_cap
        paths = np.empty((count, len(self.names), self._horizon))
        paths[:, NETWORK] = network
        paths[:, LAST_VALUE] = reading[:, None] - ahead
        paths[:, SMOOTHER] = features_at.smoothed.paths
        for place, member in enumerate(baselines.fitted.values(), SMOOTHER + 1):
            paths[:, place] = member.project(features_at)

        arrivals = self._ledger.enter(rows[-count:, 0], reading, usable)
        blended = self._blend.advance(paths, roughness, arrivals, error_cap)
        value = blended.value + ahead
        bounds = self._interval.advance(value, blended.error, roughness, age, arrivals, error_cap)
        trend = bounds.trend(value, reading)
        skill, failing = self._scoreboard.advance(value, bounds, trend, arrivals)
        novel, matters = baselines.ranges.novel(rows[-count:]), baselines.matters[None].repeat(count, axis=0)

        baselines.learn(rows, usable, features_at, arrivals)
        if age[-1] < STAND_INS:
            self.stand_ins[age[-1]] = blended.value[-1, 0]
        paths += ahead[:, None]
        return EnsembleForecast(
            value, bounds.lower, bounds.upper, paths, blended.weights, trend, skill, failing, novel, matters
        )

    def _bridged(self, rows: Floats, age: int) -> Floats:
        """Fill a short gap at the end of the target, so that the inputs' newest moves still count."""
        if 0 < age <= STAND_INS:
            rows = rows.copy()
            rows[-age:, 0] = self.stand_ins[:age]
        return rows

    def _arrays(self) -> State:
        """Name everything that has been learned: each public array that a part holds."""
        baselines = self._baselines
        parts = {
            "ensemble": self,
            "ledger": self._ledger,
            "blend": self._blend,
            "interval": self._interval,
            "scoreboard": self._scoreboard,
            "baselines": baselines,
            "norms": baselines.ranges,
            "ripple": baselines.smoother.ripple,
            "examples": baselines.examples,
            **baselines.fitted,
        }
        return {
            f"{owner}.{name}": array
            for owner, part in parts.items()
            for name, array in vars(part).items()
            if isinstance(array, np.ndarray) and not name.startswith("_")
        }
