"""Turn rows into the published forecast, and learn as their truth arrives."""

from collections.abc import Mapping
from functools import partial
from itertools import pairwise
from typing import Any, cast

import numpy as np

from softgauge_models.arrays import Bools, Floats, Ints
from softgauge_models.ensemble.blend import Blend
from softgauge_models.ensemble.forecast import EnsembleForecast
from softgauge_models.ensemble.interval import Interval
from softgauge_models.ensemble.ledger import Arrivals, Ledger, PendingOrigins
from softgauge_models.ensemble.roster import Roster
from softgauge_models.ensemble.scoreboard import LiveScores, Scoreboard
from softgauge_models.members.catalogue import MemberFactory
from softgauge_models.members.features import FeatureBuilder
from softgauge_models.members.last_value import LOOKBACK, newest, target_of
from softgauge_models.members.linear import inputs_that_matter
from softgauge_models.members.protocol import Member, Origins
from softgauge_models.members.trees import Trees
from softgauge_models.state import State, copied, copy_into, nest, part

STAND_INS = 32
"""For this many rows without the target, the members take each one-step forecast for its reading."""
REFIT_EVERY = 30
"""Usable rows between the members' refits. More often gains nothing, and costs a factorisation each time."""


class Ensemble:
    """One sensor's members, their blend, its interval and its scores.

    How the rows are split into blocks changes no result. With `blend=False` the value is the network's
    wherever it has one. `tolerance` is an acceptable error, and `extra` makes further members by name.
    `day` is the periods in a day, or 0 if the stamps do not tell the time.
    """

    def __init__(
        self,
        horizon: int,
        inputs: int,
        network: str,
        *,
        blend: bool = True,
        tolerance: float | None = None,
        extra: Mapping[str, MemberFactory] | None = None,
        day: float = 0,
    ) -> None:
        self._anew = partial(
            Ensemble, horizon, inputs, network, blend=blend, tolerance=tolerance, extra=extra, day=day
        )
        self._horizon = horizon
        self.roster = Roster(horizon, inputs, network, extra or {})
        self.names, self.lookback = self.roster.names, self.roster.lookback
        self._builder = FeatureBuilder(horizon, inputs, day)
        self._ledger = Ledger(horizon)
        self._pending = PendingOrigins(horizon, self._builder.size, inputs, REFIT_EVERY)
        self._blend = Blend(self.names, horizon, network_alone=not blend)
        self._interval = Interval(horizon)
        self._scoreboard = Scoreboard(horizon, tolerance)
        self._seen = np.zeros(1, np.int64)
        """Usable rows so far."""
        self._matters = np.zeros(inputs, np.bool_)
        self._stand_ins = np.full(STAND_INS, np.nan)
        """The one-step forecasts from the newest reading and from each row since."""
        self._effects = np.zeros(LOOKBACK - 1)

    def advance(
        self,
        rows: Floats,
        learnable: Bools,
        stamps: Ints,
        network: Member | None = None,
        *,
        effect: Floats | None = None,
        stopped: Bools | None = None,
        measured: Bools | None = None,
    ) -> EnsembleForecast:
        """Forecast from each of `count = len(learnable)` new rows, which follow `lookback - 1` or more.

        `effect`, shape (count, 1 + horizon), is a control input's known effect at the origin and at each
        step: it has been taken out of the target in `rows`, and is put back in the forecast. A row that is
        not `measured` may be an origin, and is never a truth.
        """
        count = len(learnable)
        target, rows = target_of(rows[-(LOOKBACK - 1 + count) :]), _read_only(rows.view())
        effect = np.zeros((count, 1 + self._horizon)) if effect is None else effect
        stopped = np.zeros(count, np.bool_) if stopped is None else stopped
        measured = np.ones(count, np.bool_) if measured is None else measured
        effects = np.concatenate([self._effects, np.where(np.isfinite(target[-count:]), effect[:, 0], 0.0)])
        self._effects = effects[count:].copy()
        reading, age = newest(target + effects, count)
        usable = learnable & (age == 0)
        parts = []
        for start, stop in pairwise(self._cuts(usable, age)):
            new, known = slice(start, stop), rows[: len(rows) - count + stop]
            bridged = self._bridged(known, stop - start, age[stop - 1])
            features = self._builder.describe(bridged, stamps[new], usable[new])
            last_value = _read_only(reading[new, None] - effect[new, 1:])
            origins = Origins(known, stamps[new], stopped[new], last_value, features)
            arrivals = self._ledger.enter(known[start - stop :, 0], reading[new], usable[new], measured[new])
            parts.append(
                self._step(origins, network, arrivals, usable[new], effect[new, 1:], reading[new], age[new])
            )
        return EnsembleForecast.join(parts)

    @property
    def trees(self) -> Trees:
        """The member that a worker grows."""
        return cast(Trees, self.roster.members["trees"])

    def scores(self) -> LiveScores:
        return self._scoreboard.scores()

    def state(self) -> State:
        members = {"members": self.roster.state(), "weights": self._blend.member_state()}
        return copied(self._shared_state() | nest(members))

    def restore(self, state: State) -> None:
        """Take over another ensemble's `state()`. If it is for another horizon or inputs, nothing changes.

        Members are matched by name. One that is new starts level with the blend, and one that is gone is
        dropped.
        """
        copy_into(self._shared_state(), state)
        anew = self.roster.restore(part(state, "members"))
        self._blend.restore_members(part(state, "weights"), anew)

    def __reduce__(self) -> tuple[Any, tuple[()], State]:
        """Travel to and from a worker as state, so that no member need be picklable."""
        return self._anew, (), self.state()

    __setstate__ = restore

    def _shared_state(self) -> State:
        own = {"seen": self._seen, "matters": self._matters, "stand_ins": self._stand_ins}
        parts = {
            "ledger": self._ledger.state(),
            "pending": self._pending.state(),
            "blend": self._blend.state(),
            "interval": self._interval.state(),
            "scoreboard": self._scoreboard.state(),
        }
        return own | {"effects": self._effects} | self._builder.state() | nest(parts)

    def _cuts(self, usable: Bools, age: Ints) -> list[int]:
        """Split a block after each refit, and around each row that needs the forecast from the one before."""
        if len(usable) == 1:
            return [0, 1]
        standing_in = (age > 0) & (age <= STAND_INS)
        refits = usable & ((self._seen[0] + usable.cumsum()) % REFIT_EVERY == 0)
        after = refits[:-1] | standing_in[:-1] | standing_in[1:]
        return [0, *(np.flatnonzero(after) + 1).tolist(), len(usable)]

    def _step(
        self,
        origins: Origins,
        network: Member | None,
        arrivals: Arrivals,
        usable: Bools,
        ahead: Floats,
        reading: Floats,
        age: Ints,
    ) -> EnsembleForecast:
        ranges, smoothed, new = self._builder.ranges, origins.features.smoothed, origins.rows[-len(usable) :]
        error_cap = ranges.error_cap
        paths = self.roster.forecast(origins, network, error_cap)
        blended = self._blend.advance(paths, smoothed, arrivals, error_cap)
        value = blended.value + ahead
        bounds = self._interval.advance(value, blended.error, smoothed.roughness, age, arrivals, error_cap)
        trend = bounds.trend(value, reading)
        skill, failing = self._scoreboard.advance(value, bounds, trend, arrivals)
        novel, matters = ranges.novel(new), self._matters[None].repeat(len(new), axis=0)

        self._pending.add(origins.features, arrivals)
        ranges.observe(new[usable], int(self._seen[0]))
        self._seen += usable.sum()
        if usable[-1] and self._seen[0] % REFIT_EVERY == 0:
            self._refit(origins.rows)
        if age[-1] < STAND_INS:
            self._stand_ins[age[-1]] = blended.value[-1, 0]
        paths += ahead[:, None]
        return EnsembleForecast(
            value,
            bounds.lower,
            bounds.upper,
            paths,
            blended.weights,
            trend,
            skill,
            failing,
            novel,
            matters,
            origins.features.cycles,
        )

    def _refit(self, rows: Floats) -> None:
        self.roster.learn(self._pending.take(self._builder.ranges.error_cap, rows))
        self._matters = inputs_that_matter(self.roster.members.values())
        self._builder.refit(rows[-LOOKBACK:], int(self._seen[0]))

    def _bridged(self, rows: Floats, count: int, age: int) -> Floats:
        """Fill a short gap at the end of the target, so that the inputs' newest moves still count."""
        rows = rows[-(LOOKBACK - 1 + count) :]
        if 0 < age <= STAND_INS:
            rows = rows.copy()
            rows[-age:, 0] = self._stand_ins[:age]
        return rows


def _read_only(array: Floats) -> Floats:
    array.flags.writeable = False
    return array
