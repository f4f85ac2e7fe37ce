"""`backtest --against`: one config's sensor beside another's, on the same origins and the same truth."""

import math
from dataclasses import dataclass

import numpy as np

from softgauge.backtest.estimates import Estimated
from softgauge.backtest.evidence import Gain, block_length, gain, later, mean
from softgauge.backtest.run import Backtest
from softgauge.backtest.samples import SAMPLE_BLOCK, at_samples
from softgauge.backtest.verdict import change, number, percent
from softgauge.config import Config
from softgauge_connectors.errors import InputError
from softgauge_connectors.times import format_duration
from softgauge_models.arrays import Floats

SAME = 0.02
"""Two sensors are alike if the interval keeps their errors within this share of each other."""


@dataclass(frozen=True)
class Comparison:
    config: str
    sensor: str
    """These two are the other's, as is whatever starts with `other`."""
    ahead: str
    origins: int
    mae: float
    other_mae: float
    gain: Gain
    good_share: float
    other_good_share: float
    """Of all periods, stopped or not."""
    answer: str

    def lines(self) -> list[str]:
        scored = (
            f"On the same {self.origins:,} forecasts, {self.ahead} ahead, its error is {number(self.mae)} "
            f"and the other's {number(self.other_mae)}: {change(self.gain)}. They were marked good "
            f"{percent(self.good_share)} and {percent(self.other_good_share)} of the time."
        )
        return [self.answer, scored] if self.origins else [self.answer]


def rivals(config: Config, names: list[str], other: Config) -> dict[str, str]:
    """Give each sensor's counterpart: the one that reads the same target, and has its name if several do."""

    def meter(plant: Config, name: str) -> tuple[str, bool]:
        sensor = plant.sensors[name]
        return plant.tags[sensor.target].column or sensor.target, sensor.inferential

    found = {}
    for name in names:
        alike = [each for each in other.sensors if meter(other, each) == meter(config, name)]
        if name not in alike and len(alike) != 1:
            raise InputError(
                f"{other.file.name} has no one sensor of the same kind for {config.sensors[name].target}; "
                f"call one {name!r}, or choose others with --sensor"
            )
        found[name] = name if name in alike else alike[0]
        ours, theirs = config.sensors[name], other.sensors[found[name]]
        if not ours.inferential and min(ours.horizon, theirs.horizon) < math.lcm(ours.period, theirs.period):
            raise InputError(f"the two sensors for {ours.target} have no step in common; change a period")
    return found


def compare(ours: Backtest | Estimated, theirs: Backtest | Estimated, config: str) -> Comparison:
    """Compare at the furthest step that both have. Inferential sensors are compared at the samples."""
    if isinstance(ours, Backtest) and isinstance(theirs, Backtest):
        both = math.lcm(ours.settings.period, theirs.settings.period)
        ahead = min(ours.settings.horizon, theirs.settings.horizon) // both * both
        # The truth is that of the shorter period, since a longer one's means are easier to foresee.
        finer = min(ours, theirs, key=lambda each: each.settings.period)
        steps = ahead // finer.settings.period
        errors, others = (_said(each, finer, ahead) - later(finer.truths, steps) for each in (ours, theirs))
        block = block_length(steps)
    else:
        assert isinstance(ours, Estimated)
        assert isinstance(theirs, Estimated)
        mine, others_rows = at_samples(ours), at_samples(theirs)
        _, here, there = np.intersect1d(mine[5], others_rows[5], return_indices=True)
        errors, others = (mine[2] - mine[0])[here], (others_rows[2] - others_rows[0])[there]
        ahead, block = 0, SAMPLE_BLOCK
    paired, saved = np.isfinite(errors + others), gain(errors, others, block)
    answers = (
        (math.isnan(saved.low), f"Against {config}: too early to say; replay a longer history."),
        (saved.low > -SAME and saved.high < SAME, f"Against {config}: no difference that matters."),
        (saved.low > 0, f"Against {config}: this config is better."),
        (saved.high < 0, f"Against {config}: that config is better."),
        (True, f"Against {config}: neither is clearly better."),
    )
    return Comparison(
        config=config,
        sensor=theirs.name,
        ahead=format_duration(ahead) if ahead else "0s",
        origins=int(paired.sum()),
        mae=mean(np.abs(errors[paired])),
        other_mae=mean(np.abs(others[paired])),
        gain=saved,
        good_share=mean(ours.quality == "good"),
        other_good_share=mean(theirs.quality == "good"),
        answer=next(answer for holds, answer in answers if holds),
    )


def _said(result: Backtest, grid: Backtest, ahead: int) -> Floats:
    """Give the forecast that was issued at each of another backtest's origins."""
    rows = np.minimum(result.times.searchsorted(grid.times), len(result.times) - 1)
    values = result.value[rows, ahead // result.settings.period - 1]
    return np.where(result.times[rows] == grid.times, values, np.nan)
