"""Identification, on a linear plant that shares nothing with the simulator."""

import numpy as np
import pytest

from softgauge_models.control.identification import identify
from softgauge_models.control.response import Overrides
from softgauge_models.errors import DataError

RAISES = Overrides(1)


def record(rule, rows=5000, gain=30.0, dead_time=14, seed=0):
    """Give the target, the input and a measured disturbance. `rule(t, target so far)` is the next move."""
    noise = np.random.default_rng(seed).normal(size=(5, rows))
    target, moved, feed = np.zeros((3, rows))
    setpoint = effect = drift = 0.0
    for t in range(40, rows):
        moved[t] = moved[t - 1] + 0.4 * (setpoint - moved[t - 1])
        feed[t] = 0.99 * feed[t - 1] + 0.25 * noise[0, t]
        drift = 0.997 * drift + 0.01 * noise[1, t]
        effect += 0.7 * (gain * moved[t - dead_time] + 0.15 * feed[t - 18] - effect)
        target[t] = effect + drift + 0.08 * noise[2, t]
        setpoint = np.clip(setpoint + rule(t, target[: t + 1]), -0.09, 0.09)
    return 11 + target, 1.45 + moved + 0.001 * noise[3], 27 + feed + 0.4 * noise[4]


def operator(t, target):
    return -0.005 * round(4 * target[-10:].mean()) if t % 37 == 0 else 0


def pi(t, target):
    return -0.015 * (target[-1] - target[-2]) - 0.001 * target[-1]


def found(target, moved, given=RAISES, **others):
    return identify(target, moved, others, np.isfinite(target), given, 16)


@pytest.fixture(scope="module")
def operated():
    return record(operator)


@pytest.mark.parametrize("rule", [operator, pi])
def test_feedback_hides_the_gain_from_a_regression_but_not_from_identification(rule):
    target, moved, feed = record(rule)
    assert np.polyfit(moved[:-14], target[14:], 1)[0] < 10
    result = found(target, moved, feed=feed)
    assert result.response.gain == pytest.approx(30, rel=0.2)
    assert result.response.dead_time == pytest.approx(14, abs=2)
    assert result.intervals[0, 0] < result.response.gain < result.intervals[0, 1]
    assert result.others["feed"].dead_time == pytest.approx(18, abs=2)


def test_spikes_gaps_and_idle_inputs_change_little(operated):
    target, moved, feed = (values.copy() for values in operated)
    target[::311] += 3
    target[::53] = moved[::47] = target[2000:2300] = moved[3000:3100] = np.nan
    result = found(target, moved, feed=feed, flat=np.ones(5000), dead=np.full(5000, np.nan))
    assert result.response.gain == pytest.approx(30, rel=0.2)
    assert list(result.others) == ["feed"]


def test_a_change_of_unit_only_rescales_the_gain(operated):
    target, moved, feed = operated
    usual, scaled = found(target, moved, feed=feed), found(target / 100, moved * 1000, feed=feed * 1e-4)
    assert scaled.response.gain == pytest.approx(usual.response.gain / 1e5)
    assert scaled.response.dead_time == usual.response.dead_time


def test_an_input_that_answers_to_the_control_input_takes_no_credit(operated):
    target, moved, feed = operated
    pressure = np.convolve(moved, np.ones(5), "same")[np.arange(5000) - 10]
    assert list(found(target, moved, feed=feed, pressure=pressure).others) == ["feed"]


def test_given_values_win(operated):
    target, moved, feed = operated
    response = found(target, moved, Overrides(1, gain=25.0, dead_time=13), feed=feed).response
    assert (response.gain, response.dead_time) == (25, 13)


@pytest.mark.parametrize("rule", [operator, pi])
def test_an_input_with_no_effect_is_not_given_one(rule):
    target, moved, feed = record(rule, gain=0)
    with pytest.raises(DataError):
        found(target, moved, feed=feed)


def test_it_says_why_it_cannot_tell(operated):
    target, moved, feed = operated
    turncoat = np.r_[target[:2500], 22 - target[2500:]]
    cases = {
        "no clear mark": lambda: found(*record(lambda *_: 0)[:2]),
        "rows can be used": lambda: found(target[:200], moved[:200]),
        "other way": lambda: found(target, moved, Overrides(-1), feed=feed),
        "in step with twin": lambda: found(target, moved, twin=np.roll(moved, -3)),
        "sign|no clear mark": lambda: found(turncoat, moved),
        "clear mark": lambda: found(np.full(5000, 11.0), np.full(5000, 1.45)),
    }
    for message, case in cases.items():
        with pytest.raises(DataError, match=message):
            case()
