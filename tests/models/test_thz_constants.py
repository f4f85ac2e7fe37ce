import csv
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from softgauge_connectors.spectrometer import Scan, read_scan
from softgauge_models.errors import DataError
from softgauge_models.thz.constants import Slab, optical_constants
from tests.models.thz_slabs import LIGHT, beam, through

AIR = beam()
PELLET = through(AIR, 1.6, 10, 1.1)


def constants(sample, reference=AIR, thickness=1.1, **options):
    return optical_constants([Slab(sample, reference, thickness)], **options)[0]


def cropped(scan, first, last):
    kept = (scan.time >= first) & (scan.time <= last)
    return replace(scan, time=scan.time[kept], field=scan.field[kept])


def assert_recovers(found, n, alpha):
    frequency = np.linspace(0.4, 1.5, 50)
    assert found.frequency[0] < 0.4 and found.frequency[-1] > 1.5
    assert np.interp(frequency, found.frequency, found.index.real) == pytest.approx(n, abs=0.005)
    seen = np.interp(frequency, found.frequency, found.alpha_per_cm)
    assert seen == pytest.approx(alpha * frequency**2, rel=0.05, abs=0.5)


def test_real_scans_agree_with_thzpy_and_refuse_a_thickness_in_another_unit(data):
    rows = list(csv.DictReader((data / "thz" / "expected.csv").read_text().splitlines()))
    assert rows
    for row in rows:
        sample, reference = (read_scan(f"{data}/thz/{row[key]}") for key in ("sample", "reference"))
        table = constants(sample, reference, float(row["thickness_mm"])).table.T
        n, alpha = (np.interp(float(row["f_THz"]), table[0], y) for y in table[[1, 3]])
        assert table[3].min() >= 0
        assert n == pytest.approx(float(row["n"]), abs=0.005), row
        assert alpha == pytest.approx(float(row["alpha_per_cm"]), rel=0.05, abs=0.5), row
        for other_unit in (1000, 1 / 10, 1 / 25.4, 1 / 1000):
            with pytest.raises(DataError, match="unit is mm"):
                constants(sample, reference, float(row["thickness_mm"]) * other_unit)


@pytest.mark.parametrize("line", [0.53, 1.38])
def test_the_lactose_lines_are_found(data, line):
    lactose = read_scan(data / "thz" / "Lactose.thz")
    found = constants(lactose, lactose.reference, lactose.thickness_mm)
    near = np.abs(found.frequency - line) < 0.1
    assert found.frequency[near][found.alpha_per_cm[near].argmax()] == pytest.approx(line, abs=0.01)


@given(st.floats(1.3, 3.5), st.floats(0, 10), st.floats(np.log(0.08), np.log(4)))
def test_a_known_slab_is_recovered_thick_or_thin(n, alpha, log_thickness):
    thickness = np.exp(log_thickness)
    assert_recovers(constants(through(AIR, n, alpha, thickness), thickness=thickness), n, alpha)


def test_a_thin_wafer_is_recovered_through_humid_air(data):
    humid = read_scan(data / "thz" / "Assignment1_1000sampling.txt")
    assert_recovers(constants(through(humid, 3.42, 0, 0.15), humid, 0.15), 3.42, 0)


def test_a_long_window_models_the_echoes_that_it_takes_in():
    found = constants(through(AIR, 3.42, 1, 0.5), thickness=0.5, window_ps=45)
    assert found.pair.tail == 45
    assert_recovers(found, 3.42, 1)


UNEVEN = np.unique(np.r_[0:1400:2, 0:1400:3])


@pytest.mark.parametrize(
    ("sample", "reference"),
    [
        (cropped(PELLET, 5, 70), cropped(AIR, 0, 50)),
        (replace(PELLET, field=3 - PELLET.field), replace(AIR, field=1 - AIR.field)),
        (through(beam(step=0.0333), 1.6, 10, 1.1), AIR),
        (Scan("uneven", PELLET.time[UNEVEN], PELLET.field[UNEVEN]), AIR),
        (replace(PELLET, time=PELLET.time + 2400), replace(AIR, time=AIR.time + 2400)),
    ],
    ids=["different starts", "negative, with offsets", "different steps", "uneven steps", "late axis"],
)
def test_the_way_of_recording_changes_nothing(sample, reference):
    assert_recovers(constants(sample, reference), 1.6, 10)


def test_a_thick_slab_may_be_scanned_from_after_the_reference_pulse():
    late = cropped(through(AIR, 1.6, 2, 10), 22, 70)
    assert_recovers(constants(late, cropped(AIR, 0, 45), 10), 1.6, 2)


def test_the_band_ends_where_noise_takes_over():
    quiet, noisy = (constants(through(AIR, 1.6, 10, 1.1, noise)) for noise in (1e-5, 3e-3))
    assert 1.5 < noisy.frequency[-1] < quiet.frequency[-1] - 0.3
    assert noisy.index.real == pytest.approx(1.6, abs=0.02)


@pytest.mark.parametrize("thickness", [0.02, 0.1, 0.4])
def test_the_uncertainty_is_that_of_real_repeated_scans(data, thickness):
    scans = [read_scan(path) for path in sorted((data / "thz" / "air-repeats").glob("*.thz"))]
    misses = []
    for one, other in zip(scans[:25], scans[25:], strict=True):
        found = constants(through(one, 2, 20, thickness), other, thickness)
        band = (found.frequency > 0.4) & (found.frequency < 1.5)
        miss = found.index - (2 + 20j * found.frequency * LIGHT / (40 * np.pi))
        misses.append((np.array([miss.real, miss.imag]) / found.uncertainty)[:, band])
    assert np.sqrt(np.mean(np.hstack(misses) ** 2, axis=1)) == pytest.approx([1, 1], abs=0.4)


def test_a_thin_film_has_its_own_n_and_no_negative_absorption():
    film = through(AIR, 1.7, 20, 0.02)
    found = constants(replace(film, field=1.06 * film.field), thickness=0.02)
    assert found.alpha_per_cm.min() < -30 and found.table[:, 3].min() == 0
    assert found.frequency[0] < 0.5 < found.table[0, 0]
    assert constants(film, thickness=0.02).mean_index[0] == pytest.approx(1.7, abs=0.005)


def test_the_published_formulas_count_reflection_as_absorption():
    excess = constants(PELLET, published=True).alpha_per_cm - constants(PELLET).alpha_per_cm
    assert excess == pytest.approx(2 / 0.11 * np.log(2.6**2 / 6.4), abs=0.02)


def test_a_result_does_not_depend_on_its_batch():
    slabs = [Slab(through(AIR, 2, 5, d), AIR, d) for d in np.geomspace(0.1, 3, 12)] * 3
    for slab, found in zip(slabs, optical_constants(slabs), strict=True):
        np.testing.assert_allclose(found.table, optical_constants([slab])[0].table, atol=1e-9)


def mirrored(scan):
    return replace(scan, field=scan.field[::-1])


NOISE = np.random.default_rng(0).normal(size=len(AIR.time))
SPECTRUM = np.abs(np.fft.rfft(PELLET.field))
FREQUENCY = np.fft.rfftfreq(len(AIR.time), 0.05)


@pytest.mark.parametrize(
    ("sample", "reference", "thickness", "cause"),
    [
        (AIR, PELLET, 1.1, "swapped"),
        (AIR, through(AIR, 1.5, 0, 0.1), 0.1, "swapped"),
        (AIR, AIR, 1.1, "same scan"),
        (mirrored(PELLET), mirrored(AIR), 1.1, "runs? backwards"),
        (mirrored(AIR), mirrored(PELLET), 1.1, "runs? backwards"),
        (Scan("s", FREQUENCY, SPECTRUM), AIR, 1.1, "spectrum"),
        (Scan("s", FREQUENCY, 20 * np.log10(SPECTRUM)), AIR, 1.1, "spectrum"),
        (Scan("s", 1000 * FREQUENCY, SPECTRUM), AIR, 1.1, "spectrum"),
        *((PELLET, AIR, thickness, "unit is mm") for thickness in (1100, 0.11, 0.043, 0.0011, 0, -1, np.nan)),
        (through(AIR, 1.6, 10, 0.08), AIR, 80, "unit is mm"),
        (cropped(PELLET, 0, 14.3), AIR, 1.1, "cut off"),
        (cropped(PELLET, 14.1, 70), AIR, 1.1, "cut off"),
        (cropped(through(AIR, 3.4, 0, 0.5), 20, 70), AIR, 0.5, "cut off"),
        (cropped(PELLET, 0, 20), AIR, 1.1, "truncated"),
        (cropped(PELLET, 0, 10), AIR, 1.1, "no pulse"),
        (replace(AIR, field=NOISE), AIR, 1.1, "no pulse"),
        (PELLET, replace(AIR, field=0 * NOISE), 1.1, "no pulse"),
        (replace(AIR, field=NOISE + 100 * (AIR.time == 20)), AIR, 1.1, "no pulse"),
        (replace(PELLET, field=PELLET.field.clip(-0.1, 0.1)), AIR, 1.1, "clipped"),
        (replace(PELLET, field=-PELLET.field), AIR, 1.1, "inverted"),
        (replace(PELLET, field=2 * PELLET.field), AIR, 1.1, "same gain"),
        (Scan("s", *np.delete([PELLET.time, PELLET.field], np.s_[280:290], 1)), AIR, 1.1, "rows are missing"),
    ],
)
def test_bad_input_gets_its_cause_and_no_number(sample, reference, thickness, cause):
    with pytest.raises(DataError, match=cause):
        constants(sample, reference, thickness)
