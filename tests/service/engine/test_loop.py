"""The loop on its own, with the last reading of the disturbance standing in for the forecast."""

import pickle

import numpy as np
import pandas as pd
import pytest
from pydantic import ValidationError

from softgauge.config import load_config
from softgauge.config.control import ControlSettings
from softgauge.config.sensor import SensorSettings
from softgauge.engine.control.loop import WITHHELD, Loop
from softgauge.engine.replay import checked_rows
from softgauge.simulator import Thickener, Washery, operate
from softgauge_connectors.errors import InputError
from softgauge_connectors.reading import Series

BASE = {
    "input": "density",
    "direction": "raises",
    "setpoint": 11.0,
    "limits": [1.36, 1.54],
    "max_move": 0.005,
}
KNOWN = {"gain": 20, "dead_time": "16min"}
STEADY = {"ash": 11.04, "density": 1.45, "wanted": 11.0, "torque": 30.0, "auto": 1.0, "asked": 1.45}


def loop_for(tags=tuple(STEADY), horizon=16, **changes):
    return Loop(ControlSettings.model_validate(BASE | changes), tags, 60_000, horizon)


def advise(loop, count=1, *, good=True, running_for=999, bias=0.0, forecast=None, **row):
    """Give the last advice, or why there is none, on a plant that stands still."""
    table = np.tile(list((STEADY | row).values()), (loop.lookback - 1 + count, 1))
    paths = np.full((count, 16), forecast or table[0, 0])
    advice = loop.advise(table, paths, *(np.full(count, each) for each in (good, running_for, bias)))
    assert advice.withheld[-1] in ("", *WITHHELD)
    return advice.withheld[-1] or advice.value[-1]


def identified(readings, loop=None, **changes):
    loop = loop or loop_for(tuple(readings), **changes)
    table = np.column_stack(list(readings.values()))
    loop.identify(table, np.ones(len(table), bool))
    return loop


@pytest.fixture(scope="module")
def washed():
    readings = operate(Washery(3, daily_stop=False), 4000)
    return {tag: readings[tag] for tag in ("clean_ash", "density", "raw_ash")}


def test_advice_is_the_value_at_which_what_if_meets_the_setpoint():
    loop = loop_for(**KNOWN)
    value = advise(loop)
    assert value == pytest.approx(1.448)
    table = np.tile(list(STEADY.values()), (loop.lookback, 1))
    assert loop.what_if(table, np.full(16, 11.04), [value])[-2:] == pytest.approx([11.04, 11.0])


def test_each_reason_to_hold_is_named():
    assert advise(loop_for()) == "not_identified"
    assert advise(loop_for(**KNOWN), good=False) == "not_good"
    assert advise(loop_for(**KNOWN), running_for=16) == "starting"
    assert advise(loop_for(**KNOWN), density=np.nan) == "input_fault"
    assert advise(loop_for(**KNOWN, input_setpoint="asked"), asked=np.nan) == "input_fault"
    for wanted in (np.nan, 0.0, 109.0):
        assert advise(loop_for(**KNOWN, setpoint="wanted"), wanted=wanted) == "setpoint_fault"
    assert advise(loop_for(**KNOWN, setpoint="wanted"), wanted=9.5) == pytest.approx(1.445)


def test_the_lab_bias_counts_only_on_the_lab_scale():
    assert advise(loop_for(**KNOWN), bias=0.04) == pytest.approx(1.448)
    assert advise(loop_for(**KNOWN, scale="lab"), bias=0.04) == pytest.approx(1.446)


def test_a_forecast_that_is_always_high_leaves_no_offset():
    assert advise(loop_for(**KNOWN), 3000, ash=11.0, forecast=11.08) == pytest.approx(1.45, abs=1e-4)


@pytest.mark.parametrize(
    ("constraint", "torque", "expected"),
    [
        ({"direction": "lowers", "at_most": 40}, 30, 1.448),
        ({"direction": "lowers", "at_most": 40}, 41, 1.45),
        ({"direction": "lowers", "at_most": 40}, np.nan, 1.45),
        ({"direction": "raises", "at_most": 40}, 41, 1.448),
        ({"direction": "raises", "at_least": 20}, 19, 1.45),
    ],
)
def test_advice_never_moves_toward_a_breached_constraint(constraint, torque, expected):
    loop = loop_for(**KNOWN, constraints=[{"tag": "torque"} | constraint])
    assert advise(loop, torque=torque) == pytest.approx(expected)


def test_in_manual_advice_starts_from_the_actual_setpoint():
    loop = loop_for(**KNOWN, mode="auto", auto_value=4, input_setpoint="asked")
    advise(loop, 5, auto=4)
    assert advise(loop, auto=1, asked=1.459) == pytest.approx(1.454)


def test_blocks_restarts_and_pickling_change_no_advice(washed):
    whole = identified(washed)
    pieces = pickle.loads(pickle.dumps(whole))
    table = np.column_stack(list(washed.values()))

    def through(loop, start, end):
        count, rows = end - start, table[start - loop.lookback + 1 : end]
        paths = np.repeat(rows[-count:, :1], 16, axis=1)
        return loop.advise(
            rows, paths, np.arange(start, end) % 50 > 2, np.full(count, 99), np.zeros(count)
        ).value

    parts = []
    for start, end in ((500, 501), (501, 640), (640, 900)):
        parts += [*through(pieces, start, end)]
        state, pieces = pieces.state(), loop_for(tuple(washed))
        pieces.restore(state)
    assert np.array_equal(parts, through(whole, 500, 900), equal_nan=True)
    assert pieces.description == whole.description


def test_a_response_is_kept_when_newer_history_cannot_tell(washed):
    loop = identified(washed)
    response = loop.response
    identified({tag: values[:200] for tag, values in washed.items()}, loop)
    assert loop.response == response
    assert "kept from an earlier training" in loop.description["summary"]


def test_spikes_of_the_gauge_move_neither_the_effect_nor_the_response(washed):
    spiked = washed | {"density": washed["density"].copy()}
    spiked["density"][100::700], spiked["density"][400::700] = 1.75, 1.53
    clean, loop = identified(washed), identified(spiked)
    assert loop.response.gain == pytest.approx(clean.response.gain, rel=0.05)
    with_spikes, without = (loop.effect(np.column_stack(list(r.values())), 3000) for r in (spiked, washed))
    assert np.abs(with_spikes - without).max() < 0.25


def test_an_input_far_outside_its_range_leaves_the_loop_blind():
    loop = loop_for(**KNOWN)
    table = np.tile(list(STEADY.values()), (loop.lookback, 1))
    table[-10:, 1] = 1.75
    assert loop.input_missing(table, 1).all()


def test_new_limits_do_not_shift_the_effect_that_the_members_learned_around(washed):
    loop, narrowed = identified(washed), loop_for(tuple(washed), limits=[1.44, 1.46])
    narrowed.restore(loop.state())
    table = np.column_stack(list(washed.values()))
    assert np.median(loop.effect(table, 500) - narrowed.effect(table, 500)) == 0


def test_the_config_wins_over_the_history(washed):
    described = identified(washed, gain=25).description
    assert described["gain"] == {"value": 25, "interval": None, "source": "config"}
    assert described["dead_time"]["value"] == pytest.approx(16 * 60, abs=120)


def test_the_step_test_that_is_described_does_tell():
    plant = Washery(5, daily_stop=False)

    def record(setpoints):
        rows = []
        for plant.setpoint in setpoints:
            plant.seam = 0  # a steady feed
            rows.append(plant.step())
        return {tag: np.array([row[tag] for row in rows]) for tag in ("clean_ash", "density")}

    loop = identified(record(np.full(1500, 1.45)))
    assert "by 0.03 in turn, 16 times, holding each for 48min" in loop.description["step_test"]
    identified(record(np.repeat([1.465, 1.435] * 8, 48)), loop)
    assert loop.response.gain == pytest.approx(28, rel=0.2)


def test_the_simulated_thickener_is_identified():
    plant = Thickener(1)
    readings = operate(plant, 5760)
    del readings["underflow_flow_setpoint"]
    changes = {"input": "underflow_flow", "direction": "lowers", "limits": plant.limits, "horizon": 60}
    assert identified(readings, **changes).response.gain == pytest.approx(plant.gain, rel=0.25)


def from_file(data, plant, **control):
    config = load_config(data / plant / "plant.toml")
    ((name, sensor),) = config.sensors.items()
    frame = pd.read_csv(data / plant / "history.csv", index_col=0, parse_dates=True)
    time = frame.index.as_unit("ms").asi8
    readings = {tag: Series(time, frame[tag].to_numpy(), np.ones(len(time), bool)) for tag in frame}
    rows = checked_rows(config, name, readings)[0].training_rows()
    loop = loop_for(sensor.tags, sensor.steps, **control)
    loop.identify(rows.last(len(rows)), rows.learnable)
    return loop


def test_the_reference_washery_is_identified(data):
    response = from_file(data, "washery").response
    assert response.gain == pytest.approx(28, rel=0.2)
    assert response.dead_time == pytest.approx(16, abs=2)


@pytest.mark.parametrize("direction", ["lowers", "raises"])
def test_the_real_thickener_cannot_tell(data, direction):
    loop = from_file(data, "thickener", input="underflow_flow", direction=direction, limits=[40, 150])
    assert loop.response is None
    assert "step test" in loop.description["summary"]


def test_a_wrong_plan_is_named():
    with pytest.raises(InputError, match="unknown input 'ash'"):
        loop_for().check_plan("ash", [1.45])
    with pytest.raises(InputError, match=r"values\[1\] is 1.6, outside"):
        loop_for().check_plan("density", [1.45, 1.6])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"limits": [1.5, 1.4]}, "low below high"),
        ({"gain": 0}, "cannot be 0"),
        ({"gain": -28}, "contradicts"),
        ({"setpoint": True}, "setpoint"),
        ({"constraints": [{"tag": "torque", "direction": "raises"}]}, "at_least, at_most or both"),
        ({"input": "ash"}, "control.input"),
        ({"dead_time": "16h"}, "control.dead_time"),
    ],
)
def test_a_wrong_table_is_refused(change, message):
    with pytest.raises(ValidationError, match=message):
        SensorSettings.model_validate(
            {"model": "emd-lstm", "target": "ash", "horizon": "16min", "control": BASE | change}
        )
