import pytest

from softgauge_connectors.errors import InputError
from tests.connectors.history.plain import column, plain

EVENING = [
    "2026-03-13 20:01:00",
    "2026-03-13T20:01",
    "2026/3/13 20:01",
    "13/03/2026 20:01",
    "3/13/2026 8:01 PM",
    "13.03.2026, 20:01:00,000",
    "13-Mar-26 20:01:00",
    "13MAR2026 20:01:00:000",
    "Friday, March 13, 2026 8:01:00 p.m.",
    "2026年3月13日 20:01",
    "2026/3/13 下午 8:01:00",
    "20260313200100",
    "20260313T200100",
    "2026-03-13T12:01:00Z",
    "2026-03-13 17:31:00+05:30",
    "2026-03-13 07:01:00 -0500",
    "1773403260",
    "1773403260000",
    "1773403260000000000",
    "46094.83403",
    "46094,8340277778",
]
CHICAGO_AUTUMN = ["00:30", "01:00", "01:30", "01:00", "01:30", "02:00"]


def times(read, *cells, **options):
    return list(plain(read(column(*range(len(cells)), times=cells), **options))["x"])


@pytest.mark.parametrize("cell", EVENING)
def test_each_spelling_gives_the_same_moment(read, cell):
    assert times(read, cell, timezone="Asia/Shanghai") == ["2026-03-13T12:01:00Z"]


def test_midnight_and_noon_on_every_kind_of_clock(read):
    cells = ("3/13/2026 12:00 AM", "3/13/2026 12:00 PM", "3/13/2026 24:00", "3/15/2026")
    assert [time[8:13] for time in times(read, *cells)] == ["13T00", "13T12", "14T00", "15T00"]


@pytest.mark.parametrize("date", ["2026-03-13", "13/03/2026"])
def test_part_of_a_millisecond_rounds_up(read, date):
    assert times(read, f"{date} 08:00:00.0000001") == ["2026-03-13T08:00:00.001Z"]


@pytest.mark.parametrize(
    ("cells", "first"),
    [
        (("01/02/2026 08:00", "13/02/2026 08:00"), "2026-02-01"),
        (("01-02-26 08:00", "1/13/2026 08:00"), "2026-01-02"),
        (("01/02/2026 23:58", "01/02/2026 23:59", "02/02/2026 00:00"), "2026-02-01"),
        (("01/02/2026 23:58", "01/02/2026 23:59", "01/03/2026 00:00"), "2026-01-02"),
        (("26/02/01 23:58", "26/02/01 23:59", "26/02/02 00:00"), "2026-02-01"),
    ],
)
def test_the_order_of_dates_is_settled_by_a_later_date_or_by_midnight(read, cells, first):
    assert times(read, *cells)[0].startswith(first)


@pytest.mark.parametrize("cells", [("01/02/2026 08:00", "01/02/2026 08:01"), ("01/02/2026", "01/03/2026")])
def test_dates_that_nothing_settles_need_the_option(read, cells):
    with pytest.raises(
        InputError, match=r"'01/02/2026' is ambiguous; give --dates day-first or --dates month"
    ):
        times(read, *cells)
    assert times(read, *cells, dates="day-first")[0].startswith("2026-02-01")
    assert times(read, *cells, dates="month-first")[0].startswith("2026-01-02")


@pytest.mark.parametrize("later", [("13/02/2026 08:00",), ("02/02/2026 00:00", "02/02/2026 00:01")])
def test_files_with_the_same_columns_settle_each_others_dates(read, later):
    early = column(1, 2, times=["01/02/2026 23:58", "01/02/2026 23:59"])
    other = column(*range(len(later)), times=later)
    assert next(iter(plain(read(early, other))["x"])) == "2026-02-01T23:58:00Z"
    with pytest.raises(InputError, match="ambiguous"):
        read(early, other.replace("x", "lab"))


def test_a_date_in_the_other_order_is_refused(read):
    with pytest.raises(InputError, match="line 4: '02/14/2026 08:00'"):
        times(read, "01/02/2026 08:00", "13/02/2026 08:00", "02/14/2026 08:00")


def test_a_pattern_reads_what_nothing_else_does(read):
    assert times(read, "13032026 08h01", time_format="%d%m%Y %Hh%M") == ["2026-03-13T08:01:00Z"]


@pytest.mark.parametrize(
    ("header", "hour"),
    [
        ("Time (UTC);x", "08"),
        ("TimestampUTC;x", "08"),
        ("Time (GMT+02:00);x", "06"),
        ("Time zone:;UTC\ntime;x", "08"),
        ("ts_utc;x", "08"),
        ("UTC Time;x", "08"),
        ("Sample time [UTC];x", "08"),
        ("time;x\n(UTC);%", "08"),
        ("All times are in UTC\ntime;x", "08"),
        ("Time (Asia/Shanghai);x", "00"),
        ("Outcome;x", "00"),
        ("Saved at 09:00 UTC;day shift\ntime;x", "00"),
        ("Saved at 09:00 UTC\ntime;x", "00"),
    ],
)
def test_a_zone_in_the_header_comes_before_the_plants(read, header, hour):
    history = read(f"{header}\n2026-03-13 08:00;1\n", timezone="Asia/Shanghai")
    assert list(plain(history)["x"]) == [f"2026-03-13T{hour}:00:00Z"]


@pytest.mark.parametrize(
    ("names", "cells", "clock"),
    [
        ("offset", ("+02:00", "+01:00"), "06:00"),
        ("tz", ("UTC+2", "GMT+1"), "06:00"),
        ("Offset", ("-0330", "-0430"), "11:30"),
        ("utc_offset (h)", ("5,5", "4,5"), "02:30"),
        ("Time zone", ("Asia/Shanghai", "+07:00"), "00:00"),
    ],
)
def test_a_column_of_offsets_is_applied_row_by_row(read, names, cells, clock):
    text = column(*(f"{cell};1" for cell in cells), times=["2026-03-13 08:00"] * 2).replace("x", f"{names};x")
    history = read(text, timezone="Asia/Shanghai")
    assert list(history.series) == ["x"] and next(iter(plain(history)["x"]))[11:16] == clock
    assert history.series["x"].time[1] - history.series["x"].time[0] == 3_600_000


def test_offsets_leave_alone_what_is_in_utc_and_a_meters_offset_is_a_tag(read):
    history = read("Time (UTC);zone;offset\n2026-03-13 08:00;+02:00;2\n")
    assert plain(history) == {"offset": {"2026-03-13T08:00:00Z": 2}}


@pytest.mark.parametrize(
    ("name", "cell", "cause"),
    [
        ("UTC offset", "-300", "line 2: '-300'"),
        ("timezone", "CET", "not an offset"),
        ("half", "PM", "AM or PM"),
    ],
)
def test_a_part_of_the_time_that_cannot_be_applied_is_refused(read, name, cell, cause):
    with pytest.raises(InputError, match=cause):
        read(column(f"{cell};1").replace("x", f"{name};x"))


@pytest.mark.parametrize("order", [range(6), range(5, -1, -1), (0, 1, 3, 2, 4, 5)])
def test_the_hour_that_autumn_repeats_is_kept_twice(read, order):
    text = column(*order, times=[f"2025-11-02 {CHICAGO_AUTUMN[row]}" for row in order])
    series = read(text, timezone="America/Chicago").series["x"]
    assert series.value.tolist() == [0, 1, 2, 3, 4, 5]
    assert (series.time - 1_762_061_400_000).tolist() == [1_800_000 * row for row in range(6)]


def test_with_no_zone_a_repeated_hour_still_counts(read):
    history = read(
        column(*range(6), times=[f"2025-11-02 {clock}" for clock in CHICAGO_AUTUMN]), timezone=None
    )
    assert (len(history.series["x"]), history.zone) == (6, None)
    assert "give --timezone" in history.summary()


def test_a_time_that_spring_skips_shows_that_the_zone_is_wrong(read):
    with pytest.raises(InputError, match=r"line 3: 2026-03-08T02:30:00 is skipped .* --timezone"):
        times(read, "2026-03-08 01:30", "2026-03-08 02:30", timezone="America/Chicago")


@pytest.mark.parametrize("header", ["Time (Europe/Berlin);x", "Time zone: Europe/Berlin\ntime;x"])
def test_a_header_that_names_another_zone_is_refused(read, header):
    with pytest.raises(InputError, match="give --timezone Europe/Berlin"):
        read(f"{header}\n2026-03-13 08:00;1\n")


def test_an_unknown_zone_is_refused(read):
    with pytest.raises(InputError, match="unknown time zone"):
        times(read, "2026-03-08 01:30", timezone="Mars/Olympus")
