"""Score what was served. These classes are the layout of `report.json`, where NaN is written as null."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from softgauge.backtest.evidence import Gain, block_length, gain, mean
from softgauge.review.lab import LabScores, lab_scores
from softgauge.review.loop import LoopScores, in_spec, loop_scores
from softgauge.review.served import Served
from softgauge_connectors.times import format_duration, iso
from softgauge_models.arrays import Bools, Floats
from softgauge_models.simple_forecasts import best_simple, levels

WORST = 5
_ROUTINE = ("promoted", "refused", "skipped")
"""Outcomes of fine-tunes, which are counted and not listed."""


@dataclass(frozen=True)
class Availability:
    """In minutes. The first five add up to the period."""

    good: float
    uncertain: float
    bad: float
    stopped: float
    not_served: float
    """No forecast was stored: the service was down, or no tag was read for long."""
    good_share: float
    """Of all the time in which the plant is not known to have been stopped."""
    reasons: dict[str, float]


@dataclass(frozen=True)
class Errors:
    """Mean absolute errors at the full horizon, all on the same forecasts."""

    forecasts: int
    mae: float
    bias: float
    """The mean of forecast less truth."""
    coverage: float
    last_value_mae: float
    long_run_mae: float
    simple_mae: float
    over_last_value: Gain
    over_simple: Gain


@dataclass(frozen=True)
class Miss:
    issued_at: str
    target_time: str
    value: float
    lower: float
    upper: float
    truth: float


@dataclass(frozen=True)
class Models:
    first_version: int
    last_version: int
    jobs: dict[str, int]
    changes: list[dict[str, str]]
    """Trainings from nothing, rollbacks, failures, doubts, and what people did."""


@dataclass(frozen=True)
class Review:
    unit: str
    horizon: str
    start: str
    end: str
    availability: Availability
    errors: dict[str, Errors]
    """For `good` and for `uncertain` forecasts."""
    worst_good_misses: list[Miss]
    in_spec: float
    """The share of real readings that were inside the limits of their time."""
    lab: LabScores | None
    models: Models
    loop: LoopScores | None


def review(served: Served) -> Review:
    forecasts, smoothers = served.forecasts, levels(served.rows.table[:, 0])
    smoothers = served.at(forecasts["issued_at"].to_numpy(), smoothers)
    truth, quality = served.at(forecasts["target_time"].to_numpy(), served.truths), forecasts["quality"]
    return Review(
        unit=served.unit,
        horizon=format_duration(served.settings.horizon) if served.settings.horizon else "",
        start=iso(served.start),
        end=iso(served.end),
        availability=_availability(served),
        errors={
            name: _errors(served, smoothers, np.where(quality == name, truth, np.nan))
            for name in ("good", "uncertain")
        },
        worst_good_misses=_worst(served, truth, (quality == "good").to_numpy()),
        in_spec=mean(in_spec(served)),
        lab=lab_scores(served),
        models=_models(served),
        loop=loop_scores(served) if served.settings.control else None,
    )


def states(served: Served) -> list[str]:
    """Give each forecast's quality, or "stopped"."""
    pairs = zip(served.forecasts["quality"].tolist(), served.forecasts["reasons"].tolist(), strict=True)
    return ["stopped" if why and why[0].startswith("stopped:") else quality for quality, why in pairs]


def _availability(served: Served) -> Availability:
    spent, reasons = Counter[str](), Counter[str]()
    periods, whys = served.forecasts["period"].tolist(), served.forecasts["reasons"].tolist()
    for state, period, why in zip(states(served), periods, whys, strict=True):
        spent[state] += period
        for reason in why:
            reasons[reason] += period
    whole = max(served.end - served.start, spent.total())
    return Availability(
        **{state: spent[state] / 60_000 for state in ("good", "uncertain", "bad", "stopped")},
        not_served=(whole - spent.total()) / 60_000,
        good_share=spent["good"] / running if (running := whole - spent["stopped"]) else np.nan,
        reasons={reason: time / 60_000 for reason, time in reasons.most_common()},
    )


def _errors(served: Served, smoothers: Floats, truth: Floats) -> Errors:
    truth = np.where(np.isnan(served.column("value") + smoothers[:, 0]), np.nan, truth)
    read = served.at(served.forecasts["issued_at"].to_numpy(), served.truths)  # a spike too, as export has it
    said = (served.column("value"), np.where(np.isnan(read), smoothers[:, 0], read), smoothers[:, -1])
    ours, last, long_run, simple = (each - truth for each in (*said, best_simple(smoothers, truth)))
    scored, block = np.isfinite(truth), block_length(served.settings.steps)
    return Errors(
        forecasts=int(scored.sum()),
        mae=mean(abs(ours)),
        bias=mean(ours),
        coverage=mean(((served.column("lower") <= truth) & (truth <= served.column("upper")))[scored]),
        last_value_mae=mean(abs(last)),
        long_run_mae=mean(abs(long_run)),
        simple_mae=mean(abs(simple)),
        over_last_value=gain(ours, last, block),
        over_simple=gain(ours, simple, block),
    )


def _worst(served: Served, truth: Floats, good: Bools) -> list[Miss]:
    """Take each from another episode, more than a horizon from the others."""
    sizes, found = np.nan_to_num(abs(served.column("value") - truth)) * good, list[Miss]()
    issued, due = served.forecasts["issued_at"].to_numpy(), served.forecasts["target_time"].to_numpy()
    while len(found) < WORST and sizes.any():
        row = int(sizes.argmax())
        value, lower, upper = (float(served.column(name)[row]) for name in ("value", "lower", "upper"))
        found.append(Miss(iso(int(issued[row])), iso(int(due[row])), value, lower, upper, float(truth[row])))
        sizes[abs(issued - issued[row]) <= due[row] - issued[row]] = 0
    return found


def _models(served: Served) -> Models:
    jobs, changes = Counter[str](), []
    for entry in served.entries:
        what = entry.detail.get("outcome", entry.action)
        if entry.action == "training":
            jobs[what] += 1
        if what not in _ROUTINE and not entry.action.startswith(("write", "lab")):
            why = str(entry.detail.get("why", ""))
            changes.append({"time": iso(entry.time), "who": entry.who, "what": what, "why": why})
    versions = served.forecasts["version"]
    return Models(int(versions.iloc[0]), int(versions.iloc[-1]), dict(jobs), changes)
