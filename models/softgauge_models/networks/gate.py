"""The hourly job: fine-tune a copy of the serving network, and let it take over only on evidence."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from softgauge_models.member import History
from softgauge_models.networks.examples import Examples, origins_within, reserved, spread, usable
from softgauge_models.networks.fitting import Schedule, errors, fit
from softgauge_models.networks.network import Network

Outcome = Literal["promoted", "refused", "rolled_back", "skipped"]

TRIAL = 60
RECENT = 240
REPLAYED = 400
RESERVE = 400
STEPS = 50


@dataclass(frozen=True)
class Verdict:
    outcome: Outcome
    why: str
    network: Network | None = None
    """The network that takes over, when one is promoted."""


def _error(network: Network, examples: Examples) -> float:
    return float(errors(network.module, examples).nanmean()) * network.framing.scales[0]


def fine_tune(
    serving: Network,
    history: History,
    *,
    previous: Network | None,
    promoted_at: int | None,
    seed: int,
    device: str = "cpu",
) -> Verdict:
    framing, horizon, rows = serving.framing, serving.horizon, history.rows
    good, reserve = usable(history), reserved(history.stamps, horizon)
    origins = origins_within(good, horizon)
    trial = origins[origins < len(history) - horizon][-TRIAL:]
    if len(trial) < TRIAL:
        return Verdict("skipped", "Too few forecasts have matured to judge a candidate.")
    if previous and promoted_at is not None:
        since = origins[history.stamps[origins] >= promoted_at][-RECENT:]
        if len(since) >= 30:
            now, before = (
                _error(each, each.framing.examples(rows, since, good)) for each in (serving, previous)
            )
            if now > 1.1 * before:
                return Verdict("rolled_back", f"Its error since promotion is {now:.4g} against {before:.4g}.")
    older = good & (np.arange(len(history)) < trial[0])
    learn, judges = origins_within(older & ~reserve, horizon), origins_within(older & reserve, horizon)
    if len(learn) < RECENT or len(judges) < 30:
        return Verdict("skipped", "There is too little history to fine-tune on.")
    random = np.random.default_rng(seed)
    chosen = np.concatenate([learn[-RECENT:], random.choice(learn, REPLAYED)])
    plan = framing.design
    schedule = Schedule(STEPS, plan.batch_size, plan.learning_rate / 4, plan.weight_decay, plan.loss)
    examples = framing.examples(rows, chosen, older & ~reserve, random)
    candidate = Network(framing, fit(serving.module, examples, schedule, seed=seed, device=device))
    newest = framing.examples(rows, trial, good)
    kept = framing.examples(rows, spread(judges, RESERVE), older & reserve)
    a, b, c, d = (_error(each, on) for on in (newest, kept) for each in (candidate, serving))
    why = (
        f"Mean error {a:.4g} against {b:.4g} on the newest forecasts, {c:.4g} against {d:.4g} on the reserve."
    )
    if a <= b and c <= 1.005 * d:
        return Verdict("promoted", why, candidate)
    return Verdict("refused", why)
