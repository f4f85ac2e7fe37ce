"""Laboratory results in the live plant: it agrees with a replay, across restarts, by tag and by folder."""

import asyncio
import shutil

import pytest

from softgauge.config import load_config
from softgauge.engine import buffer
from softgauge.engine.lab.results import standing
from softgauge.errors import Conflict
from softgauge.live import lab_folder
from softgauge.live.commands import change_model, train_now
from softgauge.live.lab_results import add_lab_result, withdraw_lab_result
from softgauge.store import Store
from softgauge.store.lab_import import import_lab_results
from softgauge_connectors.errors import InputError
from softgauge_connectors.reading import Reading
from softgauge_connectors.times import iso
from tests.sampled import LOOP, config_text, forecasts, sensor_for, washery
from tests.service.harness import DAY, HOUR, MINUTE, START, rows, store_history
from tests.service.live_plant import edit, running

FIRST = 4 * 1440 + 600
SPLIT = START + FIRST * MINUTE
STEERED = LOOP + "gain = 28"


def prepared(folder, more="", imported=True, days=6, first=FIRST):
    readings, _, results = washery(days)
    (path := folder / "plant.toml").write_text(config_text(more))
    store_history(path, {tag: each for tag, each in rows(readings, 0, first).items() if tag != "clean_ash"})
    if imported:
        known = [each for each in results if each.known_at < START + first * MINUTE]
        import_lab_results(load_config(path), {"clean_ash": known}, [])
    return path


def live(plant, first, last, post=True):
    (readings, _, results), issued = washery(6), []
    plant.cycle()
    for minute in range(first, last):
        time = START + minute * MINUTE
        for each in (each for each in results if post and each.known_at == time):
            add_lab_result(plant, "ash", *each.span, each.value, "me")
        plant.push([Reading(tag, time, series.value[minute]) for tag, series in readings.items()])
        issued += plant.cycle()
        plant.keep_up()
    return issued


def replayed(more, last):
    sensor, (readings, _, results) = sensor_for(more), washery(6)
    sensor.add_series(readings)
    sensor.add_lab_results(results)
    sensor.load_history(SPLIT - 2 * MINUTE)
    return forecasts(sensor, START + (last - 1) * MINUTE)[1:]


def said(issued):
    return [(each.value, each.upper, each.quality, each.advice) for each in issued]


@pytest.mark.parametrize("by_tag", [False, True])
def test_the_service_agrees_with_a_replay_across_a_restart(tmp_path, by_tag):
    more = ('lab = { tag = "lab_ash", delay = "1h" }\n' if by_tag else "") + STEERED
    path, issued = prepared(tmp_path, more, imported=not by_tag), []
    for first, last in ((FIRST, FIRST + 150), (FIRST + 150, FIRST + 250)):
        with running(path) as plant:
            issued += live(plant, first, last, post=not by_tag)
    assert said(issued) == said(replayed(more, FIRST + 250))
    assert issued[-1].advice


def test_another_delay_does_not_take_a_tags_results_again(tmp_path):
    path, counts = prepared(tmp_path, 'lab = { tag = "lab_ash", delay = "1h" }', imported=False), []
    for delay in ("1h", "50min"):
        edit(path, '"1h"', f'"{delay}"')
        with running(path) as plant:
            plant.cycle()
            counts.append(len(plant.store.lab_results("clean_ash")))
    assert counts[0] == counts[1] > 40


def test_samples_older_than_the_buffer_count_and_outlive_their_readings(tmp_path):
    days = buffer.MEMORY // 1440 + 7
    path = prepared(tmp_path, days=days, first=days * 1440)
    with running(path) as plant:
        assert train_now(plant, "ash").lab.results == len(washery(days)[2])
        before = plant.sensor("ash").status().lab
        plant.store.readings.prune(START + 6 * DAY)
    with running(path) as plant:
        assert plant.sensor("ash").status().lab == before


def test_a_sensor_with_no_results_says_so_and_has_no_versions(tmp_path):
    with running(prepared(tmp_path, imported=False)) as plant:
        with pytest.raises(InputError, match="--lab"):
            train_now(plant, "ash")
        with pytest.raises(Conflict, match="no versions"):
            change_model(plant, "ash", "rollback", None, "me")


def test_a_withdrawal_must_say_which_of_two_samples_and_destroys_nothing(tmp_path):
    spot = washery(6)[2][20]
    with running(prepared(tmp_path)) as plant:
        add_lab_result(plant, "ash", spot.sampled_at, spot.sampled_at + HOUR, 11.0, "me")
        with pytest.raises(Conflict, match="sampled_until"):
            withdraw_lab_result(plant, "ash", spot.sampled_at, None, "me")
        withdraw_lab_result(plant, "ash", *spot.span, "me")
        events = plant.store.lab_results("clean_ash")
        assert (spot in events, spot in standing(events)) == (True, False)
    assert "Stored 0 " in import_lab_results(plant.config, {"clean_ash": [spot]}, [])[0]


def test_a_watched_folder_takes_what_is_news_and_names_what_it_cannot_use(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(lab_folder, "LOOK_EVERY", 0.01)
    path, folder = prepared(tmp_path, 'lab = { watch = "lims" }', imported=False), tmp_path / "lims"
    folder.mkdir()

    async def call(work):
        return work()

    async def saved(name, value, wanted):
        (folder / name).write_text(
            f"sampled_at,value\n{iso(SPLIT - 3 * HOUR)},{value}\n{iso(SPLIT - HOUR)},lost\n"
        )
        while [each.value for each in plant.sensor("ash").lab_results()] != [wanted]:  # noqa: ASYNC110
            await asyncio.sleep(0.01)

    async def scene():
        watching = asyncio.create_task(lab_folder.LabFolders(plant, call).run())
        (folder / "broken.csv").write_bytes(b"PK\x03\x04")
        await saved("monday.csv", 10.6, 10.6)
        await saved("monday.csv", 10.75, 10.75)
        shutil.copy(folder / "monday.csv", folder / "copy.csv")
        await saved("tuesday.csv", 10.8, 10.8)
        watching.cancel()

    with running(path) as plant:
        asyncio.run(asyncio.wait_for(scene(), 120))
    with Store(plant.config.service.state_dir) as store:
        assert [each.value for each in store.lab_results("clean_ash")] == [10.6, 10.75, 10.8]
    assert "monday.csv, line 3: 'lost' is not a number" in caplog.text
    assert "broken.csv" in caplog.text
