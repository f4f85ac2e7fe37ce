import pytest
from hypothesis import given
from hypothesis import strategies as st

from softgauge_connectors.spectrometer import read_scan
from softgauge_models.errors import DataError
from softgauge_models.thz.constants import Slab, optical_constants
from softgauge_models.thz.echo import at_echo_thickness, check_foam
from tests.models.thz_slabs import beam, through

AIR = beam()


def by_echo(sample, reference, stated):
    return at_echo_thickness([Slab(sample, reference, stated)])[1][0]


@given(st.floats(1.4, 3), st.floats(0, 8), st.floats(0.7, 1.5), st.floats(0.92, 1.08))
def test_the_echo_gives_the_thickness_whatever_is_stated(n, alpha, thickness, error):
    seen = by_echo(through(AIR, n, alpha, thickness), AIR, thickness * error)
    assert seen == pytest.approx(thickness, abs=0.002)


@given(st.floats(1.4, 3), st.floats(0.7, 1.5), st.sampled_from([1e-5, 1e-3, 5e-3]))
def test_no_echo_is_found_in_noise(n, thickness, noise):
    assert by_echo(through(AIR, n, 5, thickness, noise, echoes=0), AIR, thickness) is None


@pytest.mark.parametrize(
    ("sample", "reference", "stated"),
    [
        ("Lactose.thz", "Lactose.thz", 2.65),
        ("PLA_DR.thz::PLA_0.91mm", "PLA_DR.thz::PLA_0.91mm", 0.91),
        ("Slab5_525u.txt", "Assignment1_1000sampling.txt", 0.525),
        ("Slab6_2.04.txt", "Assignment1_1000sampling.txt", 2.04),
    ],
)
def test_real_echoes_agree_with_the_micrometer(data, sample, reference, stated):
    scans = read_scan(f"{data}/thz/{sample}"), read_scan(f"{data}/thz/{reference}", empty_beam=True)
    assert by_echo(*scans, 1.06 * stated) == pytest.approx(stated, rel=0.015)


@pytest.mark.parametrize("stated", [11, 43.3])
def test_a_foam_passes_and_a_solid_stated_too_thick_does_not(stated):
    foam, solid = (
        Slab(through(AIR, 1 + 0.66 / thickness, 1 / thickness, thickness), AIR, stated)
        for thickness in (stated, 1.1)
    )
    check_foam(foam, *optical_constants([foam]))
    with pytest.raises(DataError, match=r"thickness of 1\.1 mm"):
        check_foam(solid, *optical_constants([solid]))
