import csv

import h5py
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from softgauge_connectors.errors import InputError
from softgauge_connectors.spectrometer import MOST_BYTES, parse_scan, read_scan
from softgauge_connectors.spectrometer.results import write_constants
from softgauge_connectors.spectrometer.scan import length_in
from softgauge_connectors.spectrometer.table import TableRow, read_table

TIME = np.round(np.arange(-20, 60) * 0.05, 2)
FIELD = np.round(np.sin(TIME * 3), 6)


def text(row="{t:.3f}\t{y:.6f}", header="", end="\n"):
    rows = (row.format(t=t, y=y, fs=t * 1e3, s=t * 1e-12, i=i) for i, (t, y) in enumerate(np.c_[TIME, FIELD]))
    return header + "".join(line + end for line in rows)


FORMS = {
    "menlo": text(
        header="# Menlo Systems GmbH ScanControl\r\n# Time [ps]\tTHz Signal [a.u.]\r\n", end="\r\n"
    ),
    "toptica": text("{t:10.3f},{y:13.6f}", "Time_abs/ps, Signal/nA\r\r\n", "\r\r\n"),
    "spaces": text("  {t:.3f}   {y:+.6e}"),
    "no final newline": text().rstrip(),
    "numbers in the header": text(header="Points\n80 2\nData\n"),
    "decimal commas": text("{t};{y}", "Zeit;Signal\n").replace(".", ","),
    "decimal commas and spaces": text("{t} {y}").replace(".", ","),
    "quoted": text('"{t}","{y}",', '"time","signal",\n'),
    "data frame": text("{i},{t},{y}", ",time,signal\n"),
    "a column of text": text("A 1;{fs};{y};ok", "sample;time (fs);signal;state\n").replace(".", ","),
    "a setting above the rows": text(header="dt\t0.050000\n"),
    "signal first": text("{y},{t}", "signal,delay\n"),
    "femtoseconds": text("{fs}\t{y}", "Delay\tField\nfs\tV\n"),
    "seconds": text("{s} {y}"),
    "backwards": "".join(reversed(text().splitlines(keepends=True))),
    "blank rows and a footer": text(end="\n\t\n") + "End of scan\n",
}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("form", FORMS)
def test_a_scan_reads_the_same_however_it_was_saved(form, encoding):
    scan = parse_scan("scan", FORMS[form].encode(encoding))
    np.testing.assert_allclose(scan.time, TIME, atol=1e-9)
    np.testing.assert_allclose(scan.field, FIELD, atol=1e-9)
    assert not scan.simulated


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "empty"),
        (text()[:200], "truncated"),
        (text()[:-4], "middle of line 80"),
        (text()[:-11], "middle of line 80"),
        (text() + "\0" * 50 + "\n1 2\n", "line 81"),
        (text().replace("1.000\t", "1.000\tn/a"), "line 41"),
        (text().replace("1.000\t0.141120", "1.000\tnan"), "point 41"),
        (text(header="Time\tSignal\n").replace("-1.000\t", "-1.000\tx"), "line 2: expected 2"),
        (text().replace("-0.950\t", "-0.9?0\t"), "line 2: expected 2"),
        (text().replace("-1.000\t", "NaN\t"), "line 1: expected 2"),
        (text(header="Position\tSignal\n"), "steps of the stage"),
        (text() + text(), "one scan"),
        (text(header="Frequency [THz]\tAmplitude\n"), "spectrum"),
        (text(header="Delay (mm)\tSignal\n"), "delay in mm"),
        (text("{t} {y} {y}"), "3 columns"),
    ],
    ids=range(15),
)
def test_a_faulty_text_file_gets_its_cause(content, cause):
    with pytest.raises(InputError, match=cause):
        parse_scan("scan", content.encode())


def test_an_oversized_scan_is_refused():
    with pytest.raises(InputError, match="too large"):
        parse_scan("scan", bytes(MOST_BYTES + 1))


@given(st.sampled_from(list(FORMS)), st.integers(0, 1500), st.integers(0, 30), st.binary(max_size=8))
def test_damage_gives_a_whole_scan_or_one_line(form, at, lost, noise):
    content = FORMS[form].encode()
    try:
        scan = parse_scan("scan", content[:at] + noise + content[at + lost :])
    except InputError as error:
        assert "\n" not in str(error)
    else:
        assert np.all(np.diff(scan.time) > 0) and np.isfinite(scan.field).all()


@pytest.mark.parametrize(
    ("source", "points", "thickness", "reference"),
    [
        ("20221025_160842_averageOver_1200_Silicon_Purged.dat", 2250, None, None),
        ("air-repeats/Scan003.thz", 267, None, None),
        ("Gua_5percent_105K.csv", 4001, None, "(Ref.signal)"),
        ("Lactose.thz", 3008, 2.65, "/ds3"),
        ("Lactose.thz::LM05_PE95/Reference", 3008, 2.56, "/ds3"),
        ("PLA_DR.thz::PLA_1.64mm", 3000, 1.64, "/ds3"),
        ("PVDF_520um.thz::2:PVDF_T02/ds1", 5000, 0.52, "/ds2"),
    ],
)
def test_real_files_give_their_thickness_and_empty_beam(data, source, points, thickness, reference):
    scan = read_scan(f"{data}/thz/{source}")
    assert (len(scan.time), scan.thickness_mm) == (points, thickness)
    assert scan.reference.name.endswith(reference) if reference else scan.reference is None


@pytest.fixture
def dotthz(tmp_path):
    with h5py.File(tmp_path / "scan.thz", "w") as file:
        file["pellet/ds1"], file["pellet/ds2"] = np.array([TIME, FIELD]), np.c_[TIME, 2 * FIELD]
        file["pellet/ds3"] = h5py.ExternalLink(str(tmp_path / "other.thz"), "ds1")
        file["pellet"].attrs.update(dsDescription="Sample,Reference", mdDescription="thickness_um", md1=520)
    return tmp_path / "scan.thz"


def test_dotthz_traces_are_found_by_their_role(dotthz):
    scan = read_scan(dotthz)
    assert scan.thickness_mm == pytest.approx(0.52)
    np.testing.assert_array_equal([scan.field, scan.reference.field], [FIELD, 2 * FIELD])
    np.testing.assert_array_equal(read_scan(dotthz, empty_beam=True).field, 2 * FIELD)


def test_a_binder_pellet_is_never_taken_for_the_empty_beam(dotthz):
    with h5py.File(dotthz, "a") as file:
        file["pellet"].attrs["mdDescription"] = "Reference Thickness (mm)"
    assert read_scan(dotthz).reference is None
    with pytest.raises(InputError, match="marks no trace as the empty beam"):
        read_scan(dotthz, empty_beam=True)


@pytest.mark.parametrize(("selector", "cause"), [("powder", "it has 'pellet'"), ("pellet/ds3", "no 'ds3'")])
def test_dotthz_gives_only_what_the_file_itself_holds(dotthz, selector, cause):
    with h5py.File(dotthz.with_name("other.thz"), "w") as other:
        other["ds1"] = np.c_[TIME, FIELD]
    with pytest.raises(InputError, match=cause):
        read_scan(f"{dotthz}::{selector}")


def test_a_half_written_dotthz_file_says_so(dotthz):
    with pytest.raises(InputError, match="truncated"):
        parse_scan("scan.thz", dotthz.read_bytes()[:3000])


@pytest.mark.parametrize(
    ("name", "length"),
    [
        ("p3_1.12mm.txt", 1.12),
        ("520um", 0.52),
        ("p3.txt", None),
        ("10mm_1mm", None),
        ("a_1p12mm", 1.12),
        ("a_1_12mm", None),
        ("p1_2mm", 2),
    ],
)
def test_a_name_gives_a_thickness_only_if_it_has_one_length(name, length):
    assert length_in(name) == length


def test_the_references_thickness_is_not_the_samples():
    header = "# Reference thickness: 2 mm\n# Sample thickness: 1.1 mm\n"
    assert parse_scan("scan", text(header=header).encode()).thickness_mm == 1.1


def test_a_table_from_a_spreadsheet_is_read(tmp_path):
    lines = [
        "Run 4, May",
        "",
        "Label;Scan file;Reference;Pellet;Thickness (mm)",
        r"5 %;s\a.txt;air.txt;1;1,12",
    ]
    (tmp_path / "t.csv").write_text("\n".join([*lines, ";;;;", "10;b.thz::m/ds1;;2;"]), "utf-8-sig")
    assert read_table(tmp_path / "t.csv") == [
        TableRow(str(tmp_path / "s" / "a.txt"), str(tmp_path / "air.txt"), "1", 1.12, 5),
        TableRow(f"{tmp_path / 'b.thz'}::m/ds1", None, "2", None, 10),
    ]


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("a,r,1,1.1,0.3", "not fractions"),
        ("a,r,1,1.1,5\na,r,2,1.1,5", "line 3.*twice"),
        ("a,r,1,1,1,5", "more cells"),
        ("a,r,1,thin,5", "line 2: thickness_mm"),
        ("a,r,,1.1,5", "pellet is empty"),
        (",,,inch,%\na,r,1,1.1,5", "line 2.*not 'inch'"),
        ("a,r,1,1.1,5\n,r,2,1.1,10", "line 3: scan is empty"),
    ],
)
def test_a_faulty_table_gets_its_cause(tmp_path, rows, cause):
    (tmp_path / "t.csv").write_text(f"scan,reference,pellet,thickness_mm,gangue_percent\n{rows}\n")
    with pytest.raises(InputError, match=cause):
        read_table(tmp_path / "t.csv")


@pytest.mark.parametrize(
    "rows",
    [
        ",,,mm,%\nmean.txt,r,1,1.1,5",
        "-,-,-,[µm],(wt %)\nmean.txt,r,1,1100,5",
        "mean.txt,r,1,1.1,5\nTotal,,,1.1,5",
        "mean.txt,r,1,1.1,5\n,,Average:,1.1,5",
    ],
)
def test_a_row_of_units_or_a_total_is_no_scan(tmp_path, rows):
    (tmp_path / "t.csv").write_text(f"scan,reference,pellet,thickness,gangue\n{rows}\n", "utf-8")
    (row,) = read_table(tmp_path / "t.csv")
    assert (row.scan, row.thickness_mm) == (str(tmp_path / "mean.txt"), pytest.approx(1.1))


def test_a_teraview_project_is_named(tmp_path):
    with h5py.File(tmp_path / "a.tprj", "w") as file:
        file.create_group("TerapulseDocument/Measurements/Spectra Data")
    with pytest.raises(InputError, match="TeraView project; convert"):
        read_scan(tmp_path / "a.tprj")


def test_a_name_in_the_constants_stays_text(tmp_path):
    write_constants(tmp_path / "c.csv", [('=a,"b"', np.ones((2, 8))), ("c", np.zeros((1, 8)))], several=True)
    rows = list(csv.DictReader((tmp_path / "c.csv").read_text().splitlines()))
    assert [(row["scan"], float(row["n"])) for row in rows] == [('\'=a,"b"', 1)] * 2 + [("c", 0)]
