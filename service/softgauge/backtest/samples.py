"""Score an inferential sensor at the samples, and say whether to trust it."""

import math
from collections import Counter
from dataclasses import dataclass

import numpy as np

from softgauge.backtest.estimates import Estimated
from softgauge.backtest.evidence import FEWEST_BLOCKS, Gain, gain, mean
from softgauge.backtest.verdict import (
    HONEST_COVERAGE,
    MOSTLY_GOOD,
    Verdict,
    change,
    in_units,
    number,
    percent,
)
from softgauge.engine.lab.conditions import stamps_of
from softgauge.engine.lab.status import InputEffect
from softgauge_connectors.times import iso
from softgauge_models.arrays import Floats

SAMPLE_BLOCK = 8
"""Samples in a run whose errors say little about the next run's."""
_MOSTLY_ANSWERED = 0.9


@dataclass(frozen=True)
class SampleScores:
    """Errors are over the samples that had an estimate, and whose result was not held aside."""

    first: str
    last: str
    unit: str
    samples: int
    held: int
    answered: float
    mae: float
    last_result_mae: float
    over_last_result: Gain
    coverage: float
    width: float
    good_share: float
    """Of the periods in which the plant was not stopped."""
    reason_minutes: dict[str, float]
    from_inputs: float | None
    inputs: dict[str, InputEffect]
    about_inputs: str


def at_samples(result: Estimated) -> Floats:
    """Give for each sample of the replay: its result, the last that was known as it began, the mean of
    the estimates during it, of their lower and of their upper ends, and its end."""
    counted = [each for each in result.lab if not each.held]
    by_report = sorted(counted, key=lambda each: each.known_at)
    known_at, period = np.array([each.known_at for each in by_report]), result.settings.period
    newest = np.maximum.accumulate([each.sampled_until for each in by_report])
    values, stamps, rows = {each.sampled_until: each.value for each in counted}, result.times // period, []
    for sample in counted:
        first, last = stamps_of((sample.sampled_at, sample.sampled_until), period)
        if stamps[0] <= first and last <= stamps[-1]:
            during = slice(*stamps.searchsorted((first, last + 1)))
            known = known_at.searchsorted(sample.sampled_at, "left")
            ours = [mean(each[during, 0]) for each in (result.value, result.lower, result.upper)]
            rows.append(
                (sample.value, values[newest[known - 1]] if known else math.nan, *ours, sample.sampled_until)
            )
    return np.array(rows).reshape(-1, 6).T


def score_samples(result: Estimated) -> SampleScores:
    truth, last, value, lower, upper, _ = at_samples(result)
    answered, lab = np.isfinite(value), result.trained.lab
    running = np.array([not any(each.startswith("stopped:") for each in why) for why in result.reasons])
    reasons = Counter(reason for why in result.reasons for reason in why)
    return SampleScores(
        first=iso(int(result.times[0])),
        last=iso(int(result.times[-1])),
        unit=result.unit,
        samples=len(truth),
        held=sum(bool(each.held) and each.sampled_at >= result.times[0].item() for each in result.lab),
        answered=mean(answered * 1.0),
        mae=mean(np.abs(value - truth)),
        last_result_mae=mean(np.abs(last - truth)[answered]),
        over_last_result=gain(value - truth, last - truth, SAMPLE_BLOCK),
        coverage=mean(((lower <= truth) & (truth <= upper))[answered] * 1.0),
        width=mean(upper - lower),
        good_share=mean((result.quality == "good")[running] * 1.0),
        reason_minutes={why: rows * result.settings.period / 60_000 for why, rows in reasons.most_common()},
        from_inputs=lab.from_inputs,
        inputs=lab.inputs,
        about_inputs=lab.summary,
    )


def judge_samples(scores: SampleScores) -> Verdict:
    skill, care = scores.over_last_result, "With care: it beats the last result, but"
    doubts = (
        (math.isnan(scores.mae), "Cannot say: no estimate could be checked against a sample."),
        (math.isnan(skill.low), f"Too early to say: replay at least {FEWEST_BLOCKS * SAMPLE_BLOCK} samples."),
        (skill.high < 0, "No: holding the last result does better."),
        (skill.low <= 0, "Not shown: it is not clearly better than holding the last result."),
        (scores.coverage < HONEST_COVERAGE, f"{care} its interval is too narrow."),
        (scores.answered < _MOSTLY_ANSWERED, f"{care} had no estimate for many samples; see the reasons."),
        (scores.good_share < MOSTLY_GOOD, f"{care} is often not marked good; see the reasons."),
    )
    doubt = next((headline for holds, headline in doubts if holds), None)
    unit = in_units(scores.unit)
    findings = [
        f"At the samples, the estimate is off by {number(scores.mae)}{unit} on average, and the last result "
        f"by {number(scores.last_result_mae)}. Both include the laboratory's own error.",
        f"Its error is {change(skill)} than the last result's. It answered {percent(scores.answered)} of "
        f"{scores.samples:,} samples" + (f"; {scores.held:,} more were held aside." if scores.held else "."),
        f"Its 90 % interval, {number(scores.width)}{unit} wide, held {percent(scores.coverage)} of them.",
        f"It was marked good {percent(scores.good_share)} of the time that the plant ran.",
        scores.about_inputs,
    ]
    headline = doubt or "Yes, on this history: it beats the last result, and its interval holds."
    return Verdict(doubt is None, headline, [] if math.isnan(scores.mae) else findings)
