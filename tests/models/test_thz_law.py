"""The mixing law over the whole spectrum, and the default EMT-PINN that is built on it."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from softgauge_models.thz.calibrating import calibrate
from softgauge_models.thz.evaluation import PUBLISHED, SPECTRUM_PLS, cross_validate
from softgauge_models.thz.features import BIN_CENTRES_THZ, Scans
from softgauge_models.thz.fitting import fit
from softgauge_models.thz.law_fitting import fit_law
from softgauge_models.thz.mixing import Physics
from softgauge_models.thz.pellets import Pellets
from softgauge_models.thz.regressors import predict
from softgauge_models.thz.simulation import simulate
from tests.models.thz_damp import simulate_damp
from tests.models.thz_pressed import estimates, pressed

PHYSICS = Physics()


def mixed(gangue, power):
    """Give noiseless scans of a mixture whose two ends have the same density."""
    coal, rock = 2.2 + 0.03j * BIN_CENTRES_THZ, 5 + 0.4j * BIN_CENTRES_THZ**2
    share = np.array(gangue)[:, None] / 100
    spectra = np.sqrt(((1 - share) * coal**power + share * rock**power) ** (1 / power))
    return Scans(np.empty((len(share), 0)), spectra, np.ones(len(share), int))


@given(st.sampled_from([-11 / 12, -1 / 4, 1 / 4, 3 / 4]), st.floats(0, 100))
def test_the_power_is_found_and_the_law_inverts(power, gangue):
    contents = np.repeat([0.0, 15, 30, 50, 100], 4)
    law = fit_law(Pellets(**vars(mixed(contents, power)), gangue=contents, pellet=np.arange(20)), 1)
    assert law.curve.power == pytest.approx(power)
    assert law.invert(mixed([gangue], power)).gangue == pytest.approx([gangue], abs=0.01)


def test_drift_of_the_gain_is_not_read_as_gangue():
    law, new = fit_law(pressed(), PHYSICS.volume_ratio), pressed(2).mixtures
    dimmer = replace(new, spectra=new.spectra + 0.03j * 0.3 / (2 * np.pi * BIN_CENTRES_THZ * 1.1))
    assert np.abs(law.invert(dimmer).gangue - law.invert(new).gangue).max() < 1


def test_a_scan_with_fewer_bins_is_measured_with_a_wider_interval():
    calibration, new = calibrate("emt-pinn", pressed(), PHYSICS, 0, simulated=True), pressed(3, 10, 1, (15,))
    narrow = replace(new, spectra=np.where(np.abs(BIN_CENTRES_THZ - 0.8) < 0.4, new.spectra, np.nan * 1j))
    for whole, part in zip(estimates(calibration, new), estimates(calibration, narrow), strict=True):
        assert part.upper - part.lower > 1.05 * (whole.upper - whole.lower)
        assert part.value == pytest.approx(whole.value, abs=4)


@pytest.mark.parametrize("pure_gangue", [True, False])
def test_the_default_carries_on_beyond_its_labels_where_the_papers_network_flattens(pure_gangue):
    known, rich = pressed() if pure_gangue else pressed().mixtures, pressed(3, 10, 1, (50,))
    default, published = (
        predict("emt-pinn", fit("emt-pinn", known, physics, 0), rich).mean()
        for physics in (PHYSICS, Physics(published=True))
    )
    assert default == pytest.approx(50, abs=3) and published < 40


def test_the_networks_correct_what_the_law_cannot_follow():
    bent = replace(pressed(), gangue=pressed().gangue + 6 * np.sin(pressed().gangue.clip(0, 30) * np.pi / 15))
    assert (
        cross_validate("emt-pinn", bent, PHYSICS, 0).rmse
        < cross_validate("mixing-law", bent, PHYSICS, 0).rmse
    )


def test_averaging_narrows_the_interval_and_two_pellets_are_not_taken_for_one():
    calibration = calibrate("emt-pinn", pressed(), PHYSICS, 0, simulated=True)
    new = pressed(3, 1, 5, (10, 25))
    one, five, both = (calibration.estimate(new[np.arange(10) < count]) for count in (1, 5, 10))
    assert 0.5 < (five.upper - five.lower) / (one.upper - one.lower) < 0.95
    assert both.repeats_differ and not five.repeats_differ


def test_a_calibration_on_one_reference_holds_for_later_ones():
    def one_reference(*design):
        made = list(simulate(*design))
        return [replace(each, reference=made[0].reference) for each in made]

    new, found = pressed(2, 15, 1).mixtures, []
    for seed in range(4):
        pellets = pressed(seed, 3, 3, laboratory=one_reference)
        calibration = calibrate("mixing-law", pellets, PHYSICS, 0, simulated=True, references=1)
        found += zip(estimates(calibration, new), new.gangue, strict=True)
    assert np.mean([each.lower <= truth <= each.upper for each, truth in found]) > 0.87
    assert np.mean([each.unlike for each, _ in found]) < 0.05


@pytest.mark.full
@pytest.mark.parametrize("options", [{}, {"laboratory": simulate_damp}], ids=["dry", "damp"])
def test_the_default_beats_the_linear_baselines_and_the_paper(options):
    default, *others = (
        np.mean(
            [cross_validate(model, pressed(seed, 5, 3, **options), PHYSICS, 0).rmse for seed in (40, 41, 42)]
        )
        for model in ("emt-pinn", "pls", SPECTRUM_PLS, PUBLISHED)
    )
    assert default < min(others)
