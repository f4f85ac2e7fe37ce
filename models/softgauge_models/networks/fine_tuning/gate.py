"""The hourly job: make a better copy of the serving network, and let it take over only on evidence."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from softgauge_models.history import History
from softgauge_models.networks.fine_tuning import candidates
from softgauge_models.networks.fine_tuning.comparison import HOUR, Contest, score, suspect
from softgauge_models.networks.network import Network
from softgauge_models.networks.samples import origins_within, reserved, spread, usable

Outcome = Literal["promoted", "refused", "rolled_back", "skipped"]

TRIAL = HOUR
"""The newest origins whose whole path has matured. A copy learns from no reading at or after them."""
RESERVE = 600
FEWEST = 30
"""Fewer origins than this are no evidence, on the reserve or for a rollback."""
RESERVE_SLACK = 0.001
"""How much worse on the reserve still counts as holding."""
GAIN_SLACK = 0.02
"""The same for new gains: the moment of their change is known only roughly, and may cut the reserve."""
ROLLBACK_LOSS = 0.05


@dataclass(frozen=True)
class Verdict:
    outcome: Outcome
    why: str
    network: Network | None = None
    """The network that takes over, when one is promoted."""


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
        since = origins[history.stamps[origins] >= promoted_at][-candidates.RECENT :]
        if len(since) >= FEWEST:
            record = Contest.between(serving, previous, history, since, good)
            if record.loses_by(ROLLBACK_LOSS):
                why = f"It has lost to the version before it since it took over: mean error {record}."
                return Verdict("rolled_back", why)

    matured = origins[origins < len(history) - horizon]
    too_few = Verdict("skipped", f"{len(matured)} matured forecasts are too few to learn from and judge by.")
    if len(matured) < TRIAL:
        return too_few
    trial = matured[-TRIAL:]
    older = good & (np.arange(len(history)) < trial[0])
    sound = older & ~suspect(serving, history)
    judges = spread(origins_within(sound & reserve, horizon), RESERVE)
    if len(origins_within(sound & ~reserve, horizon)) < candidates.RECENT or len(judges) < FEWEST:
        return too_few

    usual = score(serving, history, judges, sound & reserve)
    if candidate := candidates.regained(serving, history, older & ~reserve, usual.mean()):
        copy, slack = "A copy with new input gains", GAIN_SLACK
    else:
        candidate = candidates.taught(serving, history, sound & ~reserve, seed, device)
        copy, slack = "A fine-tuned copy", RESERVE_SLACK
    newest = Contest.between(candidate, serving, history, trial, good)
    held = Contest(score(candidate, history, judges, sound & reserve), usual)
    figures = f"mean error {newest} on the newest {TRIAL} forecasts, and {held} on the reserve."
    if newest.loses_by(0):
        return Verdict("refused", f"{copy} lost on the newest forecasts: {figures}")
    if held.loses_by(slack):
        return Verdict("refused", f"{copy} lost on the reserve: {figures}")
    return Verdict("promoted", f"{copy} passed both tests: {figures}", candidate)
