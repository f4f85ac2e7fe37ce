"""Only measurements are truth: not a held value, and not a point on a historian's straight line."""

import numpy as np
import pandas as pd
import pytest

from softgauge.config import load_config
from softgauge.engine.recording import describe_recording, measurements
from softgauge.engine.replay import checked_rows
from softgauge.reasons import Reason
from softgauge_connectors.reading import Series
from tests.service.harness import timed, washery, write_config

ASH, ROWS = washery(2880)["clean_ash"], np.arange(2880)


def kept(share, seed=0):
    return np.union1d([0, 2879], np.flatnonzero(np.random.default_rng(seed).random(2880) < share))


def deadband(values, band):
    held = values.copy()
    for row in range(1, len(held)):
        held[row] = values[row] if abs(values[row] - held[row - 1]) > band else held[row - 1]
    return held


def series(values, rows=slice(None)):
    whole = timed({"ash": values})["ash"]
    return Series(whole.time[rows], whole.value[rows], whole.good[rows])


def checked(tmp_path, **changed):
    readings = timed(washery(2880)) | {
        k: v if isinstance(v, Series) else series(v) for k, v in changed.items()
    }
    return checked_rows(load_config(write_config(tmp_path)), "ash", readings)[1]


@pytest.mark.parametrize("decimals", [2, 3, 15])
@pytest.mark.parametrize("stored", [kept(0.02), kept(0.1), kept(0.3), ROWS[::10]], ids=len)
def test_an_interpolated_export_is_named_and_cut_back_to_about_its_stored_points(stored, decimals):
    export = series(np.interp(ROWS, stored, ASH[stored]).round(decimals))
    assert "ash is interpolated" in describe_recording("ash", export)
    real = measurements(export)
    assert 0.6 * len(stored) < len(real) < 1.1 * len(stored) + 6
    if decimals == 15:
        assert np.isin(real.time, export.time[stored]).mean() > 0.9


def test_live_readings_after_an_interpolated_history_are_all_kept():
    values = np.r_[np.interp(ROWS, kept(0.05), ASH[kept(0.05)]).round(3), ASH]
    real = measurements(series(values))
    assert np.isin(series(values).time[2900:], real.time).mean() > 0.995
    assert len(real) < 2880 + 400


SMOOTH = pd.Series(ASH).ewm(span=30).mean().ewm(span=30).mean().to_numpy()


@pytest.mark.parametrize(
    "values",
    [
        ASH,
        ASH.round(2),
        ASH.round(1),
        ASH.round(),
        SMOOTH,
        SMOOTH.round(2),
        SMOOTH.round(3),
        ASH[::5].repeat(5),
    ],
)
def test_a_real_meter_is_left_whole_however_smooth_slow_or_coarse(values):
    assert len(measurements(series(values))) == 2880
    assert describe_recording("ash", series(values)) is None


def test_no_real_plants_target_is_taken_for_an_interpolated_one(data):
    for path in sorted(data.glob("plants/*/history.csv")):
        (sensor,) = load_config(path.with_name("plant.toml")).sensors.values()
        target = series(pd.read_csv(path)[sensor.target].to_numpy())
        assert (len(measurements(target)), describe_recording("it", target)) == (len(target), None), path


@pytest.mark.parametrize("export", [series(ASH, kept(0.2)), series(deadband(ASH, 0.2))])
def test_a_compressed_export_is_named(export):
    assert "ash looks compressed" in describe_recording("ash", export)


@pytest.mark.parametrize("meter", [series(ASH, ROWS[::4]), series(ASH[::4].repeat(4).round(3))])
def test_a_held_value_may_be_an_origin_and_is_never_a_measurement(tmp_path, meter):
    block = checked(tmp_path, clean_ash=meter)
    assert not block.fresh[ROWS % 4 > 0].any()
    assert block.fresh[::4].mean() > 0.98
    assert block.learnable[600:].mean() > 0.95


def test_a_coarse_meters_repeats_are_measurements(tmp_path):
    assert checked(tmp_path, clean_ash=(4 * ASH).round() / 4).fresh[300:].mean() > 0.98


@pytest.mark.parametrize("on_a_grid", [False, True])
def test_a_compressed_history_does_not_teach_that_the_live_meter_may_stand_still(tmp_path, on_a_grid):
    ash = np.r_[deadband(ASH[:2000], 0.25), ASH[2000:2030], np.full(850, ASH[2030])]
    block = checked(
        tmp_path, clean_ash=series(ash, on_a_grid | (ROWS >= 2000) | (np.diff(ash, prepend=0) != 0))
    )
    assert (block.faults[2038:, 0] == Reason.FROZEN).all()


def test_an_input_that_freezes_is_masked_by_default(tmp_path):
    density = washery(2880)["density"].copy()
    density[2000:2600] = 1.5
    faults = checked(tmp_path, density=density).faults[:, 1]
    assert np.flatnonzero(faults).tolist() == list(range(2009, 2600))


@pytest.mark.parametrize(
    "steady",
    [
        np.r_[(1.4 + ROWS[:1500] // 10 % 7 / 100), np.full(1380, 1.45)],
        np.r_[1.4 + ROWS[:1500] // 4 % 2 / 10, np.full(1380, 1.5)],
    ],
    ids=["setpoint", "flag"],
)
def test_a_steady_setpoint_or_flag_is_never_frozen(tmp_path, steady):
    assert not checked(tmp_path, density=steady).faults[:, 1].any()


def test_a_jump_that_an_input_explains_is_followed_and_one_that_none_does_is_a_spike(tmp_path):
    raw = 30 + np.random.default_rng(0).normal(0, 0.3, 2880)
    raw[2000:] += 12
    ash = 5 + 0.2 * np.roll(raw, 16) + np.random.default_rng(1).normal(0, 0.05, 2880)
    ash[2500] += 2.4
    faults = checked(tmp_path, clean_ash=ash, raw_ash=raw).faults[100:, 0]
    assert (100 + np.flatnonzero(faults)).tolist() == [2500]
