"""A doubt of the meter: how it begins and ends, and that it outlives a restart."""

import numpy as np
import pandas as pd
import pytest

import softgauge
from softgauge.errors import Conflict
from softgauge.live.commands import accept
from softgauge.live.lab_results import add_lab_result
from softgauge_connectors.reading import Reading
from softgauge_connectors.times import to_datetime
from tests.service.harness import KNOWN_LOOP, MINUTE, START, TOKEN, Served, washery, write_config
from tests.service.test_plant import running

SOUND = pd.DataFrame(washery(4800), pd.date_range(to_datetime(START), periods=4800, freq="min"))
AT = 3000
DOUBT = "inconsistent:clean_ash"


def lying(tag="clean_ash", by=1.5, until=None):
    history = SOUND.copy()
    history.iloc[AT:until, history.columns.get_loc(tag)] += by
    return history


@pytest.fixture(scope="module")
def configs(tmp_path_factory):
    quiet = 'fine_tune_every = "30d"\n'
    return {
        loop: softgauge.load_config(
            write_config(tmp_path_factory.mktemp("doubt"), more=quiet + KNOWN_LOOP * loop)
        )
        for loop in (False, True)
    }


def stepped(config, history, last):
    sensor = softgauge.Sensor(config, "ash").fit(history[:2880])
    return sensor, [sensor.step(time, row) for time, row in history[2880:last].iterrows()][AT - 2880 :]


def test_a_step_stops_advice_and_learning_until_the_meter_and_the_inputs_agree_again(configs):
    sensor, forecasts = stepped(configs[True], lying(until=AT + 100), AT + 200)
    assert not any(each.quality == "good" or each.advice for each in forecasts[:130])
    assert all(DOUBT in each.reasons for each in forecasts[6:130])
    assert (forecasts[-1].quality, forecasts[-1].last_trusted) == ("good", None)
    trusted = forecasts[50].last_trusted
    assert SOUND.index[AT - 90] < trusted.time < SOUND.index[AT]
    assert trusted.value == pytest.approx(SOUND["density"][trusted.time - pd.Timedelta("20min")], abs=0.004)
    assert not sensor._engine.history().learnable[AT : AT + 130].any()
    assert [record.doubted for record in sensor.status().doubts] == [True, False]


@pytest.mark.parametrize(("loop", "last"), [(True, "uncertain"), (False, "good")])
def test_only_a_sensor_with_no_loop_takes_the_new_level_after_a_day(configs, loop, last):
    result = softgauge.run_backtest(configs[loop], lying(), SOUND.index[2880])
    quality = result.forecasts.query("step == 1")["quality"].to_numpy()[AT - 2880 :]
    assert set(quality[:1440]) == {"uncertain"}
    assert (quality[1460:] == last).mean() > 0.97
    assert result.scores["sensors"]["ash"]["reason_minutes"][DOUBT] >= 1440


def test_a_leap_beyond_all_history_is_doubted_before_it_is_acted_on(configs):
    _, forecasts = stepped(configs[True], lying("raw_ash", 20), AT + 60)
    assert "jump:raw_ash" in forecasts[0].reasons
    assert not any(each.advice for each in forecasts)
    assert DOUBT in forecasts[-1].reasons


def test_the_interval_missing_after_an_abrupt_change_is_uncertain_until_it_holds(configs):
    history = SOUND.copy()
    history.iloc[AT : AT + 40, 0] += 0.55 * np.sin(np.arange(40) / 1.5)
    _, forecasts = stepped(configs[False], history, AT + 120)
    assert any("interval_missing" in each.reasons for each in forecasts[:12])
    assert forecasts[-1].quality == "good"


def push(plant, history, first, last):
    rows = enumerate(history[first:last].to_dict("records"), first)
    plant.push([Reading(tag, START + m * MINUTE, v) for m, row in rows for tag, v in row.items()])
    forecasts = plant.cycle()
    plant.keep_up()
    return forecasts[-1]


@pytest.fixture
def doubting(trained):
    """A state folder whose meter has read 1.5 high for an hour."""
    path = write_config(trained, more='fine_tune_every = "30d"\n' + KNOWN_LOOP)
    with running(path) as plant:
        plant.cycle()
        assert push(plant, SOUND, 1440, AT).quality == "good"
        with pytest.raises(Conflict, match="doubts nothing"):
            accept(plant, "ash", "me")
        assert DOUBT in push(plant, lying(), AT, AT + 60).reasons
    return path


def test_a_doubt_and_its_acceptance_outlive_restarts_and_are_in_the_audit_trail(doubting):
    with Served(doubting) as service, softgauge.Client(service.url, TOKEN) as client:
        client.push_history(lying()[AT + 60 : AT + 70])
        assert DOUBT in client.forecast("ash").reasons
        assert client.sensor("ash").meter_check["residual"] == pytest.approx(1.5, abs=0.4)
        trusted = client.forecast("ash").last_trusted.value
        metric = f'softgauge_last_trusted_input{{sensor="ash",input="density"}} {trusted}'
        assert metric in service.http.get("/metrics").text
        client.accept("ash")
    with running(doubting) as plant:
        plant.cycle()
        assert push(plant, lying(), AT + 70, AT + 300).quality == "good"
        trail = [entry for entry in plant.store.audit.entries(subject="ash") if entry.action != "training"]
    assert [entry.action for entry in trail] == ["doubt ended", "acceptance", "doubt"]
    assert "take a sample" in trail[-1].detail["why"]


def test_a_doubt_outlives_the_loss_of_its_model(doubting):
    (doubting.parent / "state/sensors/ash/checkpoint.safetensors").write_bytes(b"")
    with running(doubting) as plant:
        plant.cycle()
        forecast = push(plant, lying(), AT + 60, AT + 90)
        assert (forecast.model_version > 1, forecast.reasons) == (True, (DOUBT,))
        assert plant.sensor("ash").status().meter_check["smallest_fault"] < 1


@pytest.mark.parametrize(("meter_is_right", "doubted"), [(True, False), (False, True)])
def test_only_a_sample_that_bears_the_meter_out_ends_the_doubt(doubting, meter_is_right, doubted):
    with running(doubting) as plant:
        plant.cycle()
        value, at = SOUND["clean_ash"].iloc[AT + 40] + 1.5 * meter_is_right, START + (AT + 40) * MINUTE
        add_lab_result(plant, "ash", at, at, value, "me")
        assert (DOUBT in push(plant, lying(), AT + 60, AT + 90).reasons) == doubted


@pytest.mark.parametrize(
    ("edit", "said"),
    [
        (("setpoint = 10.9", "setpoint = 109"), "setpoint: 109 is outside the range of clean_ash, 4 to 20"),
        ((", range = [4, 20]", ""), "tags.clean_ash.range: is missing"),
        (('running = { tag = "feed_rate", above = 100 }', ""), 'needs running.* or "always"'),
        (('{ tag = "feed_rate", above = 100 }', '"feed_rate"'), "write a condition such as"),
    ],
)
def test_a_control_table_that_cannot_be_safe_is_refused(tmp_path, edit, said):
    path = write_config(tmp_path, more=KNOWN_LOOP)
    path.write_text(path.read_text().replace(*edit))
    with pytest.raises(softgauge.InputError, match=said):
        softgauge.load_config(path)
