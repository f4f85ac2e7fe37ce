import numpy as np
import pytest
from scipy.signal import lfilter

from softgauge_models.control.response import Overrides, Response
from softgauge_models.laboratory import estimator
from softgauge_models.laboratory.bank import Control
from softgauge_models.laboratory.delays import Delays
from softgauge_models.laboratory.estimator import Estimator, Sample
from softgauge_models.laboratory.identification import Found, Identifier
from softgauge_models.laboratory.meter_check import check_meter
from softgauge_models.laboratory.screening import DECIMAL_POINT, FAR_FROM_METER, screen

DELAYS, EVERY = Delays(64), 100


def plant(count, effects, seed=0):
    """Give three slow inputs, and samples of a target that follows each by its (gain, delay)."""
    random = np.random.default_rng(seed)
    rows = lfilter([0.4], [1, -0.92], random.normal(size=(EVERY * (count + 1), 3)), axis=0)
    truth = 20 + sum(gain * np.roll(rows[:, k], delay) for k, (gain, delay) in enumerate(effects))
    truth, one = truth + np.zeros(len(rows)), np.ones(1, np.bool_)
    times = range(EVERY, len(rows), EVERY)
    features = [DELAYS.features(rows[time + 1 - DELAYS.lookback : time + 1], one) for time in times]
    return (
        rows,
        truth,
        [Sample(t, f, random.normal(truth[t], 0.2)) for t, f in zip(times, features, strict=True)],
    )


def learned(samples, control=None):
    fresh = Estimator(DELAYS, control)
    fresh.learn(samples)
    return fresh


def estimates(bank, rows, count=EVERY):
    return bank.estimate(rows, np.arange(len(rows) - count, len(rows), dtype=float), 0)[0][:, 0]


def test_each_input_gets_its_own_delay_and_an_idle_one_no_effect():
    bank = learned(plant(120, [(1, 4), (-1, 32)])[2]).bank
    (gains, delays), swings = bank.effects(), bank.swings()
    assert gains == pytest.approx([1, -1, 0], abs=0.25)
    assert delays[:2] == pytest.approx([4, 32], rel=0.3)
    assert swings[2] < swings[:2].min() / 5


def test_twenty_results_beat_the_last_result_by_far():
    errors = []
    for seed in range(5):
        rows, truth, samples = plant(20, [(1, 4), (-1, 32)], seed)
        ours = estimates(learned(samples).bank, rows)
        errors.append([np.abs(each - truth[-EVERY:]).mean() for each in (ours, samples[-1].value)])
    ours, held = np.mean(errors, axis=0)
    assert ours < 0.6 * held


def test_inputs_that_tell_nothing_are_seen_to_add_nothing_and_the_interval_holds():
    record = learned(plant(300, [])[2]).bank.record
    assert abs(record.from_inputs[0]) < 0.04
    assert record.scores(None).coverage == pytest.approx(0.9, abs=0.05)


@pytest.mark.parametrize("missing", [[{65}], [{33}, {0, 69}], [{64, 65}, set(), {40}]])
def test_the_bank_depends_only_on_the_samples_that_stand(missing):
    rows, _, samples = plant(70, [(1, 4)])
    changed = learned(samples[:66])
    for gone in missing:
        changed.learn([sample for k, sample in enumerate(samples) if k not in gone])
    changed.learn(samples)
    assert (estimates(changed.bank, rows) == estimates(learned(samples).bank, rows)).all()


@pytest.mark.parametrize(("scale", "shift"), [(1e-6, 0), (1e6, 0), (1, 1e4)])
def test_an_inputs_unit_changes_no_estimate(scale, shift):
    rows, _, samples = plant(40, [(1, 4)])
    other = [Sample(each.time, each.features * scale + shift, each.value) for each in samples]
    expected = estimates(learned(samples).bank, rows)
    assert estimates(learned(other).bank, rows * scale + shift) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("values", [[5.0] * 30, [0.0] * 30, [*range(-15, 15)], [0.0] * 20 + [3.0] * 10])
def test_odd_results_and_dead_inputs_give_finite_estimates(values):
    rows, _, samples = plant(30, [])
    blank = np.array([np.nan, 0, 1])
    bank = learned([Sample(s.time, s.features * blank, v) for s, v in zip(samples, values, strict=True)]).bank
    assert estimates(bank, rows * blank, 1) == pytest.approx(values[-1], abs=2)


def test_a_response_is_identified_from_results_and_outlives_them(monkeypatch):
    monkeypatch.setattr(estimator, "_ERA", 40)
    control = Control(0, Found(), Identifier(DELAYS, 0, Overrides(1)))
    moved = plant(79, [(2, 16), (1, 4)])[2]
    still = [
        Sample(s.time + 79 * EVERY, s.features * [0, 1, 1], s.value) for s in plant(100, [(0, 0), (1, 4)])[2]
    ]
    assert learned(still[:79], control).bank.found.response is None
    kept = learned(moved, control)
    found = kept.bank.found.response
    assert (found.gain, found.dead_time + found.lag) == pytest.approx((2, 16), rel=0.2)
    for count in (10, 50, 100):
        kept.learn(moved + still[:count])
    assert kept.bank.found.response.gain == pytest.approx(2, rel=0.2)


def test_a_response_against_the_configs_direction_is_refused():
    control = Control(0, Found(), Identifier(DELAYS, 0, Overrides(-1)))
    found = learned(plant(60, [(2, 16)])[2], control).bank.found
    assert (found.response, "opposite" in found.doubt) == (None, True)


def test_a_known_response_shapes_the_estimate_though_the_input_never_moved():
    rows, _, samples = plant(30, [])
    still = [Sample(each.time, each.features * [0, 1, 1], each.value) for each in samples]
    bank = learned(still, Control(0, Found(Response(3, 5, 0)))).bank
    rows[:, 0] = np.arange(len(rows)) >= len(rows) - 10
    assert np.diff(estimates(bank, rows, 10)).round().tolist() == [0, 0, 0, 0, 3, 0, 0, 0, 0]


def held(values, meter=np.nan, confirmed=()):
    flags = np.isin(np.arange(len(values)), confirmed)
    return screen(np.array(values, float), np.full(len(values), meter), np.ones(len(values)), flags).tolist()


def test_a_slip_is_held_until_a_person_or_the_next_result_confirms_it():
    usual = [3.9, 3.7, 4.0, 3.8]
    assert held([*usual, 38])[-1] == held([*usual, 0.39, 3.9])[-2] == held([38, *usual])[0] == DECIMAL_POINT
    assert not any(held([*usual, 38, 36]) + held([*usual, 38], confirmed=[4]) + held([*usual, 9, 3.9]))
    assert held([11, 19, 11], meter=11.0) == [0, FAR_FROM_METER, 0]
    assert not any(held([11, 19, 19.2], meter=11.0))


def checked(gaps, gain=None):
    return check_meter(gaps, np.full(len(gaps), 1.1), gain, None)


def test_a_sound_meter_is_seldom_flagged_and_hardly_corrected():
    years = [checked(np.random.default_rng(seed).normal(0, 0.2, 4380)) for seed in range(10)]
    assert np.mean([(np.diff(year.drifted * 1) > 0).sum() for year in years]) < 2
    assert np.sqrt(np.mean([year.bias**2 for year in years])) <= 0.04


def test_a_step_and_a_drift_are_flagged_in_time_and_followed():
    noise, since = np.random.default_rng(0).normal(0, 0.2, (50, 300)), (np.arange(300) - 100).clip(0)
    steps = [checked(each + 0.5 * (since > 0)) for each in noise]
    assert np.median([2 * since[each.drifted.argmax()] + 1 for each in steps]) <= 16
    assert np.mean([each.bias[115] for each in steps]) == pytest.approx(0.5, abs=0.05)
    assert not any(each.unfollowed[150:].any() for each in steps)
    assert np.median([since[checked(each + since / 120).drifted.argmax()] / 120 for each in noise]) <= 0.4
    assert checked(noise[0] + 1.5 * (since > 0)).unfollowed[-1]


def test_one_wild_result_raises_no_alarm():
    gaps = np.random.default_rng(1).normal(0, 0.2, 200) + 3 * (np.arange(200) == 150)
    assert not checked(gaps).drifted.any()
    assert np.abs(checked(gaps).bias).max() < 0.15
