"""The live plant across restarts, damage and leaps of the clock, in this process."""

import shutil

import numpy as np
import pytest

from softgauge.live import clock
from softgauge.live.commands import change_model, describe_models, set_outage, withdraw_event
from softgauge.live.lab_results import add_lab_result
from softgauge.live.recorder import StorageFault
from softgauge.live.sensor_runner import Stopping
from softgauge_connectors.reading import Reading
from tests.service.harness import DAY, HOUR, MINUTE, START, TAGS, softgauge, washery, write_config
from tests.service.live_plant import feed, running


def test_a_restart_changes_no_later_forecast(trained, tmp_path_factory):
    twin = shutil.copytree(trained, tmp_path_factory.mktemp("twin"), dirs_exist_ok=True)
    with running(write_config(twin)) as plant:
        plant.cycle()
        unbroken = feed(plant, 1440, 1640)
    path, broken = write_config(trained), []
    for first, last in [(1440, 1470), (1470, 1555), (1555, 1640)]:
        with running(path) as plant:
            (standing,) = plant.cycle()
            assert not broken or standing.document("%") == broken[-1].document("%")
            broken += feed(plant, first, last)
            assert not plant.runners["ash"].outcomes["trained"]
    assert [(f.issued_at, f.quality, f.model_version) for f in broken] == [
        (f.issued_at, f.quality, f.model_version) for f in unbroken
    ]
    np.testing.assert_allclose([f.path for f in broken], [f.path for f in unbroken], atol=5e-5, rtol=0)


def test_the_bias_and_a_pause_survive_a_restart(trained):
    path = write_config(trained)
    with running(path) as plant:
        plant.cycle()
        bias = add_lab_result(plant, "ash", START + HOUR, START + HOUR, 12, "me")["bias"]
        change_model(plant, "ash", "pause", None, "me")
    with running(path) as plant:
        last = feed(plant, 1440, 1570)[-1]
        assert last.lab_corrected == pytest.approx(last.value + bias, abs=1e-4)
        assert not plant.runners["ash"].outcomes


@pytest.mark.parametrize("damage", [lambda b: b[:-9] + b"\xff" + b[-8:], lambda b: b[:100], lambda _: b""])
def test_a_damaged_network_falls_back_to_the_version_before(trained, damage):
    path = write_config(trained)
    with running(path) as plant:
        change_model(plant, "ash", "rebuild", None, "me")
        assert feed(plant, 1440, 1442)[-1].model_version == 2
    network = trained / "state/sensors/ash/network-2.safetensors"
    network.write_bytes(damage(network.read_bytes()))
    with running(path) as plant:
        last = feed(plant, 1442, 1443)[-1]
        assert (last.model_version, last.quality) == (1, "good")
        assert "damaged" in plant.store.audit.entries(action="training")[0].detail["why"]


def test_a_damaged_checkpoint_is_trained_again(trained):
    (trained / "state/sensors/ash/checkpoint.safetensors").write_bytes(b"\0" * 64)
    with running(write_config(trained)) as plant:
        assert plant.cycle()[-1].model_version == 2


def test_readings_and_lab_results_in_an_old_unit_are_not_used(trained):
    path = write_config(trained)
    with running(path) as plant:
        add_lab_result(plant, "ash", START + HOUR, START + HOUR, 12, "me")
    path.write_text(
        path.read_text().replace('unit = "%", range = [4, 20]', 'unit = "g/kg", range = [0, 200]')
    )
    with running(path) as plant:
        last = feed(plant, 1440, 1500)[-1]
    assert (last.reasons, last.model_version, last.lab_corrected) == (("warming_up",), 0, None)


def test_a_unit_spelled_anew_keeps_the_history(trained):
    path = write_config(trained)
    path.write_text(path.read_text().replace('unit = "%"', 'unit = "wt%"'))
    with running(path) as plant:
        assert plant.cycle()[-1].quality == "good"


def test_a_command_that_cannot_be_stored_changes_nothing(trained):
    with running(write_config(trained)) as plant:
        plant.cycle()
        (trained / "state/sensors/ash/checkpoint.safetensors").unlink()
        (trained / "state/sensors/ash/checkpoint.safetensors").mkdir()
        with pytest.raises(StorageFault):
            change_model(plant, "ash", "pin", None, "me")
        assert not describe_models(plant, "ash")["pinned"]


def test_a_job_that_ended_is_saved_although_the_next_is_running(trained):
    with running(write_config(trained, more='fine_tune_every = "6min"')) as plant:
        for minute in range(1440, 1460):
            feed(plant, minute, minute + 1, keep_up=False)
            if plant.runners["ash"].outcomes and plant.runners["ash"].status.busy:
                break
        plant.keep_up()
        models = describe_models(plant, "ash")
        assert (models["training"], len(models["jobs"])) == (True, 2)


def test_a_push_that_a_stop_cuts_short_is_forecast_at_the_next_start(trained):
    path = write_config(trained)
    with running(path) as plant:
        plant.cycle()
        plant.push(
            [Reading(t, START + m * MINUTE, washery(2880)[t][m]) for m in range(1440, 1640) for t in TAGS]
        )
        plant.runners["ash"].stopping = True
        with pytest.raises(Stopping):
            plant.cycle()
    with running(path) as plant:
        forecasts = plant.cycle()
        assert (len(forecasts), forecasts[-1].quality) == (200, "good")
        assert plant.runners["ash"].outcomes.total() >= 3


def test_one_sensors_failure_leaves_the_others_running(trained):
    other = '[sensors.raw]\nmodel = "de-lstm"\ntarget = "raw_ash"\nhorizon = "5min"\ntrain_after = "9d"'
    with running(write_config(trained, more=other)) as plant:
        plant.cycle()
        plant.sensor("ash")._buffer = None
        forecasts = feed(plant, 1440, 1455)
    ash, raw = ([f for f in forecasts if f.sensor == name] for name in ("ash", "raw"))
    assert [f.reasons for f in ash[:10]] == [("failed",)] * 10
    assert (ash[-1].quality, len(ash)) == ("good", 15)
    assert [f.value is not None for f in raw] == [True] * 15


def test_retention_counts_back_from_the_newest_reading(trained):
    with running(write_config(trained, service='retention = "10h"\npath_retention = "1h"')) as plant:
        feed(plant, 1440, 1630)
        store = plant.store
        assert 600 <= len(store.readings.series("density")) <= 660
        kept = list(store.forecasts.between("ash"))
    assert len(kept) >= 190
    assert 60 <= sum(len(each.path) > 0 for each in kept) <= 120


class TestWallClock:
    @pytest.fixture
    def minute(self, trained, monkeypatch):
        """Live through one minute, with the clock set `shift` off."""
        now = [START + 1440 * MINUTE]
        monkeypatch.setattr(clock, "wall_clock", lambda: now[0])
        with running(write_config(trained, clock="wall")) as plant:

            def minute(number, shift=0):
                now[0] = START + number * MINUTE + shift + 2000
                (forecast,) = feed(plant, number, number + 1, shift)[-1:]
                return forecast

            minute.plant = plant
            assert minute(1440).quality == "good"
            yield minute

    def test_an_hours_sleep_issues_nothing_stale(self, minute):
        woken = minute(1500)
        assert (woken.issued_at, woken.reasons) == (START + 1500 * MINUTE, ("settling",))
        assert len(list(minute.plant.store.forecasts.between("ash", START + 1440 * MINUTE))) == 2

    def test_a_read_only_disk_stops_no_forecast_and_loses_no_reading(self, minute):
        plant, values = minute.plant, washery(2880)
        database = plant.store._database
        database.execute("PRAGMA query_only = true")
        with pytest.raises(StorageFault, match="readonly"):
            minute(1441)
        plant.take([Reading(tag, START + 1441 * MINUTE, values[tag][1441]) for tag in TAGS])
        assert [(each.quality, each.data_age) for each in plant.cycle()] == [("good", 0)]
        assert plant.recorder.fault
        database.execute("PRAGMA query_only = false")
        minute(1442)
        assert not plant.recorder.fault
        assert len(plant.store.readings.series("density")) == 1443
        assert plant.store.forecasts.at("ash", START + 1441 * MINUTE).quality == "good"

    def test_a_step_back_publishes_no_minute_twice(self, minute):
        first = [minute(number) for number in range(1441, 1470)]
        again = [minute(number, -25 * MINUTE) for number in range(1470, 1520)]
        assert {each.reasons for each in again[:25]} == {("clock",)}
        assert again[-1].quality == "good"
        stored = list(minute.plant.store.forecasts.between("ash", START + 1440 * MINUTE))
        assert [each.value for each in stored[:29]] == [each.value for each in first]

    def test_fine_tuning_goes_on_after_a_clock_that_was_ahead(self, minute):
        for number in range(1441, 1580):
            minute(number, 30 * DAY)
        before = minute.plant.runners["ash"].outcomes.total()
        for number in range(1580, 1720):
            minute(number)
        assert minute.plant.runners["ash"].outcomes.total() > before

    def test_a_rebuild_does_not_wait_for_a_stopped_plant(self, minute, monkeypatch):
        monkeypatch.setattr(clock, "wall_clock", lambda: START + 3 * DAY + 2000)
        minute.plant.cycle()
        change_model(minute.plant, "ash", "rebuild", None, "me")
        monkeypatch.setattr(clock, "wall_clock", lambda: START + 3 * DAY + MINUTE + 2000)
        minute.plant.cycle()
        assert minute.plant.runners["ash"].outcomes["trained"] == 1

    def test_a_leap_of_a_year_and_back_is_survived(self, minute):
        for number in range(1441, 1444):
            assert minute(number, 300 * DAY).quality != "good"
        assert [minute(number) for number in range(1444, 1470)][-1].quality == "good"
        assert len(minute.plant.store.readings.series("density")) > 1440


def test_train_refuses_to_replace_a_pinned_model(trained):
    path = write_config(trained)
    assert softgauge("model", "pin", path, "ash").returncode == 0
    refused = softgauge("train", path)
    assert (refused.returncode, "version 1 is pinned; unpin it first" in refused.stderr) == (1, True)
    with running(path) as plant:
        models = describe_models(plant, "ash")
    assert (models["serving"], models["pinned"]) == (1, True)


def test_a_withdrawn_outage_counts_again_without_a_restart(trained):
    with running(write_config(trained)) as plant:
        plant.cycle()
        set_outage(plant, "clean_ash", True, "me")
        assert feed(plant, 1440, 1500)[-1].reasons == ("maintenance:clean_ash",)
        withdraw_event(plant, *plant.store.events(), "me")
        at = START + 1470 * MINUTE
        meter = add_lab_result(plant, "ash", at, at, 11, "me")["meter"]
        assert meter == pytest.approx(washery(2880)["clean_ash"][1465:1476].mean())
        assert feed(plant, 1500, 1501)[-1].quality == "good"
