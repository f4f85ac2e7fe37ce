"""The two ways to make a better copy of the serving network. Each learns only from the rows in `truths`."""

from dataclasses import replace

import numpy as np

from softgauge_models.arrays import Bools
from softgauge_models.history import History
from softgauge_models.networks.fine_tuning import gains
from softgauge_models.networks.fine_tuning.comparison import Comparison, heaviest, spoiled
from softgauge_models.networks.fitting import Optimisation, fit
from softgauge_models.networks.network import GainChange, Network
from softgauge_models.networks.samples import measure_scales, origins_within, usable

RECENT_HOURS = 4
"""The newest origins, which a fine-tune takes all of, beside a draw from the whole history."""
REPLAYED = 1400
STEPS = 32
PACE = 0.2
"""A fine-tune's learning rate, as a share of the one that the network was trained with."""

CLEAR_WIN = 0.1
"""New gains must cut the error this much where they were estimated, and again since the change with their
best stretch left out, so that one bad hour cannot carry them."""
NARROW_WIN = 0.03
"""Enough for the second test if they explain the trouble: no hour is left at UNEXPLAINED usual errors."""
UNEXPLAINED = 1.8


def fine_tuned(
    serving: Network, history: History, truths: Bools, hour: int, seed: int, device: str
) -> Network:
    """Give a copy that has learned from the recent origins and from older ones, replayed at random."""
    rows, random = gains.restate(history, serving.gain_changes), np.random.default_rng(seed)
    # An input that was flat or absent in training is read from the first fine-tune that sees it move.
    known = serving.framing.scales
    scales = np.where(np.isinf(known), measure_scales(rows, truths, serving.horizon), known)
    framing = replace(serving.framing, scales=scales)
    origins = origins_within(truths, serving.horizon)
    chosen = np.concatenate([origins[-RECENT_HOURS * hour :], random.choice(origins, REPLAYED)])
    schedule = Optimisation.of(framing.design, STEPS, len(origins), serving.horizon)
    schedule = replace(schedule, learning_rate=PACE * schedule.learning_rate)
    examples = framing.examples(rows, chosen, truths, random)
    module = fit(serving.module, examples, schedule, seed=seed, device=device)
    return Network(framing, module, serving.gain_changes)


def with_new_gains(
    serving: Network, history: History, truths: Bools, hour: int, usual_error: float
) -> Network | None:
    """Give a copy with new input gains, if the last hours show that they have changed for good."""
    framing, horizon, inputs = serving.framing, serving.horizon, history.rows.shape[1] - 1
    if not inputs:
        return None
    recent = origins_within(truths, horizon)[-2 * RECENT_HOURS * hour :]
    examples = framing.examples(gains.restate(history, serving.gain_changes), recent, truths)
    start, factors = gains.estimate(serving.module, examples, inputs)
    change = GainChange(int(history.stamps[recent[start]]), tuple(factors.tolist()))
    in_history = tuple(each for each in serving.gain_changes if each.stamp > history.stamps[0])
    scales = framing.scales / np.append(1.0, factors)
    candidate = Network(replace(framing, scales=scales), serving.module, (*in_history, change))

    good = usable(history)
    since = origins_within(good, horizon)
    since = since[since >= recent[start]]
    if len(since) < spoiled(horizon, hour) + 1.5 * hour:
        return None
    record = Comparison.between(candidate, serving, history, since, good)
    fitted = record.without(slice(np.searchsorted(since, recent[-1], side="right"), None))
    # Chance wins shrink as the root of the evidence, so past three hours a smaller one is clear.
    clear = fitted.wins_by(CLEAR_WIN * min(1, 3 * hour / len(fitted.newer)) ** 0.5)
    lasting = record.without(heaviest(record.older - record.newer, spoiled(horizon, hour)))
    explained = record.newer[heaviest(record.newer, hour)].mean() < UNEXPLAINED * usual_error
    if clear and lasting.wins_by(NARROW_WIN if explained else CLEAR_WIN):
        return candidate
    return None
