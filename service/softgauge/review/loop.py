"""What a loop achieved: the product's spread while its advice was followed, and while it was not."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from softgauge.backtest.evidence import mean
from softgauge.review.served import Served
from softgauge_models.arrays import Bools, Floats

OUTSIDE = 0.025
"""The share of readings that may lie beyond a limit, in working out the room to it."""
FEWEST = 120
"""Readings before a spread or a room is given."""
TRACKS = 0.1
"""A setpoint follows the advice while it is within this share of `max_move` of it."""


@dataclass(frozen=True)
class Spell:
    minutes: float
    """With a real reading of the running plant."""
    in_spec: float
    offset: float
    spread: float
    """The mean and the standard deviation of the target less its setpoint."""
    room_below: float
    room_above: float
    """How far the setpoint could have stood nearer each limit, with `OUTSIDE` of the readings beyond it."""


@dataclass(frozen=True)
class LoopScores:
    told_by: str | None
    """The tag that shows whether advice was followed. With none, only `overall` is known."""
    overall: Spell
    followed: Spell
    not_followed: Spell


def in_spec(served: Served) -> Floats:
    """Give 1 or 0 for the reading at each forecast's issue, and NaN without a reading or a limit."""
    truth = served.at(served.forecasts["issued_at"].to_numpy(), served.truths)
    low, high = served.column("low"), served.column("high")
    return np.where(np.isnan(truth + low + high), np.nan, (low <= truth) & (truth <= high))


def loop_scores(served: Served) -> LoopScores:
    """A reading counts by whether advice was followed for most of the horizon up to a horizon before it."""
    settings, issued, advice = (
        served.settings,
        served.forecasts["issued_at"].to_numpy(),
        served.column("advice"),
    )
    control = settings.control
    assert control
    following = np.full(len(issued), np.nan)
    if control.mode:
        mode = served.at(issued, served.tag(control.mode))
        following = np.where(np.isnan(mode), np.nan, (mode == control.auto_value) & np.isfinite(advice))
    elif control.input_setpoint:
        # A row's mean may hold a part of the setpoint before, so the next two rows are looked at.
        taken = [served.at(issued + k * settings.period, served.tag(control.input_setpoint)) for k in (1, 2)]
        low, high = np.fmin(*taken) - TRACKS * control.max_move, np.fmax(*taken) + TRACKS * control.max_move
        following = np.where(np.isnan(low), np.nan, (low <= advice) & (advice <= high))
    share = pd.Series(following, issued).rolling(max(settings.steps, 1), min_periods=1).mean()
    share_then = share.reindex(issued - settings.horizon).to_numpy()

    truth, inside, wanted = served.at(issued, served.truths), in_spec(served), control.setpoint
    deviation = truth - (served.at(issued, served.tag(wanted)) if isinstance(wanted, str) else wanted)
    margins = truth - served.column("low"), served.column("high") - truth

    def spell(chosen: Bools | bool) -> Spell:
        rows = np.isfinite(truth) & chosen
        offset, enough = mean(deviation[rows]), np.isfinite(deviation[rows]).sum() >= FEWEST
        below, above = (each[rows & np.isfinite(each)] for each in margins)
        return Spell(
            minutes=int(rows.sum()) * settings.period / 60_000,
            in_spec=mean(inside[rows]),
            offset=offset,
            spread=mean((deviation[rows] - offset) ** 2) ** 0.5 if enough else np.nan,
            room_below=float(np.quantile(below, OUTSIDE)) if len(below) >= FEWEST else np.nan,
            room_above=float(np.quantile(above, OUTSIDE)) if len(above) >= FEWEST else np.nan,
        )

    told_by = control.mode or control.input_setpoint
    return LoopScores(told_by, spell(True), spell(share_then > 0.5), spell(share_then <= 0.5))
