"""The hourly job: make a better copy of the serving network, and let it take over only on evidence."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from softgauge_models.history import History
from softgauge_models.networks.fine_tuning import candidates
from softgauge_models.networks.fine_tuning.comparison import HOURS, Comparison, suspect
from softgauge_models.networks.network import Network
from softgauge_models.networks.samples import (
    VALIDATION_EVERY,
    in_validation_set,
    mostly_recent,
    origins_within,
)

Outcome = Literal["promoted", "refused", "rolled_back", "skipped"]

VALIDATION_ORIGINS = 500
RECENT_HOURS = 4
"""A rollback is judged on this many, and a fine-tune needs as many to learn from."""
FEWEST = 30
"""Fewer origins than this are no evidence, for a promotion or a rollback."""
HOLD_OUT_SLACK, VALIDATION_SLACK = 0.02, 0.005
"""How much worse still counts as holding. Two sound networks differ by this much through chance, and one
that is never replaced falls behind the plant."""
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
    successor: Callable[[History], Network] | None = None,
) -> GateResult:
    """Roll back to `previous` if `serving` has lost to it since the stamp `promoted_at`; else try a copy.

    `hour` is the rows in an hour. The *hold-out* is the newest hour of origins whose whole path has matured:
    a copy learns from no reading at or after them. `successor` trains a network of a newer design, which
    is then tried in the copy's place.
    """
    horizon, hour = serving.horizon, int(np.clip(hour, *HOURS))
    origins = origins_within(history, horizon)
    if previous is not None and promoted_at is not None:
        since = origins[history.stamps[origins] >= promoted_at][-RECENT_HOURS * hour :]
        if len(since) >= FEWEST:
            record = Comparison.between(serving, previous, history, since)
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
    sound = history.only((np.arange(len(history)) < hold_out[0]) & ~suspect(serving, history, hour))
    marked = in_validation_set(history.stamps, horizon)
    lessons, validation = sound.only(~marked), sound.only(marked)
    validation_origins = origins_within(validation, horizon)
    if len(origins_within(lessons, horizon)) < RECENT_HOURS * hour or len(validation_origins) < FEWEST:
        return too_few

    copy = "A network of the new design" if successor else "A fine-tuned copy"
    candidate = successor(sound) if successor else candidates.fine_tuned(serving, lessons, seed, device)
    newest = Comparison.between(candidate, serving, history, hold_out)
    places = np.linspace(0, 1, VALIDATION_ORIGINS)
    chosen = mostly_recent(validation_origins, places, candidates.FADE / VALIDATION_EVERY)
    held = Comparison.between(candidate, serving, validation, chosen)
    figures = f"mean error {newest} on the newest {hour} forecasts, and {held} on the validation set."
    if newest.loses_by(HOLD_OUT_SLACK):
        return GateResult("refused", f"{copy} lost on the newest forecasts: {figures}")
    if held.loses_by(VALIDATION_SLACK):
        return GateResult("refused", f"{copy} lost on the validation set: {figures}")
    return GateResult("promoted", f"{copy} passed both tests: {figures}", candidate)
