"""Score a backtest. These classes are the layout of `scores.json`, where NaN is written as null.

The truth is every real reading of the target, with those that the spike check masked.
Every forecaster is scored on the origins at which a forecast was published, and where a member sat out it is
given the last value.
"""

from collections import Counter
from dataclasses import dataclass

import numpy as np
import pandas as pd

from softgauge.backtest.crossings import Crossings, crossings
from softgauge.backtest.evidence import Gain, block_length, gain, later, mean, origins_needed
from softgauge.backtest.inputs import InputGains, input_gains
from softgauge.backtest.run import Backtest
from softgauge_connectors.times import format_duration, iso
from softgauge_models.arrays import Bools, Floats
from softgauge_models.ensemble.blend import LAST_VALUE, NETWORK
from softgauge_models.simple_forecasts import best_simple, levels

PUBLISHED, MOVING_MEAN, UNTUNED = "published", "mean of 5", "network, never fine-tuned"
SIMPLE, LONG_RUN = "best simple forecast", "long-run level"


@dataclass(frozen=True)
class Accuracy:
    """Of the published forecast, over some origins."""

    origins: int
    mae: float
    rmse: float
    last_value_mae: float
    coverage: float
    width: float


@dataclass(frozen=True)
class Step:
    step: int
    minutes: float
    published: Accuracy
    excursion_coverage: float
    """Where the truth lay outside the limits."""
    mae: dict[str, float]
    """Of each member, and of the other yardsticks."""
    jitter: dict[str, float]
    """The mean change from one origin's forecast for this step to the next origin's."""


@dataclass(frozen=True)
class Trend:
    called: int
    right: int
    right_by_mean: int
    """On the same origins, by always calling a move toward the long-run level."""


@dataclass(frozen=True)
class Scores:
    """Whatever has no step of its own is at the full horizon."""

    unit: str
    horizon: str
    first: str
    last: str
    network: str
    steps: list[Step]
    over_last_value: Gain
    over_moving_mean: Gain
    over_simple: Gain
    """Over the best of the smoothers, the long-run level and their mixes, picked with hindsight."""
    over_long_run: Gain
    minutes_needed: float
    """The least running time to replay, for the gains to have intervals."""
    fine_tuning: Gain
    """Of the network as it served, over the first network."""
    attempts: dict[str, int]
    weights: dict[str, float]
    within_tolerance: float
    by_quality: dict[str, Accuracy]
    good_share: float
    """Of the rows with a usable reading of the target."""
    masked: int
    """Real readings that were masked as spikes. They are scored all the same."""
    smallest_fault: float | None
    """The smallest fault of the meter that the inputs could expose, as the replay began."""
    quality_minutes: dict[str, float]
    reason_minutes: dict[str, float]
    gap_minutes: float
    """Time with no readings at all, which the engine jumped over."""
    trends: dict[str, Trend]
    limits: tuple[float, float]
    """The sensor's `spec` on average, or else the range of the middle 90 % of the readings."""
    crossings: dict[str, Crossings]
    inputs: InputGains


def score(result: Backtest) -> Scores:
    settings, readings = result.settings, result.table[:, 0]
    horizon, minutes, block = settings.steps, settings.period / 60_000, block_length(settings.steps)
    measured = np.isfinite(readings)
    low, high = settings.limits(result.table).T if settings.spec else _usual_range(readings)
    limits = low, high
    moving = pd.Series(readings).rolling(5, min_periods=1).mean().to_numpy()
    smoothers = levels(np.append(result.earlier, readings))[len(result.earlier) :]
    truth, paths = later(result.truths, horizon), _forecasts(result, moving, smoothers, horizon)
    errors, last = {name: path - truth for name, path in paths.items()}, result.names[LAST_VALUE]
    scored, change = np.isfinite(errors[PUBLISHED]), -errors[last]
    to_mean = paths[LONG_RUN] - paths[last]
    reasons = Counter(reason for row in result.reasons for reason in row)
    tolerance = settings.tolerance
    return Scores(
        unit=result.unit,
        horizon=format_duration(settings.horizon),
        first=iso(int(result.times[0])),
        last=iso(int(result.times[-1])),
        network=result.names[NETWORK],
        steps=[_step(result, moving, smoothers, limits, step) for step in range(1, horizon + 1)],
        over_last_value=gain(errors[PUBLISHED], errors[last], block),
        over_moving_mean=gain(errors[PUBLISHED], errors[MOVING_MEAN], block),
        over_simple=gain(errors[PUBLISHED], errors[SIMPLE], block),
        over_long_run=gain(errors[PUBLISHED], errors[LONG_RUN], block),
        minutes_needed=origins_needed(horizon) * minutes,
        fine_tuning=gain(errors[result.names[NETWORK]], errors[UNTUNED], block),
        attempts=dict(Counter(each.outcome for each in result.jobs if each.outcome != "trained")),
        weights={name: mean(result.weights[:, m]) for m, name in enumerate(result.names)},
        within_tolerance=mean(np.abs(errors[PUBLISHED][scored]) <= tolerance) if tolerance else np.nan,
        by_quality={
            name: _accuracy(result, horizon, result.quality == name) for name in ("good", "uncertain")
        },
        good_share=mean(result.quality[measured] == "good"),
        masked=int((np.isfinite(result.truths) & ~measured).sum()),
        smallest_fault=(result.trained.meter_check or {}).get("smallest_fault"),
        quality_minutes={
            name: int((result.quality == name).sum()) * minutes for name in ("good", "uncertain", "bad")
        },
        reason_minutes={reason: rows * minutes for reason, rows in reasons.most_common()},
        gap_minutes=(int(np.ptp(result.times)) // settings.period + 1 - len(readings)) * minutes,
        trends={
            name: Trend(
                *(int((called & hit).sum()) for hit in (True, sign * change > 0, to_mean * change > 0))
            )
            for name, sign in (("rising", 1), ("falling", -1))
            for called in [scored & (result.trend == sign)]
        },
        limits=(mean(low), mean(high)),
        crossings={
            PUBLISHED: crossings(readings, result.value.astype(float), limits, horizon, minutes),
            last: crossings(readings, paths[last][:, None], limits, horizon, minutes),
        },
        inputs=input_gains(result),
    )


def _usual_range(readings: Floats) -> Floats:
    known = readings[np.isfinite(readings)]
    return np.tile(np.quantile(known, [0.05, 0.95]) if len(known) else [np.nan] * 2, (len(readings), 1)).T


def _forecasts(result: Backtest, moving: Floats, smoothers: Floats, step: int) -> dict[str, Floats]:
    """Give every forecaster's value for one step, NaN wherever nothing was published."""
    value, last = result.value[:, step - 1], result.members[:, LAST_VALUE, step - 1]
    paths = dict(zip(result.names, result.members[:, :, step - 1].T, strict=True))
    truth = np.where(np.isnan(value), np.nan, later(result.truths, step))
    paths |= {SIMPLE: best_simple(smoothers, truth), LONG_RUN: smoothers[:, -1]}
    paths |= {MOVING_MEAN: moving, UNTUNED: result.untuned[:, step - 1]}
    return {
        name: np.where(np.isnan(value), np.nan, np.where(np.isnan(path), last, path)).astype(float)
        for name, path in ({PUBLISHED: value} | paths).items()
    }


def _step(
    result: Backtest, moving: Floats, smoothers: Floats, limits: tuple[Floats, Floats], step: int
) -> Step:
    truth, paths = later(result.truths, step), _forecasts(result, moving, smoothers, step)
    return Step(
        step=step,
        minutes=step * result.settings.period / 60_000,
        published=_accuracy(result, step, np.isfinite(truth)),
        excursion_coverage=_accuracy(
            result, step, (truth < later(limits[0], step)) | (truth > later(limits[1], step))
        ).coverage,
        mae={name: mean(np.abs(path - truth)) for name, path in paths.items()},
        jitter={name: mean(np.abs(np.diff(paths[name]))) for name in (PUBLISHED, result.names[LAST_VALUE])},
    )


def _accuracy(result: Backtest, step: int, chosen: Bools) -> Accuracy:
    truth = later(result.truths, step)
    chosen = chosen & np.isfinite(truth + result.value[:, step - 1])
    value, lower, upper = (paths[chosen, step - 1] for paths in (result.value, result.lower, result.upper))
    truth = truth[chosen]
    return Accuracy(
        origins=len(truth),
        mae=mean(np.abs(value - truth)),
        rmse=mean((value - truth) ** 2) ** 0.5,
        last_value_mae=mean(np.abs(result.members[chosen, LAST_VALUE, step - 1] - truth)),
        coverage=mean((lower <= truth) & (truth <= upper)),
        width=mean(upper - lower),
    )
