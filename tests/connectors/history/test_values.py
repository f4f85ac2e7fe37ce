import pytest

from softgauge_connectors.errors import InputError
from tests.connectors.history.plain import FIRST, SECOND, column, plain

FAULTS = ["Bad", "I/O Timeout", "Calc Failed", "[-11059] No Good Data", "#N/A", "NaN", "-inf", "1.#QNAN"]
FAULTS += ["1e30", "-3.4028235E+38", "-9999", "<0.5", "1.2.3", "0x10"]


def values(read, text, tag="x", **options):
    return list(plain(read(text, **options))[tag].values())


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (("12,5", "1,450", "-,5", "1,5E+02"), [12.5, 1.45, -0.5, 150]),
        (("1.234,5", "2.000", "7"), [1234.5, 2000, 7]),
        (("1,234.5", "2,000", "7"), [1234.5, 2000, 7]),
        (("1 234,5", "1'234,5", "1\xa0234"), [1234.5, 1234.5, 1234]),
        (("1.450", "1.455"), [1.45, 1.455]),
        (("12.5", "12,6"), [12.5, 12.6]),
        (("\N{MINUS SIGN}1.5", "(1.5)", "1.5-", "+1.5"), [-1.5, -1.5, -1.5, 1.5]),
        (("\N{FULLWIDTH DIGIT ONE}.5",), [1.5]),
        (("TRUE", "false", "On", " OFF ", "Running", "Stopped", "Fault", "1"), [1, 0, 1, 0, 1, 0, None, 1]),
        (("Open", "Closed", "运行", "停止", "开", "关"), [1, 0] * 3),
        (("85.5", "Open", "Off", "0"), [85.5, None, None, 0]),
    ],
)
def test_numbers_are_read_as_they_were_meant(read, cells, numbers):
    assert values(read, column(*cells)) == numbers


def test_states_are_judged_tag_by_tag_and_never_name_tags(read):
    rows = ["08:00;belt;On", "08:00;ash;10.5", "08:01;belt;Off", "08:01;ash;Off"]
    long = "time;tag;value\n" + "".join(f"2026-03-13 {row}\n" for row in rows)
    assert (values(read, long, "belt"), values(read, long, "ash")) == ([1, 0], [10.5, None])
    wide = column("10.5;Running", "10.6;Stopped").replace("x", "value;Status")
    assert (values(read, wide, "value"), values(read, wide, "Status")) == ([10.5, 10.6], [1, 0])
    assert "Read as 1 and 0, states such as On and Off: 2" in read(wide).summary()


@pytest.mark.parametrize("cells", [("1,450", "1,455"), ("987", "1.234"), ("1,45", "1.455")])
def test_decimals_that_may_be_thousands_need_the_option(read, cells):
    with pytest.raises(InputError, match=r"line \d: .* give --decimal"):
        read(column(*cells))


def test_the_option_settles_the_decimal_mark(read):
    assert values(read, column("1,450"), decimal="comma") == [1.45]
    assert values(read, column("1,450"), decimal="point") == [1450]


def test_one_column_settles_the_decimal_mark_for_another_but_never_thousands(read):
    assert values(read, "time;y;x\n2026-03-13 08:00;10,5;1,450\n") == [1.45]
    with pytest.raises(InputError, match="--decimal"):
        read("time;y;x\n2026-03-13 08:00;10.5;1,450\n")


def test_units_in_cells_are_refused(read):
    with pytest.raises(InputError, match=r"line 2: '10\.5%' has its unit in the cell"):
        read(column("10.5%", "10.6%"))


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_is_a_bad_reading_and_is_counted(read, fault):
    history = read(column("1.5", fault, "2.5"))
    assert list(plain(history)["x"].values()) == [1.5, None, 2.5]
    assert any(note.startswith("Bad") and f"line 3: '{fault}'" in note for note in history.notes)


@pytest.mark.parametrize(
    ("names", "good", "bad"),
    [
        ("x;Quality", "Good", "Bad"),
        ("x;x.Quality", "Good, non-specific", "Uncertain"),
        ("x;x_Q", "192", "0"),
        ("x;Status", "0", "2147483648"),
        ("x;StatusCode", "0x00000000", "0x40920000"),
        ("x;Validity", "1", "0"),
        ("x;Questionable", "FALSE", "TRUE"),
        ("x;质量", "良好", "坏点"),
        ("x;Status", "", "Comm Fail"),
        ("x;QualityId", "192", "0"),
        ("x;Conf", "100", "0"),
        ("x;Sts_00", "", "E"),
        ("x;State", "OK", "Bad"),
        ("x;remark", "Good", "Bad"),
        ("x;", "Good", "Bad"),
        ("x;Quality;OPCQuality", "0;192", "1;24"),
        ("x;Quality;Status", "192;0", "0;0"),
    ],
)
def test_a_quality_column_marks_its_tag(read, names, good, bad):
    history = read(column(f"1;{good}", f"2;{bad}", f"3;{good}").replace("x", names, 1))
    assert {tag: list(each.values()) for tag, each in plain(history).items()} == {"x": [1, None, 3]}


def test_a_quality_column_speaks_for_its_own_tag_or_if_alone_for_the_row(read):
    own = column("1;2;Bad;Good").replace("x", "x;y;y quality;x quality")
    assert (values(read, own, "x"), values(read, own, "y")) == ([1], [None])
    alone = column("1;2;Bad").replace("x", "x;y;Quality")
    assert (values(read, alone, "x"), values(read, alone, "y")) == ([None], [None])


@pytest.mark.parametrize(
    ("names", "cells"),
    [
        ("x;Quality;y;Quality", "1;Good;2;Bad"),
        ("Quality;y;Quality;x", "Bad;2;Good;1"),
        ("x;unit;Q;y;Q", "1;%;192;2;0"),
    ],
)
def test_bare_quality_columns_speak_for_their_neighbours(read, names, cells):
    text = column(cells).replace("x", names)
    assert (values(read, text, "x"), values(read, text, "y")) == ([1], [None])


def test_a_time_between_its_value_and_its_quality_serves_both(read):
    names = ";".join(f"{tag}_{part}" for tag in "xy" for part in ("VALUE", "TIMESTAMP", "QUALITY"))
    history = read(f"{names}\n1;2026-03-13 08:00;0;2;2026-03-13 08:01;192\n")
    assert plain(history) == {"x_VALUE": {FIRST: None}, "y_VALUE": {SECOND: 2}}


def test_codes_that_could_mean_either_need_the_option(read):
    text = column("1;0", "2;1").replace("x", "x;x status")
    with pytest.raises(InputError, match=r"codes 0, 1 in 'x status' mean good; .*--good-quality"):
        read(text)
    assert values(read, text, good_quality="0") == [1, None]
    assert values(read, text, "x status", good_quality="any") == [0, 1]
    assert values(read, text, "x status", wanted=["x", "x status"]) == [0, 1]


def test_verdicts_in_an_unknown_language_need_the_option(read):
    text = column("1;hyvä", "2;huono", "3;hyvä").replace("x", "x;Quality")
    with pytest.raises(InputError, match="--good-quality"):
        read(text)
    assert values(read, text, good_quality="Hyvä") == [1, None, 3]


def test_a_measured_quality_is_a_tag(read):
    assert values(read, column("1;0.93", "2;Bad").replace("x", "x;quality"), "quality") == [0.93, None]
