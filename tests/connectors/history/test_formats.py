import gzip
import io
import zipfile
from datetime import date, datetime, time

import pandas as pd
import pytest

from softgauge_connectors.errors import InputError
from softgauge_connectors.history import reader
from softgauge_connectors.history.files import formats, text
from softgauge_connectors.history.options import Options
from tests.connectors.history.plain import CLEAN, EXPECTED, column, plain, workbook

A, B = (datetime.fromisoformat(f"2026-03-13 08:0{minute}") for minute in (0, 1))


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r", "\r\r\n"])
@pytest.mark.parametrize("separator", ",;\t|")
def test_separators_and_line_ends_are_found(read, separator, end):
    assert plain(read(CLEAN.replace(",", separator).replace("\n", end))) == EXPECTED


@pytest.mark.parametrize(
    ("encoding", "names"),
    [
        *((encoding, ("灰分", "密度")) for encoding in ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "gbk")),
        ("utf-16-be", ("ash", "density")),
        ("gbk", ("精煤灰分(%)", "1号旋流器密度")),
        ("gbk", ("底流浓度", "进料流量")),
        ("gbk", ("灰分", "density")),
        ("latin-1", ("Température", "Densité")),
        ("latin-1", ("T [°C]", "Señal")),
        ("latin-1", ("T °C", "flow")),
        ("latin-1", ("Füllstand", "Trübe")),
        ("latin-1", ("Concentração", "Vazão m³/h")),
    ],
)
def test_encodings_are_found(read, encoding, names):
    content = CLEAN.replace("ash", names[0]).replace("density", names[1]).encode(encoding)
    assert plain(read(content)) == dict(zip(names, EXPECTED.values(), strict=True))


def test_the_encoding_and_separator_can_be_given(read):
    content = CLEAN.replace("ash", "зола").replace(",", "^").encode("cp1251")
    assert plain(read(content, encoding="cp1251", separator="^"))["зола"] == EXPECTED["ash"]
    with pytest.raises(InputError, match="give --encoding"):
        read(content, encoding="utf-8")
    with pytest.raises(InputError, match="unknown encoding"):
        read(content, encoding="runes")


def test_gzip_is_read_and_refused_when_cut_short(read):
    packed = gzip.compress(CLEAN.encode("utf-16"))
    assert plain(read(packed)) == EXPECTED
    with pytest.raises(InputError, match="damaged or cut short"):
        read(packed[:-12])


@pytest.mark.parametrize(
    "rows",
    [
        [["time", "ash", "density"], [A, 10.5, 1.45], [B, -0.25, 1.5]],
        [
            [],
            [None, "Report"],
            [None, "time", "ash", "density"],
            [None, A, "10,5", 1.45],
            [None, B, "-0,25", 1.5],
        ],
        [
            ["date", "time", "ash", "density"],
            [date(2026, 3, 13), time(8), 10.5, 1.45],
            [A.date(), B.time(), -0.25, 1.5],
        ],
        [["time", "ash", "density"], [46094 + 8 / 24, 10.5, 1.45], [46094 + 481 / 1440, -0.25, 1.5]],
    ],
)
def test_a_workbook_is_read_past_sheets_with_no_times(read, rows):
    history = read(workbook(notes=[["Exported by", "the day shift"]], data=rows))
    assert plain(history) == EXPECTED
    assert "Skipped, sheets with no times: 2" in history.summary()


def test_sheets_join_unless_one_is_chosen(read):
    book = workbook(a=[["time", "ash"], [A, 10.5], [B, -0.25]], b=[["time", "density"], [A, 1.45], [B, 1.5]])
    assert plain(read(book)) == EXPECTED
    assert list(read(book, sheet="b").series) == ["density"]
    with pytest.raises(InputError, match="no sheet 'c'; choose from"):
        read(book, sheet="c")


def test_an_error_cell_is_a_bad_reading(read):
    history = read(workbook(a=[["time", "ash"], [A, 10.5], [B, "#N/A"]]))
    assert list(plain(history)["ash"].values()) == [10.5, None]


def test_parquet_of_many_batches_is_read_whole_on_each_pass(read, monkeypatch):
    monkeypatch.setattr(formats, "_BATCH_CELLS", 10)
    times = [f"{day:02}/03/2026 08:00" for day in range(1, 29)]
    series = read(pd.DataFrame({"time": times, "x": range(28)}).to_parquet()).series["x"]
    assert series.value.tolist() == list(range(28))


def test_a_fault_in_a_workbook_names_its_sheet_and_row(read):
    with pytest.raises(InputError, match="sheet 'a', row 5: 'soon'"):
        read(workbook(a=[[], [], ["time", "ash"], [A, 1], ["soon", 2], [B, 3]]))


@pytest.mark.parametrize("zone", [None, "Asia/Shanghai"])
def test_parquet_is_read_with_its_own_times_and_singles(read, zone):
    frame = pd.read_csv(io.StringIO(CLEAN), index_col=0, parse_dates=True).astype({"density": "float32"})
    frame = frame.tz_localize("UTC").tz_convert(zone) if zone else frame
    assert plain(read(frame.to_parquet(), timezone="Europe/Oslo" if zone else "UTC")) == EXPECTED


def test_files_of_other_kinds_are_refused(read):
    with zipfile.ZipFile(archive := io.BytesIO(), "w") as packed:
        packed.writestr("history.csv", CLEAN)
    for content in (archive.getvalue(), b"PAR1 and no more", bytes(range(256)) * 9, b"\xd0\xcf\x11\xe0junk"):
        with pytest.raises(InputError, match="file0"):
            read(content)


def test_a_file_past_the_limit_is_refused_unread(tmp_path, monkeypatch):
    monkeypatch.setattr(reader, "MAX_FILE_BYTES", len(CLEAN) - 1)
    monkeypatch.delattr(reader, "open_tables")
    (path := tmp_path / "large.csv").write_text(CLEAN)
    with pytest.raises(InputError, match=r"large\.csv: past the limit"):
        reader.read_exports([path], Options())


def test_what_unpacks_past_a_limit_is_refused(read, monkeypatch):
    with pytest.raises(InputError, match="characters in a line"):
        read(gzip.compress(b"x" * 3_000_000))
    monkeypatch.setattr(text, "MAX_FILE_BYTES", 1000)
    with pytest.raises(InputError, match="past the limit of 1,000 bytes"):
        read(gzip.compress(column(*[1] * 100).encode()))
