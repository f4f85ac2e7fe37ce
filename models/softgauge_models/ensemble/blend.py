"""Mix the members, step by step, by exponential weights on their recent regret.

A member's regret is how much less it erred than the blend did. One that sits out or has just joined has
none to show, and so counts as being as good as the blend (Freund and others' "specialists", 1997).

Regret at the full horizon comes a horizon late. So a member also loses its say, at every step and at once,
while its newest one-step forecasts keep missing on one side, as they do after a step that no input explains.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from softgauge_models.arrays import Bools, Floats, kernel
from softgauge_models.ensemble.ledger import Arrivals, evidence
from softgauge_models.members.smoother import Smoothed
from softgauge_models.state import State, copy_into, nest, part

LEARNING_RATE = 0.04
"""Step size of the exponential weights, per unit of regret. Regret is divided by the blend's mean error."""
PULL = 0.7
"""The share of regret that is for drawing the blend towards the truth, and not for being near it. It finds
the best mix, where the rest finds the best member (the gradient trick of Cesa-Bianchi and Lugosi, 2006)."""
MEMORY = 1500
"""Truths over which a log weight fades back to level."""
MIN_LOG_WEIGHT = -6.0
"""A floor, so that a member which becomes the best regains its weight within a few hours."""
ERROR_MEMORY = 1000
LAGGING = 1.0
"""A member lags when its fading sum of one-step misses passes the smoother's by this many mean errors."""
WILD = 20.0
"""A member is wild when it is this many times the smoother's error away from the smoother."""
NETWORK, LAST_VALUE, SMOOTHER = 0, 1, 2


@dataclass(frozen=True)
class Blended:
    value: Floats
    weights: Floats
    """At the full horizon."""
    error: Floats
    """The mean error so far of the members that made each value, which grows when good ones sit out."""


class Blend:
    def __init__(self, names: Sequence[str], horizon: int, *, network_alone: bool) -> None:
        self._names, members = names, len(names)
        self._network_alone = network_alone
        self._rates = LEARNING_RATE * evidence(horizon)
        self.log_weights = np.zeros((horizon, members))
        self.lags = np.zeros(members)
        self.waiting = np.full((horizon, horizon, members + 1), np.nan)
        self.errors = np.zeros((horizon, members + 1))
        self.counts = np.zeros((horizon, members + 1))
        """The last place in `waiting`, `errors` and `counts` is the blend's own."""

    def state(self) -> State:
        """Give the record of the blend itself."""
        return self._record(len(self._names))

    def member_state(self) -> State:
        """Give each member's weight and record, under its name."""
        return nest({name: self._standing(place) for place, name in enumerate(self._names)})

    def restore_members(self, state: State, anew: Collection[str]) -> None:
        for place, name in enumerate(self._names):
            if name not in anew and (saved := part(state, name)):
                copy_into(self._standing(place), saved)

    def _standing(self, place: int) -> State:
        weight = {"log_weight": self.log_weights[:, place], "lag": self.lags[place : place + 1]}
        return weight | self._record(place)

    def _record(self, place: int) -> State:
        return {
            "waiting": self.waiting[..., place],
            "error": self.errors[:, place],
            "count": self.counts[:, place],
        }

    def advance(self, paths: Floats, smoothed: Smoothed, arrivals: Arrivals, error_cap: float) -> Blended:
        """Learn from each row's truth, then blend its `paths`, (count, members, horizon).

        An error counts for no more than `error_cap`, or ten times the mean error if that is more.
        """
        count, members, horizon = paths.shape
        blended = Blended(np.empty((count, horizon)), np.empty((count, members)), np.empty((count, horizon)))
        _advance(
            paths, smoothed.paths, smoothed.roughness, arrivals.clock, arrivals.truth, arrivals.measured,
            error_cap, self._rates, PULL, LAGGING, self._network_alone, self.waiting, self.log_weights,
            self.lags, self.errors, self.counts, np.empty(members), blended.value, blended.weights,
            blended.error,
        )  # fmt: skip
        return blended


@kernel
def _learn(
    predicted: Floats,
    truth: float,
    error_cap: float,
    rate: float,
    pull: float,
    log_weights: Floats,
    errors: Floats,
    counts: Floats,
) -> None:
    own = len(log_weights)
    cap = max(error_cap, 10 * errors[own])
    loss = min(abs(predicted[own] - truth), cap)
    counts[own] = min(counts[own] + 1, ERROR_MEMORY)
    errors[own] += (loss - errors[own]) / counts[own]
    usual = errors[own] + 1e-9 * abs(truth) + 1e-300
    side = min(max(2 * (truth - predicted[own]) / usual, -1.0), 1.0)
    for m in range(own):
        log_weights[m] *= 1 - 1 / MEMORY
        if np.isfinite(predicted[m]):
            missed = min(abs(predicted[m] - truth), cap)
            if counts[m] == 0:  # a newcomer starts from the blend's record
                errors[m], counts[m] = errors[own], min(counts[own], 100.0)
            counts[m] = min(counts[m] + 1, ERROR_MEMORY)
            errors[m] += (missed - errors[m]) / counts[m]
            drawn = side * min(max(predicted[m] - predicted[own], -cap), cap)
            regret = (pull * drawn + (1 - pull) * (loss - missed)) / usual
            log_weights[m] = max(log_weights[m] + rate * min(max(regret, -2.0), 2.0), MIN_LOG_WEIGHT)


@kernel
def _suspect(
    predicted: Floats, truth: float, usual: float, lagging: float, lags: Floats, doubt: Floats
) -> None:
    """Add each member's newest one-step miss to its lag, and give what that takes off its log weight."""
    for m in range(len(lags)):
        miss = (truth - predicted[m]) / (usual + 1e-9 * abs(truth))
        lags[m] = 0.7 * lags[m] + (min(max(miss, -30.0), 30.0) if np.isfinite(miss) else 0.0)
    for m in range(len(lags)):
        doubt[m] = max(abs(lags[m]) - abs(lags[SMOOTHER]) - lagging, 0.0)


@kernel
def _advance(
    paths: Floats, anchors: Floats, roughness: Floats, clock: int, truth: Floats, measured: Bools,
    error_cap: float, rate: Floats, pull: float, lagging: float, network_alone: bool, waiting: Floats,
    log_weights: Floats, lags: Floats, errors: Floats, counts: Floats, doubt: Floats, value: Floats,
    weights: Floats, error: Floats,
) -> None:  # fmt: skip
    count, members, horizon = paths.shape
    for i in range(count):
        now, share = horizon + i, weights[i]
        reading = truth[now] if measured[now] else np.nan
        for step in range(horizon):
            if np.isfinite(reading) and np.isfinite(truth[now - 1 - step]):
                predicted = waiting[(clock + now - 1 - step) % horizon, step]
                _learn(
                    predicted,
                    reading,
                    error_cap,
                    rate[step],
                    pull,
                    log_weights[step],
                    errors[step],
                    counts[step],
                )
        _suspect(waiting[(clock + now - 1) % horizon, 0], reading, errors[0, members], lagging, lags, doubt)
        for step in range(horizon):
            predicted, anchor = waiting[(clock + i) % horizon, step], anchors[i, step]
            tether = WILD * (errors[step, SMOOTHER] + roughness[i]) + 1e-3 * abs(anchor) + 1e-300
            alone = network_alone and np.isfinite(paths[i, NETWORK, step])
            total = 0.0
            for m in range(members):
                predicted[m], share[m] = paths[i, m, step], 0.0
                if alone:
                    share[m] = 1.0 if m == NETWORK else 0.0
                elif np.isfinite(predicted[m] - anchor):
                    away = (predicted[m] - anchor) / tether
                    share[m] = np.exp(log_weights[step, m] - doubt[m]) / (1 + (away * away) ** 2)
                total += share[m]
            shift = expected = 0.0 if np.isfinite(anchor) else np.nan
            for m in range(members):
                if share[m] > 0:
                    share[m] /= total
                    shift += share[m] * (predicted[m] - anchor)
                    expected += share[m] * errors[step, m if counts[step, m] > 0 else members]
            value[i, step] = predicted[members] = predicted[NETWORK] if alone else anchor + shift
            error[i, step] = expected
