"""A review in a few sentences that a manager can read."""

import math

from softgauge.backtest.verdict import HONEST_COVERAGE, change, in_units, number, percent
from softgauge.reasons import in_words
from softgauge.review.loop import OUTSIDE, LoopScores
from softgauge.review.scores import Review


def hours(minutes: float) -> str:
    return f"{minutes:,.0f} min" if minutes < 120 else f"{minutes / 60:,.1f} h"


def findings(review: Review) -> list[str]:
    time, good, lab, unit = review.availability, review.errors["good"], review.lab, in_units(review.unit)
    losses = {in_words(why): spent for why, spent in time.reasons.items() if not why.startswith("stopped:")}
    losses |= {"No forecast was issued": time.not_served} if time.not_served else {}
    said = [f"It could be acted on {percent(time.good_share)} of the time that the plant ran."]
    if losses:
        most = max(losses, key=lambda why: losses[why])
        said[0] += f" The main loss, of {hours(losses[most])}: {most.rstrip('.')}."
    if good.forecasts:
        simple = good.over_simple
        standing = (
            "better than"
            if simple.low > 0
            else "worse than"
            if simple.high < 0
            else "not clearly better than"
        )
        said += [
            f"{review.horizon} ahead, its good forecasts were off by {number(good.mae)}{unit} on average, "
            f"against {number(good.last_value_mae)} for the last reading. That is {standing} the best that "
            f"smoothing the meter gives, {number(good.simple_mae)}.",
            f"Its 90 % interval held {percent(good.coverage)} of the readings"
            + (", which is too few." if good.coverage < HONEST_COVERAGE else "."),
        ]
    if math.isfinite(review.in_spec):
        said.append(f"The meter read within specification {percent(review.in_spec)} of the time.")
    if lab and lab.paired and lab.beside == "meter":
        side = "above" if lab.offset >= 0 else "below"
        said.append(
            f"Over {lab.paired:,} samples the laboratory read {number(abs(lab.offset))}{unit} "
            f"{side} the meter."
        )
    elif lab and lab.paired:
        said.append(
            f"Over {lab.paired:,} samples the estimate was off by {number(lab.mae)}{unit} on average: "
            f"{change(lab.over_last_result)} than holding the last result."
        )
    return said + (_about_loop(review.loop, unit) if review.loop and review.loop.overall.minutes else [])


def _about_loop(loop: LoopScores, unit: str) -> list[str]:
    followed, other = loop.followed, loop.not_followed
    if not loop.told_by:
        said = ["Whether its advice was followed is not known; set control.mode or control.input_setpoint."]
    else:
        said = [f"Its advice was followed {percent(followed.minutes / loop.overall.minutes)} of the time."]
    if math.isfinite(followed.spread + other.spread):
        said[0] += (
            f" The spread was then {number(followed.spread)}{unit}, against {number(other.spread)} otherwise."
        )
    spell, when = (
        (followed, "With advice followed") if math.isfinite(followed.spread) else (loop.overall, "As run")
    )
    rooms = {"high": spell.room_above, "low": spell.room_below}
    if nearer := [
        f"{number(room)}{unit} nearer the {side} limit" for side, room in rooms.items() if room > 0
    ]:
        said.append(
            f"{when}, the setpoint could stand {', or '.join(nearer)}, "
            f"with {percent(OUTSIDE)} of readings beyond it."
        )
    elif all(map(math.isfinite, rooms.values())):
        said.append(f"{when}, there was no room to move the setpoint toward either limit.")
    return said
