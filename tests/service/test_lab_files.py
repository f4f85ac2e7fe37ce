"""Laboratory results from files as people save them, from DataFrames, and into the state folder."""

import tomllib

import pandas as pd
import pytest

import softgauge
from softgauge.config import Config
from softgauge.library.lab import lab_events
from softgauge.live.lab_files import read_lab_files
from softgauge_connectors.errors import InputError
from softgauge_connectors.history.options import Options
from tests.sampled import config_text, washery
from tests.service.harness import DAY, HOUR, START

EIGHT = START + 12 * DAY + 8 * HOUR  # 13 March
PLAIN = "sampled_at,sampled_until,reported_at,value\n"


def config(more=""):
    return Config.model_validate(tomllib.loads(config_text(more)))


@pytest.fixture
def read(tmp_path):
    def read(text, more="", encoding="utf-8"):
        (tmp_path / "lab.csv").write_text(text, encoding)
        return read_lab_files(config(more), ["ash"], [tmp_path / "lab.csv"], Options())

    return read


def hours(files):
    """Give each result's start, end and report in hours from EIGHT, and its value."""
    results = files.results["clean_ash"]
    return [
        (*((time - EIGHT) / HOUR for time in (*each.span, each.known_at)), each.value) for each in results
    ]


@pytest.mark.parametrize(
    ("text", "column", "encoding"),
    [
        (
            PLAIN + "2026-03-13T08:00Z,,2026-03-13T11:00Z,10.6\n2026-03-13T10:00Z,,2026-03-13T13:00Z,10.4",
            "",
            "utf-8",
        ),
        (
            PLAIN + "46094.3333333333,,46094.4583333333,10.6\n46094.4166666667,,46094.5416666667,10.4",
            "",
            "utf-8",
        ),
        (
            "Daily report\n\nSampled;Sample No;Received;Reported;Clean ash (%);Moisture\n"
            "13.03.2026 08:00;S-1;13.03.2026 08:30;13.03.2026 11:00;10,6;8,2\n"
            "13.03.2026 09:00;S-2;13.03.2026 09:30;13.03.2026 11:00;;8,1\n"
            "13.03.2026 10:00;S-3;13.03.2026 10:30;13.03.2026 13:00;10,4;8,3\n",
            "",
            "utf-16",
        ),
        (
            "Date,Sample time,Report time,Sample point,Analysis,Result,Analyst\n"
            "2026-03-13,08:00,11:00,Clean coal,Ash,10.6,AB\n"
            "2026-03-13,08:00,11:00,Clean coal,Moisture,8.2,AB\n"
            "2026-03-13,08:15,11:00,Raw coal,Ash,29.5,CD\n2026-03-13,10:00,13:00,Clean coal,Ash,10.4,CD\n",
            "Clean coal.Ash",
            "utf-8",
        ),
        (
            "采样时间,报告时间,煤样,灰分,水分\n2026/3/13 8:00,2026/3/13 11:00,精煤,10.6,8.2\n"
            "2026/3/13 8:15,2026/3/13 11:00,原煤,29.5,5.8\n2026/3/13 10:00,2026/3/13 13:00,精煤,10.4,8.3\n",
            "精煤.灰分",
            "gbk",
        ),
    ],
)
def test_a_lims_export_gives_what_a_plain_file_does(read, text, column, encoding):
    files = read(text, f'lab = {{ column = "{column}" }}' if column else "", encoding)
    assert (hours(files), files.skipped) == ([(0, 0, 3, 10.6), (2, 2, 5, 10.4)], [])


def test_a_composite_may_run_past_midnight(read):
    files = read(
        "Date,From,To,Value\n2026-03-13,14:00,22:00,10.6\n2026-03-13,22:00,06:00,10.4",
        'lab = { delay = "1h" }',
    )
    assert hours(files) == [(6, 14, 15, 10.6), (14, 22, 23, 10.4)]


def test_each_row_that_cannot_be_used_is_named_and_the_rest_are_kept(read):
    rows = {
        "2026-03-13T08:00,,2026-03-13T09:00,10.6": None,
        "2026-03-13T08:00,2026-03-13T10:00,2026-03-13T11:00,10.5": None,
        "2026-03-13T08:00,,2026-03-13T12:00,10.7": None,
        "2026-03-13T08:00,,2026-03-13T12:00,10.8": "another value",
        "yesterday,,2026-03-13T12:00,10.8": "'yesterday' is not a time",
        ",,2026-03-13T12:00,10.8": "no sampling time",
        "2026-03-13T12:00,,2026-03-13T13:00,<0.5": "'<0.5' is not a number",
        "2026-03-13T13:00,,2026-03-13T14:00,": "no value",
        "2026-03-13T14:00,,2026-03-13T15:00,10,9": "more cells",
        "2026-03-13T15:00,,2026-03-13T14:00,10.9": "reported before",
        "2026-03-13T16:00,2026-03-13T15:00,2026-03-13T17:00,10.9": "ends before",
        "2026-03-13T17:00,,2026-03-13T18:00,1090": "outside the range",
    }
    files = read(PLAIN + "\n".join(rows))
    assert hours(files) == [(0, 0, 1, 10.6), (0, 2, 3, 10.5), (0, 0, 4, 10.7)]
    wanted = [(line, why) for line, why in enumerate(rows.values(), 2) if why]
    for (line, why), said in zip(wanted, files.skipped, strict=True):
        assert f"line {line}: " in said
        assert why in said


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("time,Moisture\n2026-03-13 08:00,8.2", "no results of clean_ash.*Moisture"),
        ("time,Analysis,Result\n2026-03-13 08:00,Sulfur,0.6", "no results of clean_ash.*Sulfur"),
        (
            "time,Sample point,clean_ash\n2026-03-13 08:00,Line 1,10.6\n2026-03-13 09:00,Line 2,10.7",
            "Line 1.clean_ash",
        ),
        (
            "time,Belt,value\n"
            + "".join(f"2026-03-13 0{k}:00,{'AB'[k % 2]},{k % 2 * 20 + 10}.{k}\n" for k in range(8)),
            "'Belt' has several series",
        ),
        ("one,two,value\n2026-03-13 08:00,2026-03-13 09:00,10.6", "head it sampled_at"),
        ("", "no rows"),
        (
            "Date,Time,Value\n"
            + "".join(f"2026-03-{d},{h}:00,10.{d}\n" for d in (13, 14) for h in (10, 18, "02")),
            "--day-starts 10:00",
        ),
    ],
)
def test_a_file_that_leaves_a_doubt_is_refused_with_the_cause(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


def frames():
    readings, _, results = washery(6)
    index = pd.to_datetime(readings["density"].time, unit="ms", utc=True)
    history = pd.DataFrame({tag: readings[tag].value for tag in ("density", "raw_ash", "feed_rate")}, index)
    lab = pd.DataFrame(
        [(r.sampled_at, r.known_at, r.value) for r in results], columns=["sampled_at", "reported_at", "value"]
    )
    times = {name: pd.to_datetime(lab[name], unit="ms", utc=True) for name in ("sampled_at", "reported_at")}
    return history, lab.assign(**times)


def test_a_backtest_needs_to_know_when_each_result_came():
    lab = frames()[1]
    with pytest.raises(InputError, match=r"lab\.delay"):
        lab_events(config(), ["ash"], lab.drop(columns="reported_at"))
    delayed = lab_events(config('lab = { delay = "1h" }'), ["ash"], lab.drop(columns="reported_at"))
    assert delayed == lab_events(config(), ["ash"], lab) == {"clean_ash": washery(6)[2]}
    with pytest.raises(InputError, match="naive"):
        lab_events(config(), ["ash"], lab.assign(sampled_at=lab["sampled_at"].dt.tz_localize(None)))


def test_a_backtest_is_scored_at_the_samples_and_agrees_with_stepping(tmp_path):
    (history, lab), plant, start = frames(), config('horizon = "2min"'), pd.Timestamp("2026-03-04T10:00Z")
    result = softgauge.run_backtest(plant, history, start, lab=lab)
    now = result.forecasts.query("step == 0").set_index("issued_at")["value"]
    scored = lab[lab["sampled_at"] >= start].set_index("sampled_at")["value"]
    scores = result.scores["sensors"]["ash"]
    assert scores["mae"] == pytest.approx((now[scored.index] - scored).abs().mean(), rel=1e-4)
    assert scores["mae"] < scores["last_result_mae"]
    result.write(tmp_path)
    assert "from its inputs and the laboratory" in (tmp_path / "report.html").read_text("utf-8")

    sensor = softgauge.Sensor(plant, "ash").fit(history[:start], lab[lab["reported_at"] <= start])
    for time, row in history[start:].iloc[1:150].iterrows():
        for each in lab[lab["reported_at"] == time].itertuples():
            sensor.add_lab_result(each.sampled_at, each.value)
        assert sensor.step(time, row.to_dict()).estimate == pytest.approx(now[time], abs=1e-4)


@pytest.mark.full
def test_a_backtest_shows_a_drifted_meter_and_scores_nothing_against_it(tmp_path):
    (history, lab), meter = frames(), washery(6)[0]["clean_ash"].value
    history["clean_ash"] = meter + 0.6 * (history.index >= "2026-03-05T00:00Z")
    text = config_text('horizon = "16min"\nfine_tune_every = "2d"\nnetwork = { epochs = 2 }', "emd-lstm")
    result = softgauge.run_backtest(
        Config.model_validate(tomllib.loads(text)), history, "2026-03-04", lab=lab
    )
    assert "adrift" in result.summary()
    assert result.scores["sensors"]["ash"]["over_last_value"]["value"] > 0
    result.write(tmp_path)
    assert "The laboratory and the meter" in (tmp_path / "report.html").read_text("utf-8")
