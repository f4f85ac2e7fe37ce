"""Wrong dates and zones: retention, leaps of the clock, and imports that contradict the store."""

import shutil
from pathlib import Path

import numpy as np
import pytest

from softgauge.config import load_config
from softgauge.engine.lab.results import LabResult
from softgauge.live import clock
from softgauge.live.commands import set_outage
from softgauge.store import Store
from softgauge.store.contradictions import compare
from softgauge.store.retention import prune
from softgauge_connectors.errors import InputError
from softgauge_connectors.reading import Reading, Series
from tests.service.exports import run, save_export
from tests.service.harness import DAY, HOUR, MINUTE, START, rows, store_history, timed, washery, write_config
from tests.service.live_plant import feed, running

YEAR = 365 * DAY


def every(step, first, last):
    times = np.arange(first, last, step)
    return Series(times, np.ones(len(times)), np.ones(len(times), bool))


def stored(path, tag="clean_ash"):
    with Store(load_config(path).service.state_dir, write=False) as store:
        series = store.readings.series(tag)
    return dict(zip(series.time.tolist(), series.value.round(9).tolist(), strict=True))


class TestRetention:
    @pytest.fixture
    def days_left(self, tmp_path):
        """Store a history, run for some hours from a later time, and count its days that are left."""
        settings = load_config(write_config(tmp_path)).service

        def days_left(history, later, hours):
            with Store(tmp_path) as store, store.transaction():
                store.readings.merge("a", history)
                for now in range(later, later + hours * HOUR, HOUR):
                    store.readings.add([Reading("a", now, 1)])
                    prune(store, settings, now)
                return (
                    np.isin(history.time, store.readings.series("a").time).sum()
                    * np.diff(history.time)[0]
                    / DAY
                )

        return days_left

    def test_a_clock_that_leaps_a_year_and_stays_there_costs_an_hour_an_hour(self, days_left):
        assert days_left(every(HOUR, START - 90 * DAY, START), START + YEAR, 96) == 86

    def test_a_clock_that_leaps_back_costs_nothing(self, days_left):
        assert days_left(every(HOUR, START - 90 * DAY, START), START - YEAR, 30) == 90

    def test_an_old_export_stays(self, days_left):
        assert days_left(every(HOUR, START - 134 * DAY, START - 120 * DAY), START, 96) == 14

    def test_one_reading_a_day_is_kept_for_ninety_days_too(self, days_left):
        assert days_left(every(DAY, START - 120 * DAY, START), START, 1) == 90

    def test_readings_on_a_hundred_wrong_days_do_not_pass_for_a_hundred_days(self, tmp_path):
        with Store(tmp_path) as store:
            store.readings.merge("a", every(HOUR, START, START + 30 * DAY))
            store.readings.merge("a", every(DAY, START + YEAR, START + YEAR + 100 * DAY))
            prune(store, load_config(write_config(tmp_path)).service, START + 2 * YEAR)
            assert len(store.readings.series("a")) == 30 * 24 + 100

    def test_a_released_folder_has_its_hours_counted(self, tmp_path):
        with Store(shutil.copytree(Path(__file__).with_name("state_format_1"), tmp_path / "state")) as store:
            hours = np.unique(store.readings.series("clean_ash").time // HOUR) * HOUR
            assert store.hours.starts().tolist() == hours.tolist()


class TestLeaps:
    def test_one_row_dated_2062_is_not_imported_unless_it_is_confirmed_and_can_be_undone(self, tmp_path):
        path, export = write_config(tmp_path), save_export(tmp_path / "export.csv", washery(100))
        export.write_text(export.read_text() + "2062-03-01 00:00:00,10.9,1.45,30,600\n")
        with pytest.raises(InputError, match=r"2062-02-28T23:00:00Z is 13,148.9 days after.*--leap"):
            run("import", path, export, "--trust-times")
        run("import", path, export, "--trust-times", "--leap")
        with running(path) as plant:
            plant.push([Reading("density", plant.now() + HOUR, 1.45)])
            plant.keep_up()
        assert len(stored(path)) == 101
        run("import", path, "--undo")
        assert stored(path) == {}

    @pytest.mark.parametrize("slip", [DAY, 31 * DAY, 36 * YEAR])
    def test_a_push_with_a_mistaken_date_is_refused(self, trained, slip):
        with running(write_config(trained)) as plant:
            with pytest.raises(InputError, match="check its date"):
                feed(plant, 1440, 1441, slip)
            assert feed(plant, 1440, 1441)[-1].quality == "good"

    def test_a_plant_that_stops_each_night_does_not_leap(self, tmp_path):
        path = write_config(tmp_path)
        for day in range(4):
            store_history(path, {"density": every(MINUTE, START + day * DAY, START + day * DAY + 8 * HOUR)})
        with running(path) as plant:
            plant.push([Reading("density", START + 4 * DAY, 1.45)])
            with pytest.raises(InputError):
                plant.push([Reading("density", START + 6 * DAY, 1.45)])

    def test_a_confirmed_leap_is_taken_back_with_nothing_lost(self, trained):
        with running(path := write_config(trained)) as plant:
            feed(plant, 1440, 1441, 31 * DAY, leap=True)
            assert not feed(plant, 1440, 1450)
            set_outage(plant, "raw_ash", True, "me")
            plant.add_lab_results(
                "clean_ash",
                [LabResult(START + HOUR, START + HOUR, plant.now(), 11)],
                plant.audit("me", "lab", "ash", {}),
            )
            plant.runners["ash"].save()
            done = plant.rewind(None, "me")
            assert (done["now"], done["readings"]) == ("2026-03-02T00:09:00Z", 4)
            first, last = feed(plant, 1450, 1451)[-1], feed(plant, 1451, 1452)[-1]
            assert (first.issued_at, first.value is not None) == (START + 1450 * MINUTE, True)
            assert (last.inputs["raw_ash"], last.lab_corrected is not None) == (None, True)
            assert plant.store.forecasts.at("ash", last.issued_at).value == last.value
        run("import", path, Path(done["folder"], "readings.csv"), "--leap")
        assert len(stored(path)) == 1453
        assert "4 readings and 0 forecasts" in run("rewind", path, "--to", "2026-03-03").stdout

    def test_a_leap_that_has_been_lived_with_is_not_taken_back_unasked(self, tmp_path):
        with running(write_config(tmp_path)) as plant:
            for time in (START, START + YEAR):
                plant.push([Reading("density", time, 1.45)], leap=True)
            plant.store.readings.merge("raw_ash", every(HOUR, START + YEAR, START + YEAR + 26 * HOUR))
            with pytest.raises(InputError, match="over a day of readings follows"):
                plant.rewind(None, "me")

    def test_an_outage_outlasts_a_wall_clock_that_comes_back(self, trained, monkeypatch):
        monkeypatch.setattr(clock, "wall_clock", lambda: now)
        now = START + YEAR
        with running(write_config(trained, clock="wall")) as plant:
            plant.cycle()
            set_outage(plant, "raw_ash", True, "me")
            for minute in (1440, 1441, 1442):
                now = START + minute * MINUTE + 2000
                last = feed(plant, minute, minute + 1)[-1]
        assert (last.inputs["raw_ash"], last.inputs["density"] is not None) == (None, True)

    def test_a_wall_clock_that_was_behind_leaves_no_history_masked(self, trained, monkeypatch):
        monkeypatch.setattr(clock, "wall_clock", lambda: now)
        now = start = START + 1440 * MINUTE
        with running(write_config(trained, clock="wall")) as plant:
            set_outage(plant, "clean_ash", True, "me")
            for now in (start, start - YEAR, start + MINUTE):
                plant.cycle()
                assert [mark.start for mark in plant.store.events().values()] == [min(now, start) + 1]
            assert plant.sensor("ash").training_rows().learnable.sum() > 1400


class TestImports:
    """The export holds the first day in UTC, and the config's zone is an hour ahead of that."""

    @pytest.fixture
    def path(self, tmp_path):
        save_export(tmp_path / "export.csv", {tag: each[:1440] for tag, each in washery(2880).items()})
        return write_config(tmp_path)

    def load(self, path, zone, *options):
        return run("import", path, path.with_name("export.csv"), "--timezone", zone, *options).stdout

    def right(self, readings, last=1440):
        series = rows(readings, 0, last)["clean_ash"]
        return dict(zip(series.time.tolist(), series.value.round(9).tolist(), strict=True))

    @pytest.mark.parametrize(
        ("zone", "moved"),
        [("Asia/Shanghai", "8h later"), ("Asia/Kolkata", "330min later"), ("America/Denver", "7h earlier")],
    )
    def test_a_wrong_zone_over_live_data_is_refused_with_its_offset(self, path, readings, zone, moved):
        store_history(path, rows(readings, 700, 1440))
        before = stored(path)
        with pytest.raises(InputError, match=f"would match if their times were {moved}"):
            self.load(path, zone)
        assert stored(path) == before
        self.load(path, "UTC")
        assert stored(path) == self.right(readings)

    def test_the_right_zone_replaces_every_row_of_the_wrong_one_and_each_undo_takes_one_back(
        self, path, readings
    ):
        store_history(path, rows(readings, 700, 1500))
        states = [stored(path)]
        self.load(path, "Asia/Shanghai", "--keep")
        states.append(stored(path))
        with pytest.raises(InputError, match="8h earlier"):
            self.load(path, "UTC")
        self.load(path, "UTC", "--replace")
        assert stored(path) == self.right(readings, 1500)
        for state in reversed(states):
            run("import", path, "--undo")
            assert stored(path) == state
        with pytest.raises(InputError, match="no import is left"):
            run("import", path, "--undo")

    def test_an_undo_gives_way_to_a_reading_that_was_pushed_later(self, path):
        self.load(path, "UTC")
        with Store(load_config(path).service.state_dir) as store:
            store.readings.add([Reading("clean_ash", START + HOUR, 12.5)])
        run("import", path, "--undo")
        assert stored(path) == {START + HOUR: 12.5}

    @pytest.mark.parametrize("shift", [0, 2 * HOUR])
    def test_rounded_means_are_told_from_a_wrong_zone_beside_noisy_live_samples(
        self, tmp_path, readings, shift
    ):
        noise = np.random.default_rng(0).normal
        with Store(tmp_path) as store:
            for tag, series in readings.items():
                times = np.arange(series.time[0], series.time[-1], 15_000) + 1234
                values = np.interp(times, series.time, series.value) + noise(
                    0, series.value.std() / 5, len(times)
                )
                store.readings.merge(tag, Series(times, values, np.ones(len(times), bool)))
            found = compare(
                store, timed({tag: each.round(2) for tag, each in washery(2880).items()}, START - shift)
            )
        assert found.offset == (shift or None)
        assert shift or not found.contradicted

    @pytest.mark.parametrize("cut", range(300, 2880, 430))
    def test_an_export_that_only_follows_on_is_no_wrong_zone(self, tmp_path, readings, cut):
        with Store(tmp_path) as store:
            for tag, series in rows(readings, 0, cut).items():
                store.readings.merge(tag, series)
            for tag, series in rows(readings, cut, 2880).items():
                assert compare(store, {tag: series}).offset is None
