import csv
import json
import shutil

import pytest
from typer.testing import CliRunner

from softgauge.cli.thz import Model, app
from softgauge.thz.measure import load_calibration, measure, observe
from softgauge.thz.repeats import pellet_in
from softgauge_connectors.errors import InputError
from softgauge_connectors.spectrometer import read_scan
from softgauge_models.thz.evaluation import PUBLISHED, SPECTRUM_PLS
from softgauge_models.thz.regressors import MODELS
from tests.models.thz_slabs import beam, through
from tests.service.harness import softgauge
from tests.service.thz_lab import laboratory, unmarked


@pytest.fixture
def lab(tmp_path_factory):
    return laboratory(tmp_path_factory.getbasetemp())


def thz(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def test_constants_writes_each_constant(data, tmp_path):
    sample, reference = (f"{data}/thz/PVDF_520um.thz::1:PVDF_T01/ds{number}" for number in (1, 2))
    out = tmp_path / "new" / "c.csv"
    done = softgauge(
        "thz", "constants", sample, "--reference", reference, "--thickness-mm", 0.52, "--out", out
    )
    assert done.returncode == 0, done.stderr
    titles, *rows = csv.reader(out.read_text().splitlines())
    assert titles == [
        "frequency_thz",
        "n",
        "k",
        "alpha_per_cm",
        "eps_real",
        "eps_imag",
        "n_sd",
        "alpha_sd_per_cm",
    ]
    _, n, k, alpha, real, imaginary, *_ = map(float, min(rows, key=lambda row: abs(float(row[0]) - 1)))
    assert (n, alpha) == (pytest.approx(1.549, abs=0.005), pytest.approx(22.7, rel=0.05))
    assert (real, imaginary) == pytest.approx((n * n - k * k, 2 * n * k), abs=1e-6)


@pytest.mark.parametrize(
    ("sample", "reference", "thickness", "cause"),
    [
        ("Assignment1_1000sampling.txt", "Slab5_525u.txt", 0.525, "swapped"),
        ("Slab4_525u_fft.txt", "Assignment1_1000sampling.txt", 0.525, "spectrum"),
        ("Slab5_525u.txt", "Assignment1_1000sampling.txt", None, "thickness is missing"),
        ("Slab5_525u.txt", None, 0.525, "give a reference"),
        ("Lactose.thz", None, 26.5, "states a thickness of 2.65 mm"),
        ("Slab6_2.04.txt", "Assignment1_1000sampling.txt", 20.4, "echo shows a thickness of 2.04 mm"),
        ("PLA_DR.thz", None, None, "PLA_1.64mm"),
        ("Gua_5percent_105K.csv", "Gua_5percent_105K.csv", 1, r"Ref.signal\); they are the same scan"),
    ],
)
def test_constants_names_the_cause_and_writes_nothing(data, tmp_path, sample, reference, thickness, cause):
    options = ["--reference", data / "thz" / reference] if reference else []
    options += ["--thickness-mm", thickness] if thickness else []
    with pytest.raises(ValueError, match=cause):
        thz("constants", data / "thz" / sample, *options, "--out", tmp_path / "c.csv")
    assert not (tmp_path / "c.csv").exists()


def test_constants_takes_a_table_and_goes_on_past_a_refusal(lab, tmp_path):
    rows = [f"{lab}/scans/g015_p1_s1.txt;1,1", "lost.txt;1,1", f"{lab}/scans/g015_p1_s2.txt;1,2"]
    (tmp_path / "t.csv").write_text("\n".join(["Scan;Thickness", *rows]))
    done = thz(
        "constants", "--table", tmp_path / "t.csv", "--reference", lab / "air.txt", "--out", tmp_path / "c"
    )
    assert done.exit_code == 1 and "lost.txt: No such file" in done.stderr and "1 of 3" in done.stderr
    assert ": 1.1 mm" in done.stdout and ": 1.2 mm" in done.stdout
    assert len({row["scan"] for row in csv.DictReader((tmp_path / "c").read_text().splitlines())}) == 2


def test_no_command_writes_over_its_input_or_a_folder_of_scans(lab, tmp_path):
    scan = shutil.copy(lab / "scans" / "g015_p1_s1.txt", tmp_path / "scan.txt")
    with pytest.raises(InputError, match="one of the inputs"):
        thz("constants", scan, "--reference", lab / "air.txt", "--out", scan)
    with pytest.raises(InputError, match="not empty"):
        thz("simulate", "--out", tmp_path)


def test_a_calibration_from_simulated_scans_says_so_and_is_never_good(lab, tmp_path):
    assert "simulated" in thz("calibrate", lab / "pellets.csv", "--out", tmp_path / "made.cal").stdout
    (tmp_path / "scan.txt").write_bytes(unmarked(lab / "scans" / "g015_p1_s1.txt"))
    printed = thz(
        "predict", tmp_path / "made.cal", tmp_path / "scan.txt", "--reference", lab / "air.txt", "--json"
    )
    result = json.loads(printed.stdout)
    assert (result["quality"], result["reasons"]) == ("uncertain", ["simulated_calibration"])
    assert result["lower"] < 15 < result["upper"]


def test_predict_judges_each_scan_and_goes_on_past_a_refusal(lab, tmp_path):
    whole = unmarked(lab / "scans" / "g015_p1_s1.txt")
    files = {
        "cut.txt": b"".join(whole.splitlines(keepends=True)[:1400]),
        "coal_1.1mm.txt": whole.replace(b"Thickness", b"Comment"),
        "rock.txt": unmarked(lab / "scans" / "g100_p1_s1.txt"),
        "simulated.txt": (lab / "scans" / "g015_p1_s1.txt").read_bytes(),
    }
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    printed = thz(
        "predict", lab / "real.cal", *(tmp_path / name for name in files), "--reference", lab / "air.txt"
    )
    coal, rock, simulated = printed.stdout.splitlines()
    assert printed.exit_code == 1 and "truncated" in printed.stderr
    assert coal.endswith(", good") and "unlike" in rock and "uncertain. The scan is simulated" in simulated


def test_predict_averages_the_scans_of_a_pellet(lab):
    scans, options = sorted((lab / "scans").glob("g015_p1_*")), ["--reference", lab / "air.txt", "--json"]
    singles = [
        json.loads(line) for line in thz("predict", lab / "real.cal", *scans, *options).stdout.splitlines()
    ]
    mean = json.loads(thz("predict", lab / "real.cal", *scans, scans[0], *options, "--average").stdout)
    assert mean["scans"] == 2 and mean["upper"] - mean["lower"] < singles[0]["upper"] - singles[0]["lower"]
    assert mean["value"] == pytest.approx((singles[0]["value"] + singles[1]["value"]) / 2, abs=0.7)


@pytest.mark.parametrize(
    ("file", "pellet"),
    [
        ("a_s1.txt", "a.txt"),
        ("a_s12_1.1mm.txt", "a_1.1mm.txt"),
        ("a_s1.1mm.txt", None),
        ("a_south.txt", None),
    ],
)
def test_a_repeat_mark_names_the_pellet(file, pellet):
    assert pellet_in(file, "_s") == pellet


@pytest.mark.parametrize(("error", "doubted"), [(0.9, True), (0.97, False), (1.03, False), (1.1, True)])
def test_the_echo_gives_the_value_but_a_thickness_that_differs_still_counts(lab, error, doubted):
    calibration, scan = load_calibration(lab / "real.cal"), read_scan(lab / "scans" / "g015_p1_s1.txt")
    air = read_scan(lab / "air.txt")
    right = measure(calibration, [observe(scan, air, None)])
    wrong = measure(calibration, [observe(scan, air, right.echo_thickness_mm * error)])
    assert wrong.value == pytest.approx(right.value, abs=0.2)
    assert wrong.echo_thickness_mm == pytest.approx(scan.thickness_mm, rel=0.025)
    assert wrong.upper - wrong.lower > right.upper - right.lower + 0.5
    assert ("thickness_disagrees" in wrong.reasons) == doubted


def test_with_no_echo_the_interval_allows_for_a_thickness_that_is_two_percent_off(lab):
    calibration, air = load_calibration(lab / "real.cal"), beam()
    pellet = through(air, 1.57, 7, 1.1, echoes=0)
    right, wrong = (measure(calibration, [observe(pellet, air, 1.1 * each)]) for each in (1, 1.02))
    assert wrong.echo_thickness_mm is None and wrong.value < right.value - 0.5
    assert wrong.upper == pytest.approx(right.value + calibration.facts.half_width, abs=0.02)


def test_every_model_can_be_chosen():
    assert set(Model) == set(MODELS)


@pytest.mark.full
def test_evaluate_reports_every_model_and_the_ablation(tmp_path):
    thz("simulate", "--out", tmp_path, "--pellets", 2, "--scans", 2)
    table = (tmp_path / "pellets.csv").rename(tmp_path / "a&b.csv")
    (tmp_path / "scans" / "g005_p1_s2.txt").write_text("spoilt")
    done = thz("evaluate", table, "--out", tmp_path / "report")
    assert "simulated" in done.stdout and done.exit_code == 1 and "g005_p1_s2.txt has no rows" in done.stderr
    with pytest.raises(InputError, match="1 of the scans were refused"):
        thz("calibrate", table, "--out", tmp_path / "made.cal")
    scores = json.loads((tmp_path / "report" / "scores.json").read_text())
    assert scores["simulated"] and list(scores["models"]) == list(scores["averaged"]) == [
        *MODELS,
        PUBLISHED,
        SPECTRUM_PLS,
    ]
    assert PUBLISHED in scores["leaking_folds_by_scan"] and len(scores["refused"]) == 1
    assert all(len(found["rmse"]) == 5 for found in scores["models"].values())
    assert [step["pellets"] for step in scores["ablation"]] == [4, 6, 9, 12]
    assert all(step["with_physics"] != step["without"] for step in scores["ablation"])
    page = (tmp_path / "report" / "report.html").read_text(encoding="utf-8")
    assert "These scans are simulated" in page and "a&amp;b.csv: 27 scans of 14 pellets" in page
