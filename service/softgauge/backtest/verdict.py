"""Answer "should I trust this?" in plain words."""

import math
from dataclasses import dataclass

from softgauge.backtest.evidence import Gain
from softgauge.backtest.scores import MOVING_MEAN, Scores

HONEST_COVERAGE = 0.85
MOSTLY_GOOD = 0.8


@dataclass(frozen=True)
class Verdict:
    trusted: bool
    headline: str
    findings: list[str]


def judge(scores: Scores) -> Verdict:
    trusted, headline = _answer(scores)
    return Verdict(trusted, headline, _findings(scores) if scores.steps[-1].published.origins else [])


def number(value: float) -> str:
    """Spell a figure to three digits, whatever its size."""
    if not math.isfinite(value):
        return "n/a"
    return f"{value:,.{max(0, 2 - math.floor(math.log10(abs(value)))) if value else 0}f}"


def percent(share: float) -> str:
    return f"{100 * share:.1f} %" if math.isfinite(share) else "n/a"


def change(gain: Gain) -> str:
    """Spell a gain as what happens to the error."""
    if math.isnan(gain.value):
        return "not comparable"
    sign, word = (1, "lower") if gain.value >= 0 else (-1, "higher")
    spelled = f"{percent(sign * gain.value)} {word}"
    if math.isnan(gain.low):
        return spelled
    low, high = sorted((100 * sign * gain.low, 100 * sign * gain.high))
    return f"{spelled} ({low:.1f} to {high:.1f})"


def _answer(scores: Scores) -> tuple[bool, str]:
    end, skill = scores.steps[-1].published, scores.over_last_value
    doubts = (
        (end.origins == 0, "Cannot say: no forecast could be checked against a later reading."),
        (end.last_value_mae == 0, "Cannot say: the reading never changed."),
        (math.isnan(skill.low), "Too early to say: replay a longer history."),
        (skill.high < 0, "No: repeating the last reading does better."),
        (skill.low <= 0, "Not shown: it is not clearly better than repeating the last reading."),
        (
            end.coverage < HONEST_COVERAGE,
            "With care: it beats the last reading, but its interval is too narrow.",
        ),
        (
            scores.good_share < MOSTLY_GOOD,
            "With care: it beats the last reading, but is often not marked good; see the reasons.",
        ),
        (
            not scores.over_moving_mean.low > 0,
            "With care: it beats the last reading, but not clearly a mean of the last five.",
        ),
    )
    for holds, headline in doubts:
        if holds:
            return False, headline
    return True, "Yes, on this history: it beats the last reading and a moving mean, and its interval holds."


def _findings(scores: Scores) -> list[str]:
    step, unit = scores.steps[-1], " percentage points" if scores.unit == "%" else f" {scores.unit}".rstrip()
    end, trends = step.published, scores.trends.values()
    called, right = sum(trend.called for trend in trends), sum(trend.right for trend in trends)
    findings = [
        f"{scores.horizon} ahead, the forecast is off by {number(end.mae)}{unit} on average; "
        f"the last reading by {number(end.last_value_mae)}, "
        f"and a mean of the last five by {number(step.mae[MOVING_MEAN])}.",
        f"Its error is {change(scores.over_last_value)} than the last reading's, "
        f"over {end.origins:,} forecasts.",
        f"Its 90 % interval, {number(end.width)}{unit} wide, held {percent(end.coverage)} of the readings.",
        f"It was marked good {percent(scores.good_share)} of the time that the meter gave a usable reading.",
        f"It said rising or falling {percent(called / end.origins)} of the time"
        + (f", and was right in {percent(right / called)} of those calls." if called else "."),
    ]
    if scores.masked:
        findings.append(f"Readings masked as spikes, and scored all the same: {scores.masked:,}.")
    findings.append(
        f"The inputs can expose a fault of the meter from about {scores.smallest_fault:.2g}{unit} up."
        if scores.smallest_fault
        else "The inputs explain too little to expose a fault of the meter; only samples can."
    )
    if math.isfinite(scores.within_tolerance):
        findings.append(
            f"{percent(scores.within_tolerance)} of its errors were within the plant's tolerance."
        )
    return findings
