import csv
import sqlite3

import numpy as np
import pandas as pd
import pytest

from softgauge.cli.files import Files, read_files
from softgauge.config import load_config
from softgauge.engine.replay import checked_rows
from softgauge.forecast import Advice, Forecast
from softgauge.library.moments import parse_time
from softgauge.store import Store
from softgauge.store.readings import Readings
from softgauge_connectors.errors import InputError
from softgauge_connectors.history.options import Options
from tests.service.exports import run, save_export
from tests.service.harness import HOUR, MINUTE, START, write_config

VALUES = {"Clean_Ash": [10.5, "Bad", 25], "density": [1.45, None, 1.5], "raw_ash": 30.5, "feed_rate": 600}
FORMULA = '=HYPERLINK("x";"y"), 灰分'


@pytest.fixture
def config(tmp_path):
    return write_config(tmp_path)


@pytest.fixture
def export(tmp_path):
    return save_export(tmp_path / "export.csv", VALUES)


def exported(config, kind="readings", *options):
    run("export", config, f"--{kind}", path := config.with_name("out.csv"), *options)
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.reader(file))


def test_what_is_imported_is_exported_in_utc_with_its_quality(config, export):
    said = run("import", config, export)
    assert "11 readings of 4 tags: 10 good, 1 bad" in said.stderr
    assert "Out of range, and so not used, in clean_ash: 1 (33.3%)" in said.stdout
    assert exported(config)[:5] == [
        ["time", "tag", "value", "quality"],
        ["2026-02-28T23:00:00Z", "clean_ash", "10.5", "good"],
        ["2026-02-28T23:01:00Z", "clean_ash", "", "bad"],
        ["2026-02-28T23:02:00Z", "clean_ash", "25", "bad"],
        ["2026-02-28T23:00:00Z", "density", "1.45", "good"],
    ]
    span = exported(config, "readings", "--from", "2026-03-01T00:01", "--to", "2026-02-28T23:02Z")
    assert [row[0] for row in span[1:]] == ["2026-02-28T23:01:00Z"] * 3


def test_importing_again_changes_nothing_and_says_what_differs(config, export):
    run("import", config, export)
    before = exported(config)
    assert "Stored 0 new" in run("import", config, export).stdout
    save_export(export, VALUES | {"raw_ash": 31.5})
    with pytest.raises(InputError, match=r"contradict the stored readings \(raw_ash: 3 of 3\)"):
        run("import", config, export)
    assert "3 have another value" in run("import", config, export, "--keep").stdout
    assert exported(config) == before


def test_a_failed_import_leaves_the_store_as_it_was(config, export, monkeypatch):
    run("import", config, export)
    before, merge = exported(config), Readings.merge_import
    longer = save_export(export.with_name("longer.csv"), dict.fromkeys(VALUES, np.arange(9) + 0.5))
    export.write_text(export.read_text() + "2026-13-01 00:00,1,1,1,1\n")
    with pytest.raises(InputError, match="line 5"):
        run("import", config, longer, export)

    def fill_the_disk(readings, number, tag, *rest):
        if tag == "raw_ash":
            raise sqlite3.OperationalError("database or disk is full")
        return merge(readings, number, tag, *rest)

    monkeypatch.setattr(Readings, "merge_import", fill_the_disk)
    with pytest.raises(InputError, match="disk is full"):
        run("import", config, longer, "--replace")
    assert exported(config) == before


def test_readings_from_the_future_are_refused_on_the_wall_clock(tmp_path, export):
    export.write_text(export.read_text().replace("2026", "2096"))
    with pytest.raises(InputError, match="in the future"):
        run("import", write_config(tmp_path, clock="wall"), export)


def test_a_missing_tag_stops_a_backtest_but_not_an_import(config, export):
    export.write_text(export.read_text().replace("density", "densty"))
    with pytest.raises(InputError, match="no file has a column 'density'; did you mean 'densty'"):
        read_files(load_config(config), Files([export], Options()))
    assert "Not read, tag density" in run("import", config, export).stderr
    with pytest.raises(InputError, match="no file has a column"):
        run("import", config, save_export(export, {"other": [1.5]}))


def test_seconds_and_changes_go_onto_the_grid_as_live_readings_do(config, export):
    ash = [10 + second / 100 for second in range(0, 121, 10)]
    save_export(export, VALUES | {"Clean_Ash": ash, "density": [1.45] + [None] * 12}, step="10s")
    plant = load_config(config)
    _, block = checked_rows(plant, "ash", read_files(plant, Files([export], Options())))
    assert block.table[:, :2].round(6).tolist() == [[10, 1.45], [10.35, 1.45], [10.95, 1.45]]


@pytest.mark.parametrize("suffix", [".csv", ".parquet"])
def test_an_export_imports_again_and_a_formula_stays_text(tmp_path, export, suffix):
    table = f"[tags.'{FORMULA}']\ncolumn = 'odd'"
    first, second = (write_config(tmp_path / name, more=table) for name in "ab")
    run("import", first, save_export(export, VALUES | {"Clean_Ash": 10.5, "odd": -1.5}, step="1500ms"))
    run("export", first, "--readings", copy := tmp_path / f"copy{suffix}")
    run("import", second, copy)
    assert exported(second) == exported(first)
    assert ["2026-02-28T23:00:01.500Z", f"'{FORMULA}", "-1.5", "good"] in exported(second)


def test_forecasts_are_exported_while_another_process_holds_the_folder(config):
    good = Forecast(
        "ash", START, MINUTE, 16, "good", (), 3, 10.9, 10.7, 11.1, advice=Advice("density", 1.4, False)
    )
    bad = Forecast("ash", START + MINUTE, MINUTE, 16, "bad", ("stale:clean_ash",), 3)
    with Store(load_config(config).service.state_dir) as store:
        store.forecasts.add([good, bad])
        header, *rows = exported(config, "forecasts")
        run("export", config, "--forecasts", config.with_name("out.parquet"))
    first, second = (dict(zip(header, row, strict=True)) for row in rows)
    assert rows[0][:6] == ["2026-03-01T00:16:00Z", "clean_ash", "10.9", "good", "ash", "2026-03-01T00:00:00Z"]
    assert (first["lower"], first["upper"], first["advice"]) == ("10.7", "11.1", "1.4")
    assert (second["value"], second["quality"], second["reasons"]) == ("", "bad", "stale:clean_ash")
    assert pd.read_parquet(config.with_name("out.parquet"))["issued_at"][0].timestamp() == START / 1000


def test_a_time_option_is_in_the_plants_zone_unless_it_has_an_offset():
    assert parse_time("2026-03-01", "Asia/Shanghai") == START - 8 * HOUR
    assert parse_time("2026-03-01 01:00+01:00", "Asia/Shanghai") == START
    with pytest.raises(InputError, match="write it as 2026-03-11"):
        parse_time("01/03/2026", "UTC")
