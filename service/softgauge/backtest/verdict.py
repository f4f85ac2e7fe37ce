"""Answer "should I trust this?" in plain words."""

import math
from dataclasses import dataclass

from softgauge.backtest.evidence import Gain, about
from softgauge.backtest.inputs import InputGains
from softgauge.backtest.scores import LONG_RUN, SIMPLE, Scores

HONEST_COVERAGE = 0.85
MOSTLY_GOOD = 0.8
WORTH_HAVING = 0.01
"""A gain must be above this beyond doubt. Smoothers differ by as much among themselves."""


@dataclass(frozen=True)
class Verdict:
    trusted: bool
    headline: str
    findings: list[str]


def judge(scores: Scores) -> Verdict:
    trusted, headline = _answer(scores)
    return Verdict(trusted, headline, _findings(scores) if scores.steps[-1].published.origins else [])


def number(value: float, digits: int = 3) -> str:
    """Spell a figure to so many digits, whatever its size."""
    if not math.isfinite(value):
        return "n/a"
    return f"{value:,.{max(0, digits - 1 - math.floor(math.log10(abs(value)))) if value else 0}f}"


def in_units(unit: str) -> str:
    """Give what follows a difference in this unit."""
    return " percentage points" if unit == "%" else f" {unit}".rstrip()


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
        (
            math.isnan(skill.low),
            f"Too early to say: replay at least {about(round(scores.minutes_needed * 60_000))} of running.",
        ),
        (skill.high < 0, "No: repeating the last reading does better."),
        (skill.low <= 0, "Not shown: it is not clearly better than repeating the last reading."),
        (
            not scores.over_long_run.low > WORTH_HAVING,
            "Not shown: it is not clearly better than the target's long-run level.",
        ),
        (
            not scores.over_simple.low > WORTH_HAVING,
            "Not shown: it beats the last reading, but not clearly what smoothing the meter would give.",
        ),
        (
            end.coverage < HONEST_COVERAGE,
            "With care: it beats the simple forecasts, but its interval is too narrow.",
        ),
        (
            scores.good_share < MOSTLY_GOOD,
            "With care: it beats the simple forecasts, but is often not marked good; see the reasons.",
        ),
    )
    for holds, headline in doubts:
        if holds:
            return False, headline
    return True, "Yes, on this history: it beats every simple forecast, and its interval holds."


def _findings(scores: Scores) -> list[str]:
    step, unit = scores.steps[-1], in_units(scores.unit)
    end, trends = step.published, scores.trends.values()
    called, right = sum(trend.called for trend in trends), sum(trend.right for trend in trends)
    findings = [
        f"{scores.horizon} ahead, the forecast is off by {number(end.mae)}{unit} on average; "
        f"the last reading by {number(end.last_value_mae)}, "
        f"the long-run level by {number(step.mae[LONG_RUN])}, "
        f"and the best smoother or mix of them by {number(step.mae[SIMPLE])}.",
        f"Over {end.origins:,} forecasts its error is {change(scores.over_last_value)} than the last "
        f"reading's, and {change(scores.over_simple)} than that best simple forecast's.",
        _say_inputs(scores.inputs),
        f"Its 90 % interval, {number(end.width)}{unit} wide, held {percent(end.coverage)} of the readings.",
        f"It was marked good {percent(scores.good_share)} of the time that the meter gave a usable reading.",
        f"It said rising or falling {percent(called / end.origins)} of the time"
        + (
            f", and was right in {percent(right / called)} of those calls; calling a return to the long-run "
            f"level would have been right in {percent(sum(each.right_by_mean for each in trends) / called)}."
            if called
            else "."
        ),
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


def _say_inputs(inputs: InputGains) -> str:
    if not inputs.each:
        return "It is forecast from its own past, and from a loop's input if it has one."
    together = inputs.together or next(iter(inputs.each.values()))
    if not together.low > 0:
        return f"The inputs add nothing that is clear: with them the error is {change(together)}."
    helpful = sorted((each.value, tag) for tag, each in inputs.each.items() if each.low > 0)[::-1]
    named = ", ".join(f"{tag} saves {percent(value)}" for value, tag in helpful[:3])
    return f"The inputs make the error {change(together)}" + (
        f"; {named}." if inputs.together and named else "."
    )
