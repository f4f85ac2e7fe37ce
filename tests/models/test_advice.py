"""The advisor, with a valve that follows it or does not."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from softgauge_models.control.advice import Advisor, Situation

LOW, HIGH, MOVE = 1.36, 1.54, 0.005


class Valve:
    def __init__(self, lag=3.0, noise=0.001, *, tagged=False):
        self.advisor, self.random = Advisor(LOW, HIGH, MOVE), np.random.default_rng(0)
        self.share, self.noise, self.tagged = -math.expm1(-1 / lag), noise, tagged
        self.setpoint = self.value = 1.45
        self.offset = 0.0

    def run(self, rows, wanted, *, follow=True, stuck=False, **situation):
        advice = []
        for _ in range(rows):
            self.value += 0 if stuck else self.share * (self.setpoint - self.value)
            measured = self.value + self.offset + self.noise * self.random.normal()
            setpoint = self.setpoint if self.tagged else math.nan
            value, self.limited = self.advisor.advise(Situation(wanted, measured, setpoint, **situation))
            self.setpoint = value if follow and not math.isnan(value) else self.setpoint
            advice.append(value)
        return np.array(advice)


@given(st.integers(0, 999), st.booleans())
def test_advice_keeps_to_its_limits_and_its_move_limit_whatever_happens(seed, tagged):
    random, valve = np.random.default_rng(seed), Valve(tagged=tagged)
    advice = []
    for _ in range(30):
        follow, stuck, may_raise, may_lower = (random.random(4) < [0.7, 0.2, 0.8, 0.8]).tolist()
        wanted = random.uniform(1.2, 1.7)
        advice += [
            *valve.run(12, wanted, follow=follow, stuck=stuck, may_raise=may_raise, may_lower=may_lower)
        ]
    assert LOW <= np.nanmin(advice) <= np.nanmax(advice) <= HIGH
    assert np.nanmax(np.abs(np.diff(advice))) <= MOVE + 1e-12


@pytest.mark.parametrize("tagged", [False, True])
@pytest.mark.parametrize("lag", [0.1, 3, 6])
def test_a_valve_that_follows_is_led_at_nearly_the_full_rate_and_settles(lag, tagged):
    valve = Valve(lag, tagged=tagged)
    valve.run(100, 1.45)
    assert valve.run(15, 1.50)[-1] > 1.49
    assert valve.run(200, 1.50)[-50:] == pytest.approx(1.50, abs=0.0025)
    assert not valve.limited


@pytest.mark.parametrize("tagged", [False, True])
@pytest.mark.parametrize("fault", [{"follow": False}, {"stuck": True}])
def test_advice_stays_a_move_ahead_of_an_input_that_does_not_follow(fault, tagged):
    valve = Valve(tagged=tagged)
    valve.run(100, 1.45)
    lead = valve.run(3000, 1.53, **fault)[30:] - valve.value
    assert np.median(lead) == pytest.approx(MOVE, rel=0.25)
    assert lead.max() < 2 * MOVE
    assert valve.limited


@pytest.mark.parametrize("tagged", [False, True])
@pytest.mark.parametrize("offset", [-0.02, -0.006, 0.003, 0.02])
def test_a_gauge_that_disagrees_with_the_setpoint_causes_no_runaway(offset, tagged):
    valve = Valve(tagged=tagged)
    valve.offset = offset
    wander = 1.45 + 0.006 * np.sin(np.arange(900) / 8)
    readings = [valve.run(1, wanted)[0] + offset for wanted in wander]
    assert np.abs(readings - wander).max() < abs(offset) + 0.02
    assert np.mean((readings - wander)[-300:]) == pytest.approx(0, abs=0.001)


def test_in_manual_advice_tracks_the_operator_so_that_auto_starts_without_a_bump():
    valve = Valve(tagged=True)
    valve.run(50, 1.40)
    valve.setpoint = 1.48
    assert valve.run(2, 1.40, follow=False, manual=True) == pytest.approx(1.475)
    assert valve.run(1, 1.40) == pytest.approx(1.475)


@pytest.mark.parametrize("tagged", [False, True])
def test_a_constraint_bars_one_direction_and_does_not_push(tagged):
    valve = Valve(tagged=tagged)
    valve.run(100, 1.45)
    barred = valve.run(500, 1.50, may_raise=False)
    assert barred.max() <= 1.4505
    assert barred.min() > 1.446
    assert valve.run(30, 1.42, may_raise=False)[-1] == pytest.approx(1.42, abs=0.003)


def test_there_is_no_advice_when_the_limits_lie_toward_a_constraint():
    valve = Valve()
    valve.setpoint = valve.value = 1.33
    assert np.isnan(valve.run(5, 1.45, may_raise=False)).all()
