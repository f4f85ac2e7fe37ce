"""Each kind of awkward file is read right, or refused with its cause and an option that then reads it."""

import numpy as np
import pandas as pd
import pytest

from softgauge_connectors.errors import InputError
from softgauge_connectors.history.files import text as text_files
from softgauge_connectors.history.options import Options
from tests.connectors.history.plain import column, plain, workbook

START = pd.Timestamp("2026-03-13 08:00")


def at(minute, second=0):
    return START + pd.Timedelta(minutes=minute, seconds=second)


def rows(pattern, count=6, first=0, second=0):
    """`{t}` is a row's time and `{n}` its number."""
    return "".join(pattern.format(t=at(n, second), n=n) + "\n" for n in range(first, first + count))


def means(history):
    return {tag: round(float(np.nanmean(each.value)), 6) for tag, each in history.series.items()}


def values(history, tag="x"):
    return list(plain(history)[tag].values())


def mixed(*tables):
    return "".join(sorted("".join(tables).splitlines(keepends=True)))


CLEAN_RAW = "when,stream,ash,water\n" + mixed(rows("{t},clean,10.5,8.5"), rows("{t},raw,29.5,5.5", second=9))
STREAMS = {"clean.ash": 10.5, "raw.ash": 29.5, "clean.water": 8.5, "raw.water": 5.5}
BOTH = {"ash": 10.5, "feed": 600.5}
READ = {
    "a label at the same times": (CLEAN_RAW.replace(":09,", ":00,"), STREAMS),
    "a second series far down": (
        "time,key,y\n" + rows("{t},ash,10.5", 900) + rows("{t},feed,600.5", 900),
        BOTH,
    ),
    "a second device far down": (
        "time,device,tag,value\n" + rows("{t},P1,flow,1.5", 900) + rows("{t},P2,flow,2.5", 9, 900),
        {"P1.flow": 1.5, "P2.flow": 2.5},
    ),
    "more ids than the top rows show": (
        "id,time,value\n" + rows("{n},{t},1.5", 400) + "".join(f"{n},{at(500)},2.5\n" for n in range(400)),
        dict.fromkeys(map(str, range(400)), 2),
    ),
    "numbered channels": (
        "time,Ch,level\n" + mixed(rows("{t},1,1.5"), rows("{t},2,2.5")),
        {"1": 1.5, "2": 2.5},
    ),
    "states before the numbers": (
        "entity_id,state,changed\n" + rows("pump,on,{t}", 400) + rows("ash,10.5,{t}"),
        {"pump": 1, "ash": 10.5},
    ),
    "labels that go with the tag": (
        "time,tag,area,unit,value\n" + rows("{t},ash,belt,%,10.5") + rows("{t},feed,bin,t/h,600.5"),
        BOTH,
    ),
    "blocks under keyed titles": (
        f"# Tag: ash\n# Unit: %\nTime,Value\n{rows('{t},10.5')}\n# Tag: feed\n{rows('{t},600.5')}",
        BOTH,
    ),
    "sample numbers and remarks": (
        "time,sample,ash,comment\n" + rows("{t},S-{n},10.5,ok {n}"),
        {"ash": 10.5},
    ),
    "a tag that starts late, or with faults": (
        "time,ash,feed,level\n" + rows("{t},10.5,,Bad", 400) + rows("{t},10.5,600.5,2", 5, 400),
        BOTH | {"level": 2},
    ),
    "tags one after another in their own columns": (
        "time,ash,feed\n" + rows("{t},10.5,") + rows("{t},,600.5", second=9),
        BOTH,
    ),
    "names in two rows": (
        "Time,Ash,,Feed\n,Min,Max,Min\n" + rows("{t},1.5,2.5,3.5"),
        {"Ash.Min": 1.5, "Ash.Max": 2.5, "Feed.Min": 3.5},
    ),
    "a recorder's details": (
        "Limits,High,99,Low,-99\nCh,1,1\nTag,Ash,Ash\nUnit,%,%\nKind,Min,Max\nData\n" + rows("{t},1.5,2.5"),
        {"Ash.Min": 1.5, "Ash.Max": 2.5},
    ),
    "a count under the name": ("ash,\nNumber of Values:,6\n" + rows("{t},10.5"), {"ash": 10.5}),
    "record numbers": ("time,RecNo,ash,feed\n" + rows("{t},{n}0,10.5,600.5"), BOTH),
    "a count under any name": ("Lfd,time,ash\n" + rows("{n},{t},10.5"), {"ash": 10.5}),
    "words for on and off": (
        "time,a,b,c,d,e\n"
        + rows("{t},Yes,Active,WAHR,Ein,'-2.5", 3)
        + rows("{t},No,Inactive,FALSCH,Aus,'-2.5", 1, 3),
        dict.fromkeys("abcd", 0.75) | {"e": -2.5},
    ),
}
MENDED = {
    "line 3: 'stream' changes from 'clean' to 'raw'": (CLEAN_RAW, {"series_column": "stream"}, STREAMS),
    "line 402: 'grade' changes from '' to 'B'": (
        "time,grade,ash\n" + rows("{t},,10.5", 400) + rows("{t},B,10.5", 5, 400),
        {"ignore_column": "grade"},
        {"ash": 10.5},
    ),
    "'Strang' changes": (
        "time,Strang,ash\n" + mixed(rows("{t},1,10.5"), rows("{t},2,29.5", second=9)),
        {"series_column": "Strang"},
        {"1": 10.5, "2": 29.5},
    ),
    "'mode' changes": (
        "time,mode,ash\n" + rows("{t},Auto,10.5", 3) + rows("{t},Hand,10.5", 3, 3),
        {"states": "auto=2.5,Hand=0"},
        {"mode": 1.25, "ash": 10.5},
    ),
    "'Chk' changes": (
        "time,ash,Chk\n" + rows("{t},10.5,", 3) + rows("{t},0,E", 3, 3),
        {"quality_column": "Chk"},
        {"ash": 10.5},
    ),
    "'Signal' changes": (
        "time,Signal,ash\n" + rows("{t},4,10.5", 3) + rows("{t},2,10.5", 3, 3),
        {"value_column": ["Signal", "ash"]},
        {"Signal": 3, "ash": 10.5},
    ),
    "line 9: another table starts here": (
        f"# ash\nTime,Value\n{rows('{t},10.5')}# feed\nTime,Value\n{rows('{t},600.5', 6, 6)}",
        {"stacked": True},
        BOTH,
    ),
    "line 9: another table": (
        f"Time,Value\n# Belt 1\n{rows('{t},10.5')}# Belt 2\n{rows('{t},600.5', second=9)}",
        {"stacked": True},
        {"Belt 1": 10.5, "Belt 2": 600.5},
    ),
    "line 9: 'feed' is not a time": (
        f"ash\nTime,Value\n{rows('{t},10.5')}feed\nTime,Value\n{rows('{t},600.5')}",
        {"stacked": True},
        BOTH,
    ),
    "line 8: time runs backwards": (
        "time,ash\n" + rows("{t},10.5") + rows("{t},11.5", second=9),
        {"trust_times": True},
        {"ash": 11},
    ),
    "line 8: the time leaps by a year": (
        "time,ash\n" + rows("{t},10.5") + "2062-03-13 08:06,10.5\n",
        {"trust_times": True},
        {"ash": 10.5},
    ),
    "columns 2 and 3 are both named 'Ash'": (
        "Time,Ash,Ash\n,%,kg\n" + rows("{t},1.5,2.5"),
        {"header_rows": "1,2"},
        {"Ash.%": 1.5, "Ash.kg": 2.5},
    ),
}


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    monkeypatch.setattr(text_files, "_FIRST_CHUNK", 1000)


@pytest.mark.parametrize("kind", READ)
def test_a_file_that_speaks_for_itself_is_read(read, kind):
    assert means(read(READ[kind][0])) == READ[kind][1]


@pytest.mark.parametrize("cause", MENDED)
def test_a_refusal_names_the_option_that_reads_the_file(read, cause):
    text, options, right = MENDED[cause]
    with pytest.raises(InputError, match=f"{cause}.*--{next(iter(options)).replace('_', '-')}"):
        read(text)
    assert means(read(text, **options)) == right


def test_series_are_not_merged_across_files(read):
    clean, raw = "time,belt,ash\n" + rows("{t},clean,10.5"), "time,belt,ash\n" + rows("{t},raw,29.5", 6, 6)
    with pytest.raises(InputError, match="file1: 'belt' changes from 'clean' to 'raw'"):
        read(clean, raw)
    assert means(read(clean, raw, series_column="belt")) == {"clean": 10.5, "raw": 29.5}
    with pytest.raises(InputError, match=r"'ash' is at another level than in .*file0"):
        read("time,ash\n" + rows("{t},10.{n}"), "time,ash\n" + rows("{t},29.{n}", second=9))
    assert (
        len(
            read("time,ash\n" + rows("{t},10.{n}"), "time,ash\n" + rows("{t},10.{n}5", second=9)).series[
                "ash"
            ]
        )
        == 12
    )


@pytest.mark.parametrize(
    ("names", "cells"),
    [
        ("Sampled,Sample No,Reported,x", "{t},S-{n},2026-03-13 11:0{n},1.5"),
        ("Sampled,mass,Result time,x", "{t},2.5,2026-03-13 11:0{n},1.5"),
        ("Date,Reported,Sampled,x", "2026-03-13,11:0{n},08:0{n},1.5"),
        ("Sampled,x,Reported", "{t},1.5,11:0{n}"),
    ],
)
def test_a_second_time_never_takes_the_values(read, names, cells):
    with pytest.raises(InputError, match="each hold times; choose one with --time-column"):
        read(f"{names}\n{rows(cells)}")
    assert (
        next(iter(plain(read(f"{names}\n{rows(cells)}", time_column="Sampled"))["x"]))
        == "2026-03-13T08:00:00Z"
    )


def test_blocks_under_unlike_headings_are_read_when_both_are_named(read):
    history = read(
        "Time,x,Sampled,y\n" + rows("{t},1.5,2026-03-14 11:0{n},2.5"), time_column=["Time", "Sampled"]
    )
    assert [min(each)[:13] for each in plain(history).values()] == ["2026-03-13T08", "2026-03-14T11"]


def times_of(history):
    return list(pd.to_datetime(history.series["x"].time, unit="ms"))


@pytest.mark.parametrize(("first", "days"), [("2026-03-09", 8), ("2026-03-01", 5), ("2026-12-11", 6)])
def test_days_and_months_that_a_spreadsheet_swapped(read, first, days):
    times = pd.date_range(first, periods=2 * days, freq="12h")
    cells = [t.replace(month=t.day, day=t.month) if t.day < 13 else f"{t:%d/%m/%Y %H:%M}" for t in times]
    book = workbook(a=[["time", "x"], *([cell, 1.5] for cell in cells)])
    with pytest.raises(InputError, match="day and month were swapped; give --swapped-dates"):
        read(book, dates="day-first")
    assert times_of(read(book, swapped_dates=True)) == list(times)


@pytest.mark.parametrize(
    ("step", "start", "shift"), [("2h", "08:00", 8), ("8h", "08:00", 8), ("2h", "-02:00", -2)]
)
def test_night_hours_under_another_date(read, step, start, shift):
    times = pd.date_range("2026-03-13", periods=24, freq=step) + pd.Timedelta(hours=shift)
    text = column(*[1.5] * 24, times=[f"{t - pd.Timedelta(hours=shift):%F} {t:%H:%M}" for t in times])
    with pytest.raises(InputError, match=f"hour goes back .* --day-starts {shift % 24:02}:00"):
        read(text)
    assert times_of(read(text, day_starts=start)) == list(times)


def test_a_date_stands_for_the_blank_cells_below_it(read):
    times = pd.date_range(START, periods=300, freq="h")
    lines = [f"{t:%d.%m.%Y}" * (t.hour == 0 or t == START) + f",{t:%H:%M},1.5\n" for t in times]
    assert times_of(read("Date,Time,x\n" + "".join(lines))) == list(times)
    with pytest.raises(InputError, match="--day-starts"):
        read("Date,Time,x\n" + "".join(lines).replace("14.03.2026", ""))


def test_counted_times_from_another_epoch(read):
    text = column(1.5, 2.5, times=[3_856_233_600, 3_856_233_660])
    with pytest.raises(InputError, match="give --epoch 'seconds since 1904-01-01T00:00Z'"):
        read(text)
    assert times_of(read(text, epoch="seconds since 1904-01-01T00:00Z", timezone="Asia/Tokyo")) == [
        at(0),
        at(1),
    ]
    elapsed = column(1.5, 2.5, times=[0, 1])
    assert times_of(read(elapsed, epoch="minutes since 2026-03-13 17:00", timezone="Asia/Tokyo")) == [
        at(0),
        at(1),
    ]


@pytest.mark.parametrize(
    "order",
    [[*range(5), *range(6, 20), 5], [*range(10, 20), *range(10)], [*range(12), *range(8, 20)]]
    + [np.random.default_rng(seed).permutation(20) for seed in range(3)],
)
def test_rows_that_fit_in_where_they_belong_may_come_in_any_order(read, order):
    assert values(read(column(*order, times=[at(60 * row) for row in order]))) == list(range(20))


@pytest.mark.parametrize("name", ["LOG_TIMEMS", "Millitm", "毫秒"])
def test_a_column_of_milliseconds_is_part_of_the_time(read, name):
    history = read(f"time,{name},x\n{START},0,1.5\n{START},500,2.5\n")
    assert list(history.series) == ["x"] and times_of(history) == [at(0), at(0, 0.5)]


@pytest.mark.parametrize("code", [-999_999_999, 999_999, -9999.9, 7999, -7999, -999.25, 32_767])
def test_an_over_range_code_is_bad_unless_the_meter_reads_near_it(read, code):
    assert values(read(column(10.5, code, 11.5))) == [10.5, None, 11.5]
    assert values(read(column(10.5, code, 11.5), missing="none")) == [10.5, code, 11.5]
    assert values(read(column(10.5, code, round(0.98 * code))))[1] == code


def test_other_codes_can_be_given(read):
    assert values(read(column(10.5, -1, 32_000), missing="-1,32000")) == [10.5, None, None]


@pytest.mark.parametrize(("name", "good"), [("Qualifier", ""), ("Op", "="), ("Remark", "")])
def test_a_value_beside_a_less_than_sign_is_no_measurement(read, name, good):
    text = f"time,{name},x\n" + rows(f"{{t}},{good},0.5", 400) + f"{at(400)},<,0.05\n{at(401)},>,9\n"
    assert values(read(text))[-3:] == [0.5, None, None]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (column(1, 2, times=["03-13 08:00", "03-13 08:01"]), "has no year"),
        (column(1, 2, times=["Mar 13 08:00:00", "Mar 13 08:01:00"]), "has no year"),
        (column(1, 2, 3, times=["2026-03-13 08:00", "09:00", "10:00"]), "date is missing"),
        ("time,value\n" + mixed(rows("{t},1.5"), rows("{t},2.5")), "column of tag names that is missing"),
    ],
)
def test_a_message_names_the_cause(read, text, cause):
    with pytest.raises(InputError, match=cause):
        read(text)


def test_a_misspelled_option_is_refused(read):
    with pytest.raises(InputError, match="no file has the column 'Chanel'"):
        read(column(1.5), series_column="Chanel")
    for name in ("epoch", "day_starts", "header_rows", "states", "missing"):
        with pytest.raises(InputError, match=f"--{name.replace('_', '-')} is written as"):
            Options(**{name: "soon"})


def test_naming_the_values_does_not_excuse_a_label(read):
    with pytest.raises(InputError, match="'Line' changes from '1' to '2'"):
        read("time,Line,x\n" + rows("{t},1,1.5") + rows("{t},2,2.5", 6, 6), value_column="x")


def test_a_sample_number_never_names_a_series(read):
    with pytest.raises(InputError, match="'id' changes from 'CC-0' to 'RC-0'"):
        read("time,id,x\n" + mixed(rows("{t},CC-{n},10.5"), rows("{t},RC-{n},29.5")))
