from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import nnls
from sklearn.ensemble import RandomForestRegressor
from sklearn.svm import SVR

from softgauge_connectors.spectrometer import read_scan
from softgauge_models.errors import DataError
from softgauge_models.thz import simulation
from softgauge_models.thz.calibrating import calibrate
from softgauge_models.thz.calibration import Calibration
from softgauge_models.thz.constants import Slab, optical_constants
from softgauge_models.thz.evaluation import correlations, cross_validate
from softgauge_models.thz.features import FEATURES, features_of
from softgauge_models.thz.fitting import LabelledMixtures, fit, pinn_slope
from softgauge_models.thz.mixing import Mixture, Physics, permittivity_of
from softgauge_models.thz.network import backward, forward
from softgauge_models.thz.pellets import Pellets
from softgauge_models.thz.regressors import MODELS, predict, standardised
from tests.models.thz_pressed import estimates, pressed
from tests.models.thz_slabs import LIGHT, beam, through

PHYSICS, PUBLISHED = Physics(), Physics(published=True)


def test_features_are_those_of_the_slab_whatever_the_gain():
    air, loud = beam(), replace(beam(), field=50 * beam().field)
    slabs = [Slab(through(reference, 1.6, 10, 1.1), reference, 1.1) for reference in (air, loud)]
    features, again = map(features_of, optical_constants(slabs))
    k = 10 * LIGHT / (40 * np.pi)
    known = {"A2": 0.66 / LIGHT, "C1": 1.6, "C2": 3.6, "C3": 10, "C4": k, "D2": 2.56 - k**2, "E3": 3.84 * k}
    named = dict(zip(FEATURES, features, strict=True))
    assert {code: named[code] for code in known} == pytest.approx(known, rel=0.01)
    assert again == pytest.approx(features)


def test_an_opaque_pellet_has_no_features():
    (found,) = optical_constants([Slab(through(beam(), 1.6, 150, 1.1, noise=1e-3), beam(), 1.1)])
    with pytest.raises(DataError, match="not above the noise"):
        features_of(found)


def test_the_simulated_noise_is_that_of_the_real_air_scans(data):
    scans = [read_scan(path) for path in sorted((data / "thz" / "air-repeats").glob("*.thz"))]
    fields = np.array([scan.field for scan in scans])
    fields /= np.abs(fields.mean(axis=0)).max()
    mean = fields.mean(axis=0)
    shapes = np.column_stack([mean, np.gradient(mean, scans[0].time)])
    drifts = np.linalg.lstsq(shapes, (fields - mean).T)[0]
    variance = (fields - (shapes @ drifts).T).var(axis=0)
    terms, expected = np.column_stack([np.ones_like(mean), shapes**2]), np.ones_like(mean)
    for _ in range(5):
        parts = nnls(terms / expected[:, None], variance / expected)[0]
        expected = terms @ parts
    used = ("GAIN_DRIFT", "DELAY_DRIFT_PS", "ADDITIVE", "MULTIPLICATIVE", "JITTER_PS")
    fitted = [*drifts.std(axis=1), *np.sqrt(parts)]
    assert [getattr(simulation, name) for name in used] == pytest.approx(fitted, rel=0.05)


@given(st.floats(0, 100), st.floats(0.4, 1))
def test_the_mixing_law_is_the_papers_and_inverts(gangue, volume_ratio):
    coal, rock = np.full(3, 2.2 + 0.03j), np.full(3, 5 + 0.4j)
    mixture = Mixture(coal, (rock - coal) / (rock + 2 * coal), volume_ratio)
    share = gangue * volume_ratio / (gangue * volume_ratio + 100 - gangue)
    published = (
        coal * (rock + 2 * coal + 2 * share * (rock - coal)) / (rock + 2 * coal - share * (rock - coal))
    )
    assert mixture.permittivity(np.array([gangue]))[0][0] == pytest.approx(published)
    assert mixture.gangue(published[None]) == pytest.approx([gangue], abs=1e-6)


@pytest.mark.parametrize("contents", [(0, 10, 100), (5, 10, 30)])
def test_the_ends_of_the_law_are_found_with_or_without_pure_pellets(contents):
    truth = Mixture(np.full(3, 2.2 + 0.03j), np.full(3, 0.2 + 0.01j), 0.8)
    permittivity = truth.permittivity(np.array(contents))[0]
    features = np.hstack([np.zeros((3, 14)), permittivity.real, permittivity.imag])
    found = Mixture.fit(
        Pellets(features, np.empty((3, 0)), np.ones(3), np.array(contents), np.arange(3)), 0.8
    )
    np.testing.assert_allclose([found.coal, found.contrast], [truth.coal, truth.contrast], rtol=1e-4)


@pytest.mark.parametrize("relu", [False, True])
def test_training_follows_the_gradient_of_the_papers_loss(relu):
    random, mixtures = np.random.default_rng(0), pressed().mixtures
    mean, spread = mixtures.gangue.mean(), mixtures.gangue.std()
    inputs, targets = random.normal(size=(len(mixtures.gangue), 4)), (mixtures.gangue - mean) / spread
    layers = [random.normal(0, 0.4, shape) for shape in ((5, 3), (4, 2), (3, 1))]
    law, measured = Mixture.fit(pressed(), 1), permittivity_of(mixtures.features)

    def loss():
        outputs = forward(layers, inputs, relu)[-1][:, 0]
        miss = law.permittivity(mean + spread * outputs)[0] - measured
        return np.mean((outputs - targets) ** 2) + 500 * np.mean(np.abs(miss) ** 2) / spread**2

    signals, gradients = forward(layers, inputs, relu), [np.empty_like(layer) for layer in layers]
    slope = pinn_slope(
        LabelledMixtures(pressed(), mixtures, inputs, targets, replace(PUBLISHED, weight=500), 0)
    )
    backward(layers, signals, slope(signals[-1][:, 0], np.arange(len(inputs))), relu, gradients)
    for layer, gradient in zip(layers, gradients, strict=True):
        for place in np.ndindex(layer.shape):
            before = loss()
            layer[place] += 1e-7
            assert gradient[place] == pytest.approx((loss() - before) / 1e-7, abs=1e-4)


def test_the_papers_physics_loss_moves_next_to_nothing():
    plain, published = (
        predict("emt-pinn", fit("emt-pinn", pressed(), physics, 0), pressed().mixtures)
        for physics in (replace(PUBLISHED, weight=0), PUBLISHED)
    )
    assert 0 < np.abs(published - plain).max() < 0.01


@pytest.mark.parametrize(
    ("model", "library"),
    [("rf", RandomForestRegressor(min_samples_leaf=4, random_state=0)), ("svr", SVR(C=10, gamma=0.1))],
)
def test_stored_arrays_predict_as_scikit_learn_does(model, library):
    state, mixtures, new = fit(model, pressed(), PHYSICS, 0), pressed().mixtures, pressed(2)
    expected = library.fit(standardised(state, mixtures.features), mixtures.gangue).predict(
        standardised(state, new.features)
    )
    assert predict(model, state, new) == pytest.approx(expected)


def test_folds_hold_out_each_mixed_pellet_once_and_whole():
    pellets = pressed()
    folds = list(pellets.folds(0))
    np.testing.assert_array_equal(np.sum(folds, axis=0), pellets.gangue < 100)
    assert all(set(pellets.pellet[held]).isdisjoint(pellets.pellet[~held]) for held in folds)
    assert set(pellets.thinned(7, 0).gangue) == set(simulation.CONTENTS)


@pytest.mark.parametrize("model", ["emt-pinn", "maxwell-garnett"])
def test_a_held_out_pellet_teaches_nothing_about_its_fold(model):
    pellets = pressed(pellets=2)
    held = next(pellets.folds(0))
    spoilt = pellets.pellet == pellets.pellet[held][0]
    assert pellets.gangue[spoilt][0] == 0
    factor = np.where(spoilt, 1.1, 1)[:, None]
    changed = replace(pellets, features=factor * pellets.features, spectra=factor * pellets.spectra)
    before, after = (cross_validate(model, each, PHYSICS, 0).predicted for each in (pellets, changed))
    others = (held & ~spoilt)[~pellets.pure_gangue]
    np.testing.assert_array_equal(before[others], after[others])
    assert not np.array_equal(before[~others], after[~others])


def test_repeating_scans_makes_no_correlation_more_significant():
    once = pressed().mixtures
    thrice = Pellets(*(np.repeat(column, 3, axis=0) for column in vars(once).values()))
    (r, p), (_, again) = correlations(once), correlations(thrice)
    assert r[list(FEATURES).index("C3"), -1] > 0.8
    assert again[:-1, -1] == pytest.approx(p[:-1, -1], rel=1e-6)


@pytest.mark.parametrize("model", MODELS)
def test_every_model_measures_new_pellets_after_being_stored(model):
    made = calibrate(model, pressed(), PHYSICS, 0, simulated=True)
    loaded, new = Calibration.from_bytes("file", made.to_bytes()), pressed(2, 15, 1).mixtures
    found = estimates(loaded, new)
    assert found[0] == estimates(made, new)[0] and loaded.facts == made.facts
    assert np.mean(np.abs([each.value for each in found] - new.gangue)) < 5
    assert (
        np.mean([each.lower <= truth <= each.upper for each, truth in zip(found, new.gangue, strict=True)])
        > 0.8
    )
    assert np.mean([each.unlike for each in found]) < 0.1
    for strange in (pressed(3, 3, 1, (40, 60, 100)), pressed(3, 3, 1, (15,), thickness_error=0.8)):
        assert all(each.unlike for each in estimates(loaded, strange))


def test_labels_that_mean_nothing_give_no_calibration():
    shuffled = np.random.default_rng(0).permutation(pressed().mixtures.gangue[::2]).repeat(2)
    with pytest.raises(DataError, match="no better than guessing"):
        calibrate("svr", replace(pressed().mixtures, gangue=shuffled), PHYSICS, 0, simulated=True)


def test_too_few_pellets_give_no_calibration():
    with pytest.raises(DataError, match="needs 10 pellets"):
        calibrate("pls", pressed(pellets=1), PHYSICS, 0, simulated=True)


def test_a_calibration_of_format_1_still_measures():
    """The file is `thz calibrate` of `thz simulate`, both with their defaults. Never make it anew."""
    stored = Calibration.from_bytes("file", Path(__file__).with_name("thz_format_1.safetensors").read_bytes())
    inside, beyond = (estimates(stored, pressed(3, 10, 1, (gangue,))) for gangue in (15, 40))
    assert [each.value for each in inside[:3]] == pytest.approx(
        [12.9694, 15.7822, 18.0374], abs=1e-4
    )  # as 0.1.0 gave
    assert stored.facts.simulated and sum(each.unlike or each.may_saturate for each in inside) <= 1
    assert max(each.value for each in beyond) < 35 and all(each.may_saturate for each in beyond)


def test_a_damaged_or_newer_calibration_is_refused():
    content = calibrate("maxwell-garnett", pressed(), PHYSICS, 0, simulated=True).to_bytes()
    for damaged in (b"", content[:-9], content.replace(b"whitening", b"blackened")):
        with pytest.raises(DataError, match="damaged"):
            Calibration.from_bytes("file", damaged)
    with pytest.raises(DataError, match="newer"):
        Calibration.from_bytes("file", content.replace(b'"format": 2', b'"format": 9'))
