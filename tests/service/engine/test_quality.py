"""What a trained sensor says when its plant or its meters misbehave."""

import numpy as np
import pytest

from softgauge.config import load_config
from softgauge.engine.replay import checked_rows
from softgauge.engine.training.trainer import in_process
from softgauge.store import Store
from softgauge.store.checkpoints import load_sensor
from tests.service.harness import KNOWN_LOOP, MINUTE, START, rows, timed, washery, write_config

AT = 30
"""The row, counted from the end of the stored day, at which each fault starts."""


@pytest.fixture
def run(trained):
    def run(*changes, edit=("", "")):
        """Each change is a tag, a span of rows after `AT`, and a value or a function of the old ones."""
        values = {tag: array.copy() for tag, array in washery(2880).items()}
        for tag, first, last, new in changes:
            span = slice(1440 + AT + first, 1440 + AT + last)
            values[tag][span] = new(values[tag][span]) if callable(new) else new
        path = write_config(trained)
        path.write_text(path.read_text().replace(*edit))
        config = load_config(path)
        with Store(config.service.state_dir) as store:
            sensor = load_sensor(config, "ash", store, in_process(config), START + 1439 * MINUTE)
        for tag, series in rows(timed(values), 1440, 1600).items():
            there = series.value != MISSING
            sensor.add_series(
                {tag: type(series)(series.time[there], series.value[there], series.good[there])}
            )
        blocks = list(sensor.advance(START + 1599 * MINUTE, learn=False))
        learnable = np.concatenate([issued.block.learnable & issued.block.fresh for issued in blocks])
        return [each for issued in blocks for each in issued][1 + AT :], learnable[1 + AT :]

    return run


MISSING = -999.0


def qualities(forecasts):
    return "".join(forecast.quality[0] for forecast in forecasts)


def test_a_healthy_plant_gives_good_forecasts(run):
    assert qualities(run()[0]).count("g") >= 125


@pytest.mark.parametrize(
    ("value", "reason", "after"),
    [
        (25, "out_of_range", 0),
        (np.nan, "bad_status", 0),
        (MISSING, "stale", 5),
        (lambda v: v[0], "frozen", 8),
    ],
)
def test_a_failed_meter_is_carried_for_a_while_and_never_learned_from(run, value, reason, after):
    forecasts, learnable = run(("clean_ash", 0, 60, value))
    failed = forecasts[after:60]
    assert {forecast.reasons[0] for forecast in failed} == {f"{reason}:clean_ash"}
    assert qualities(failed).startswith("u" * 14)
    assert set(qualities(failed[15:])) == {"b"}
    assert failed[-1].value is None
    assert failed[12].upper - failed[12].lower > failed[0].upper - failed[0].lower
    assert not learnable[2:75].any()
    assert qualities(forecasts[60:77]) == "u" * 15 + "gg"


def flickering(level):
    return lambda values: level(values) + np.random.default_rng(0).normal(0, 0.001, len(values))


@pytest.mark.parametrize(
    ("dead", "doubted_from"),
    [
        (flickering(lambda _: 4.0), 0),
        (4.0, 0),
        (flickering(lambda v: v[0]), 8),
        (lambda v: v[0] + 0.01 * (np.arange(len(v)) // 20 % 2), 8),
    ],
)
def test_a_dead_meter_is_caught_at_its_rail_or_through_its_flicker(run, dead, doubted_from):
    forecasts, learnable = run(("clean_ash", 0, 130, dead))
    assert "g" not in qualities(forecasts[doubted_from:])
    assert forecasts[-1].reasons == ("frozen:clean_ash",)
    assert not learnable[2:].any()


def test_a_meter_that_was_noisy_is_believed_once_it_is_mended(tmp_path):
    ash = washery(2880)["clean_ash"].copy()
    ash[600:840] += np.random.default_rng(0).normal(0, 3, 240)
    _, block = checked_rows(
        load_config(write_config(tmp_path)), "ash", timed(washery(2880) | {"clean_ash": ash})
    )
    assert (block.faults[860:, 0] == 0).mean() > 0.98


def test_a_slow_meter_that_sticks_at_its_rail_is_never_believed(tmp_path):
    ash = washery(2880)["clean_ash"][::10].repeat(10)
    ash[2000:] = 4
    _, block = checked_rows(
        load_config(write_config(tmp_path)), "ash", timed(washery(2880) | {"clean_ash": ash})
    )
    assert block.faults[2000:, 0].all()


def test_silence_does_not_confirm_a_spike(run):
    forecasts, _ = run(("clean_ash", 0, 1, 16), ("clean_ash", 1, 30, MISSING))
    assert "g" not in qualities(forecasts[:30])
    assert max(each.value for each in forecasts[:15]) < 12


def test_one_spike_does_not_move_the_forecast(run):
    clean, (spiked, learnable) = run()[0], run(("clean_ash", 0, 1, lambda v: v + 4))
    assert spiked[0].reasons == ("spike:clean_ash",)
    assert not learnable[0]
    assert qualities(spiked[1:5]) == "gggg"
    assert max(abs(a.value - b.value) for a, b in zip(clean, spiked, strict=True)) < 0.1


def test_a_true_step_is_followed(run):
    clean, stepped = run()[0], run(("clean_ash", 0, 200, lambda v: v + 3))[0]
    assert [forecast.reasons[0] for forecast in stepped[:2]] == ["spike:clean_ash", "step:clean_ash"]
    for row in range(4, 60):
        assert stepped[row].quality != "good" or stepped[row].value - clean[row].value > 2
    assert stepped[30].value - clean[30].value > 2.3


def test_a_short_stop_is_bridged(run):
    forecasts, learnable = run(("feed_rate", 0, 3, 0), ("clean_ash", 0, 3, 5))
    assert qualities(forecasts[:5]) == "uuugg"
    assert forecasts[0].reasons == ("stopped:feed_rate",)
    assert forecasts[2].value > 9
    assert learnable[:4].tolist() == [False, False, False, True]


def test_a_long_stop_is_bad_and_the_start_must_settle(run):
    forecasts, learnable = run(("feed_rate", 0, 40, 0), ("clean_ash", 0, 50, 0))
    assert qualities(forecasts[:66]) == "uuu" + "b" * 47 + "u" * 5 + "g" * 11
    assert forecasts[20].reasons == ("stopped:feed_rate",)
    assert forecasts[45].reasons == ("settling", "out_of_range:clean_ash")
    assert learnable[:66].tolist() == [False] * 55 + [True] * 11


def test_every_running_condition_must_hold_and_wait_out_its_delay(run):
    edit = (
        '{ tag = "feed_rate", above = 100 }',
        '[{ tag = "feed_rate" }, { tag = "density", below = 1.7, delay = "10min" }]',
    )
    forecasts, _ = run(("density", 0, 10, 1.75), ("feed_rate", 60, 70, 0), edit=edit)
    assert qualities(forecasts[:21]) == "uuu" + "b" * 17 + "u"
    assert [forecasts[row].reasons for row in (15, 65)] == [("stopped:density",), ("stopped:feed_rate",)]


def test_a_lost_running_tag_is_never_good(run):
    forecasts, learnable = run(("feed_rate", 0, 40, np.nan))
    assert qualities(forecasts[:40]) == "u" * 15 + "b" * 25
    assert forecasts[30].reasons == ("bad_status:feed_rate",)
    assert not learnable[:40].any()


def test_a_faulty_input_is_masked(run):
    absurd, absent = run(("raw_ash", 0, 60, 7.5e18))[0], run(("raw_ash", 0, 60, np.nan))[0]
    assert [each.value for each in absurd] == [each.value for each in absent]
    assert set(qualities(absurd[:60])) == {"u"}
    assert absurd[10].reasons == ("out_of_range:raw_ash",)


def test_an_input_far_from_all_that_was_seen_is_uncertain(run):
    forecasts, _ = run(("raw_ash", 0, 10, 68))
    assert all("unfamiliar:raw_ash" in each.reasons for each in forecasts[:30])


def test_a_tag_takes_a_meter_out_of_service(run):
    edit = ("range = [4, 20]", 'range = [4, 20], maintenance = "feed_rate"')
    forecasts, _ = run(("feed_rate", 10, 20, np.nan), edit=edit)
    assert {each.reasons[0] for each in forecasts} == {"maintenance:clean_ash"}


@pytest.mark.parametrize("meter", [lambda ash: ash[::12].repeat(12), lambda ash: (2 * ash).round() / 2])
def test_a_slow_or_coarse_meter_is_seldom_called_frozen_and_six_rows_in_seven_are_learned(tmp_path, meter):
    values = washery(2880) | {"clean_ash": meter(washery(2880)["clean_ash"])}
    _, block = checked_rows(load_config(write_config(tmp_path)), "ash", timed(values))
    assert (block.faults[300:, 0] == 0).mean() > 0.97
    assert block.learnable[600:].mean() > 0.85


def test_a_frozen_value_or_a_spike_is_not_given_as_measured(run):
    frozen, _ = run(("clean_ash", 0, 60, lambda v: v[0]))
    assert [(each.measured, each.data_age) for each in frozen[10:12]] == [(None, 600), (None, 660)]
    spiked, _ = run(("clean_ash", 0, 1, lambda v: v + 4))
    assert (spiked[0].measured, spiked[0].data_age, spiked[1].data_age) == (None, 60, 0)


def test_a_meter_that_is_back_is_said_to_be(run):
    forecasts, _ = run(("clean_ash", 30, 60, np.nan))
    assert {each.reasons for each in forecasts[60:75]} == {("settling", "returned:clean_ash")}


def test_a_control_input_that_is_back_is_not_called_stale(run):
    last = "network = { epochs = 6 }"
    forecasts, _ = run(("density", 0, 12, MISSING), edit=(last, last + KNOWN_LOOP))
    assert "stale:density" in forecasts[11].reasons
    assert "returned:density" in forecasts[12].reasons
    assert not any("stale:density" in each.reasons for each in forecasts[12:])
