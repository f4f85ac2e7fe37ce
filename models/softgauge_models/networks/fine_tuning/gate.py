"""The hourly job: make a better copy of the serving network, and let it take over only on evidence."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from softgauge_models.history import History
from softgauge_models.networks.fine_tuning import candidates
from softgauge_models.networks.fine_tuning.comparison import HOURS, Comparison, score, suspect
from softgauge_models.networks.network import Network
from softgauge_models.networks.samples import in_validation_set, origins_within, spread, usable

Outcome = Literal["promoted", "refused", "rolled_back", "skipped"]

VALIDATION_ORIGINS = 600
FEWEST = 30
"""Fewer origins than this are no evidence, for a promotion or a rollback."""
VALIDATION_SLACK = 0.001
"""How much worse on the validation set still counts as holding."""
GAIN_SLACK = 0.02
"""The same for new gains: the moment of their change is known only roughly, and may split that set."""
ROLLBACK_LOSS = 0.05


@dataclass(frozen=True)
class GateResult:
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
    hour: int = HOURS[0],
) -> GateResult:
    """Roll back to `previous` if `serving` has lost to it since the stamp `promoted_at`; else try a copy.

    `hour` is the rows in an hour. The *hold-out* is the newest hour of origins whose whole path has matured:
    a copy learns from no reading at or after them.
    """
    horizon, hour = serving.horizon, int(np.clip(hour, *HOURS))
    good, validation = usable(history), in_validation_set(history.stamps, horizon)
    origins = origins_within(good, horizon)
    if previous is not None and promoted_at is not None:
        since = origins[history.stamps[origins] >= promoted_at][-candidates.RECENT_HOURS * hour :]
        if len(since) >= FEWEST:
            record = Comparison.between(serving, previous, history, since, good)
            if record.loses_by(ROLLBACK_LOSS):
                why = f"It has lost to the version before it since it took over: mean error {record}."
                return GateResult("rolled_back", why)

    matured = origins[origins < len(history) - horizon]
    too_few = GateResult(
        "skipped", f"{len(matured)} matured forecasts are too few to learn from and judge by."
    )
    if len(matured) < hour:
        return too_few
    hold_out = matured[-hour:]
    older = good & (np.arange(len(history)) < hold_out[0])
    sound = older & ~suspect(serving, history, hour)
    validation_origins = spread(origins_within(sound & validation, horizon), VALIDATION_ORIGINS)
    if (
        len(origins_within(sound & ~validation, horizon)) < candidates.RECENT_HOURS * hour
        or len(validation_origins) < FEWEST
    ):
        return too_few

    usual = score(serving, history, validation_origins, sound & validation)
    if candidate := candidates.with_new_gains(serving, history, older & ~validation, hour, usual.mean()):
        copy, slack = "A copy with new input gains", GAIN_SLACK
    else:
        candidate = candidates.fine_tuned(serving, history, sound & ~validation, hour, seed, device)
        copy, slack = "A fine-tuned copy", VALIDATION_SLACK
    newest = Comparison.between(candidate, serving, history, hold_out, good)
    held = Comparison(score(candidate, history, validation_origins, sound & validation), usual)
    figures = f"mean error {newest} on the newest {hour} forecasts, and {held} on the validation set."
    if newest.loses_by(0):
        return GateResult("refused", f"{copy} lost on the newest forecasts: {figures}")
    if held.loses_by(slack):
        return GateResult("refused", f"{copy} lost on the validation set: {figures}")
    return GateResult("promoted", f"{copy} passed both tests: {figures}", candidate)
