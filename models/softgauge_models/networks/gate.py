"""The hourly job: fine-tune a copy of the serving network, and let it take over only on evidence.

Lengths count usable origins, which are minutes at the usual period. Errors are mean absolute errors over
the whole path, in the target's unit.
"""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from softgauge_models.arrays import Bools, Floats, Ints
from softgauge_models.member import History
from softgauge_models.networks import gains
from softgauge_models.networks.examples import measure_scales, origins_within, reserved, spread, usable
from softgauge_models.networks.fitting import Schedule, errors, fit
from softgauge_models.networks.network import Network

Outcome = Literal["promoted", "refused", "rolled_back", "skipped"]

TRIAL = 60
"""The newest origins whose whole path has matured. A candidate learns from no reading at or after them."""
RECENT = 240
"""The newest origins before the trial. A fine-tune takes them all, beside a draw from the whole history."""
REPLAYED = 1200
RESERVE = 400
FEWEST = 30
"""Fewer origins than this are no evidence, on the reserve or for a rollback."""
STEPS = 32
PACE = 0.25
"""A fine-tune's learning rate, as a share of the one that the network was trained with."""
RESERVE_SLACK = 0.002
"""How much worse on the reserve still counts as holding."""
GAIN_SLACK = 0.02
"""The same for new gains: the moment of their change is known only roughly, and may cut the reserve."""
LASTING_GAIN = 0.08
ROLLBACK_LOSS = 0.05


@dataclass(frozen=True)
class Verdict:
    outcome: Outcome
    why: str
    network: Network | None = None
    """The network that takes over, when one is promoted."""


@dataclass(frozen=True)
class _Contest:
    """The errors, origin by origin, of a network and of the one that it replaces."""

    newer: Floats
    older: Floats

    def loses_by(self, share: float) -> bool:
        return bool(self.newer.sum() > (1 + share) * self.older.sum())

    def without_best(self, length: int) -> "_Contest":
        """Leave out the run of origins on which the newer network gains most."""
        start = np.convolve(self.older - self.newer, np.ones(length), "valid").argmax()
        run = slice(start, start + length)
        return _Contest(np.delete(self.newer, run), np.delete(self.older, run))

    def __str__(self) -> str:
        return f"{self.newer.mean():.4g} against {self.older.mean():.4g}"


def _contest(newer: Network, older: Network, history: History, origins: Ints, truths: Bools) -> _Contest:
    def score(network: Network) -> Floats:
        rows = gains.restate(history, network.gain_changes)
        missed = errors(network.module, network.framing.examples(rows, origins, truths))
        scores: Floats = missed.nanmean(dim=1).double().numpy() * network.framing.scales[0]
        return scores

    return _Contest(score(newer), score(older))


def _taught(serving: Network, history: History, truths: Bools, seed: int, device: str) -> Network:
    """Give a copy that has learned from the recent origins and from older ones, replayed at random."""
    rows, random = gains.restate(history, serving.gain_changes), np.random.default_rng(seed)
    # An input that was flat or absent in training is read from the first fine-tune that sees it move.
    known = serving.framing.scales
    scales = np.where(np.isinf(known), measure_scales(rows, truths, serving.horizon), known)
    framing = replace(serving.framing, scales=scales)
    origins = origins_within(truths, serving.horizon)
    chosen = np.concatenate([origins[-RECENT:], random.choice(origins, REPLAYED)])
    examples = framing.examples(rows, chosen, truths, random)
    schedule = Schedule.of(framing.design, STEPS, len(origins), serving.horizon)
    schedule = replace(schedule, learning_rate=PACE * schedule.learning_rate)
    module = fit(serving.module, examples, schedule, seed=seed, device=device)
    return Network(framing, module, serving.gain_changes)


def _regained(serving: Network, history: History, truths: Bools) -> Network | None:
    """Give a copy with new input gains, if they have been clearly better for longer than a bad hour lasts."""
    framing, inputs = serving.framing, history.rows.shape[1] - 1
    if not inputs:
        return None
    recent = origins_within(truths, serving.horizon)[-2 * RECENT :]
    examples = framing.examples(gains.restate(history, serving.gain_changes), recent, truths)
    start, factors = gains.estimate(serving.module, examples, inputs)
    change = gains.GainChange(int(history.stamps[recent[start]]), tuple(factors.tolist()))
    in_history = tuple(each for each in serving.gain_changes if each.stamp > history.stamps[0])
    scales = framing.scales / np.append(1.0, factors)
    candidate = Network(replace(framing, scales=scales), serving.module, (*in_history, change))

    good = usable(history)
    since = origins_within(good, serving.horizon)
    since = since[since >= recent[start]]
    spoiled = TRIAL + max(serving.horizon, framing.design.span)
    if len(since) < spoiled + TRIAL:
        return None
    lasting = _contest(candidate, serving, history, since, good).without_best(spoiled)
    return None if lasting.loses_by(-LASTING_GAIN) else candidate


def fine_tune(
    serving: Network,
    history: History,
    *,
    previous: Network | None,
    promoted_at: int | None,
    seed: int,
    device: str = "cpu",
) -> Verdict:
    """Roll back to `previous` if `serving` has lost to it since the stamp `promoted_at`; else try a copy."""
    horizon = serving.horizon
    good, reserve = usable(history), reserved(history.stamps, horizon)
    origins = origins_within(good, horizon)
    if previous is not None and promoted_at is not None:
        since = origins[history.stamps[origins] >= promoted_at][-RECENT:]
        if len(since) >= FEWEST:
            record = _contest(serving, previous, history, since, good)
            if record.loses_by(ROLLBACK_LOSS):
                why = f"It has lost to the version before it since it took over: mean error {record}."
                return Verdict("rolled_back", why)

    matured = origins[origins < len(history) - horizon]
    older = good & (np.arange(len(history)) < (matured[-TRIAL] if len(matured) >= TRIAL else 0))
    judges = spread(origins_within(older & reserve, horizon), RESERVE)
    if len(origins_within(older & ~reserve, horizon)) < RECENT or len(judges) < FEWEST:
        why = f"{len(matured)} matured forecasts are too few to fine-tune on and keep a reserve."
        return Verdict("skipped", why)

    regained = _regained(serving, history, older & ~reserve)
    candidate = regained or _taught(serving, history, older & ~reserve, seed, device)
    newest = _contest(candidate, serving, history, matured[-TRIAL:], good)
    held = _contest(candidate, serving, history, judges, older & reserve)
    copy = "A copy with new input gains" if regained else "A fine-tuned copy"
    figures = f"mean error {newest} on the newest {TRIAL} forecasts, and {held} on the reserve."
    if newest.loses_by(0):
        return Verdict("refused", f"{copy} lost on the newest forecasts: {figures}")
    if held.loses_by(GAIN_SLACK if regained else RESERVE_SLACK):
        return Verdict("refused", f"{copy} lost on the reserve: {figures}")
    return Verdict("promoted", f"{copy} passed both tests: {figures}", candidate)
