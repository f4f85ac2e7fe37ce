"""The simulated plants under advice from the whole engine, in good times and bad."""

import copy
import math

import numpy as np
import pytest

from softgauge.simulator import Operator, Thickener, Washery
from tests.closed_loop import Advised, run

pytestmark = pytest.mark.full

HISTORY, MOVE = 4320, 0.005
CALM = 0.13
"""An RMS deviation that the undisturbed loop stays under, and that the operator does not reach."""


@pytest.fixture(scope="module")
def trained():
    return Advised(Washery(2, daily_stop=False), HISTORY, fine_tune_every="30d")


@pytest.fixture
def loop(trained):
    advised = copy.deepcopy(trained)
    run(advised.plant, advised, 60)
    return advised


def go(advised, minutes, each_minute=lambda readings: None):
    result = run(advised.plant, advised, minutes, each_minute)
    steps = np.abs(np.diff(result.advice))
    assert (steps[np.isfinite(steps)] <= MOVE + 1e-12).all()
    return result


def recovers(advised):
    result = go(advised, 200)[80:]
    return result.rms < CALM and np.isfinite(result.advice).mean() > 0.9


def test_advice_halves_the_operators_deviation_and_leaves_no_offset(loop):
    twin = copy.deepcopy(loop.plant)
    advised, operated = go(loop, 900), run(twin, Operator(twin), 900)
    assert advised.rms < CALM < operated.rms
    assert advised.rms < 0.5 * operated.rms
    assert abs(advised.error.mean()) < 0.03


@pytest.mark.parametrize("inputs", [["density", "raw_ash"], ["density"]])
@pytest.mark.parametrize(("gain", "dead_time"), [(14, "16min"), (56, "16min"), (28, "12min"), (28, "20min")])
def test_a_wrong_response_still_settles_after_a_product_change(gain, dead_time, inputs):
    wrong = {"gain": gain, "dead_time": dead_time, "lag": "40s"}
    advised = Advised(
        Washery(2, daily_stop=False), 1500, wrong, inputs=inputs, network={"epochs": 6}, fine_tune_every="30d"
    )
    advised.plant.wanted -= 0.6
    assert go(advised, 700)[400:].rms < 0.2


def test_a_meter_failure_is_held_through(loop):
    loop.plant.meter_failed = True
    assert np.isnan(go(loop, 120).advice).all()
    loop.plant.meter_failed = False
    assert recovers(loop)


def test_after_a_stop_there_is_no_advice_until_coal_has_reached_the_meter(loop):
    loop.plant.stopped = True
    assert np.isnan(go(loop, 90).advice).all()
    loop.plant.stopped, held = False, loop.plant.setpoint
    advice = go(loop, 60).advice
    first = np.flatnonzero(np.isfinite(advice))[0]
    assert first > loop.plant.dead_time
    assert abs(advice[first] - held) < 1.1 * MOVE
    assert recovers(loop)


def test_a_product_change_is_followed_without_overshoot(loop):
    loop.plant.wanted -= 0.9
    error = go(loop, 120).error
    assert error.min() > -0.25
    assert np.abs(error[40:]).max() < 0.25


@pytest.mark.parametrize("fault", ["ignored", "stuck"])
def test_eight_hours_without_effect_wind_nothing_up(loop, fault):
    loop.following, loop.plant.valve_stuck = fault != "ignored", fault == "stuck"
    loop.plant.wanted -= 1.5
    result = go(loop, 480)[20:]
    assert np.nanmax(np.abs(result.advice - result.measured.mean())) < 2 * MOVE
    loop.following, loop.plant.valve_stuck = True, False
    assert recovers(loop)


@pytest.mark.parametrize("believed", [True, False], ids=["the DCS controls on it", "only we read it"])
def test_a_drifting_gauge_leaves_little_offset_until_it_is_doubted(loop, believed):
    """In a day its error is worth 0.56 % ash, and could as well be the ash meter's."""
    start = loop.plant.minute

    def drift(readings):
        error = 0.02 * (loop.plant.minute - start) / 1440
        if believed:
            loop.plant.gauge_error = error
        else:
            readings["density"] += error

    result = go(loop, 1440, drift)
    advised = result[np.isfinite(result.advice)][480:]
    assert len(advised.error) > 240
    assert advised.rms < CALM
    assert abs(advised.error.mean()) < 0.05
    assert "inconsistent:clean_ash" in loop.issued.forecast(-1).reasons


def test_a_lost_density_gauge_withdraws_the_advice(loop):
    result = go(loop, 200, lambda readings: readings.update(density=math.nan))
    assert np.isnan(result.advice[10:]).all()
    assert loop.issued.forecast(-1).quality == "uncertain"
    assert recovers(loop)


def test_learning_and_rebuilding_on_the_loops_own_data_keep_the_response():
    advised = Advised(Washery(2, daily_stop=False), 2000, fine_tune_every="30min")
    response = advised.response
    before = go(advised, 300)
    assert len(advised.sensor.status().jobs) > 5
    assert advised.response == response
    advised.sensor.rebuild()
    assert advised.response.gain == pytest.approx(response.gain, rel=0.2)
    assert abs(go(advised, 1).advice[0] - before.advice[-1]) <= MOVE + 1e-12


def test_the_thickener_is_steadied_and_a_constraint_stops_the_pump_from_slowing():
    limit = {"constraints": [{"tag": "rake_torque", "direction": "lowers", "at_most": 40}]}
    advised = Advised(Thickener(1), 5760, limit, fine_tune_every="30d")
    twin = copy.deepcopy(advised.plant)
    assert run(advised.plant, advised, 900)[120:].rms < 0.6 * run(twin, Operator(twin), 900)[120:].rms
    advised.plant.wanted, torque = 67, []
    result = run(advised.plant, advised, 400, lambda readings: torque.append(readings["rake_torque"]))
    breached = np.array(torque[1:]) > 40.001
    assert breached.sum() > 30
    assert (np.diff(result.setpoint)[breached] >= 0).all()
