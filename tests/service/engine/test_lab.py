"""Laboratory results as events of the engine: inferential sensors, the meter's check, and riding through."""

from dataclasses import replace

import numpy as np
import pytest

from softgauge.engine.lab.results import LabResult
from softgauge.errors import Conflict
from softgauge.maintenance import MaintenanceEvent
from softgauge_connectors.reading import Series
from tests.sampled import LOOP, forecasts, sensor_for, steered, trimmed, washery
from tests.service.harness import DAY, HOUR, MINUTE, START

KNOWN = LOOP + 'gain = 28\ndead_time = "16min"\nlag = "1min"\n'
NOON = START + 4 * DAY + 12 * HOUR


def loaded(until, more="", model="inferential", results=None, readings=None, events=()):
    sensor, (usual, _, own) = sensor_for(more, model), washery(6)
    sensor.set_events(events)
    sensor.add_series(readings or usual)
    sensor.add_lab_results(own if results is None else results)
    sensor.load_history(until)
    return sensor


def values(sensor, until):
    return [(each.value, each.lower, each.quality, each.advice) for each in forecasts(sensor, until)]


def with_tag(tag, change):
    readings = washery(6)[0]
    changed = change(readings[tag].time, readings[tag].value)
    return readings | {tag: Series(readings[tag].time, changed, np.isfinite(changed))}


def errors(issued, ahead=0):
    truth = washery(6)[1]
    return np.array([each.value - truth[(each.issued_at - START) // MINUTE + ahead] for each in issued])


def test_the_estimate_follows_the_truth_between_samples():
    sensor = loaded(START + 3 * DAY)
    good = [each for each in forecasts(sensor, START + 6 * DAY - MINUTE) if each.quality == "good"]
    assert len(good) > 3 * 1300
    assert np.nanmean(np.abs(errors(good))) < 0.16
    assert (good[-1].estimate, len(good[-1].path), good[-1].measured) == (good[-1].value, 0, None)
    lab = sensor.status().lab
    assert lab.inputs_help
    assert lab.inputs["raw_ash"].matters


def test_block_size_and_later_results_change_nothing():
    more, end = 'horizon = "10min"\n' + LOOP + "gain = 28", NOON + 5 * HOUR
    whole, stepped = (
        loaded(NOON, more),
        loaded(NOON, more, results=[r for r in washery(6)[2] if r.known_at <= end]),
    )
    assert values(whole, end) == [each for t in range(NOON, end + 1, MINUTE) for each in values(stepped, t)]


def test_a_result_counts_from_the_row_by_which_it_is_known():
    results = [each for each in washery(6)[2] if each.known_at < NOON]
    late = LabResult(NOON - 30 * MINUTE, NOON - 30 * MINUTE, NOON + 10 * MINUTE, 12.0)
    told, untold = (values(loaded(NOON, results=results + more), NOON + 10 * MINUTE) for more in ([late], []))
    assert told[:9] == untold[:9]
    assert told[9][0] > untold[9][0]


@pytest.mark.parametrize("model", ["inferential", "emd-lstm"])
def test_late_corrected_and_withdrawn_results_leave_the_state_that_the_right_ones_give(model):
    right, more = [each for each in washery(6)[2] if each.known_at < NOON - 3 * HOUR], 'horizon = "4min"'
    stray = LabResult(right[30].sampled_at, right[30].sampled_at + HOUR, right[31].known_at, 12.5)
    wrong = [
        replace(each, value=each.value + 1) if k == 5 else each for k, each in enumerate(right) if k != 40
    ]
    mends = [
        replace(each, known_at=NOON - HOUR) for each in (right[40], right[5], replace(stray, value=None))
    ]
    sound, mended = (loaded(NOON - 2 * HOUR, more, model, each) for each in (right, [*wrong, stray, *mends]))
    assert sound.status().lab != mended.status().lab
    for sensor in (sound, mended):
        list(sensor.advance(NOON, learn=False))
    assert (sound.status().lab_bias, sound.status().lab) == (mended.status().lab_bias, mended.status().lab)
    if model == "inferential":
        assert values(sound, NOON + HOUR) == values(mended, NOON + HOUR)


def test_a_spot_sample_at_the_start_of_a_composite_is_no_repeat():
    sensor, spot = loaded(NOON), washery(6)[2][10]
    sensor.check_lab_result(replace(spot, sampled_until=spot.sampled_at + HOUR))
    with pytest.raises(Conflict, match="repeated"):
        sensor.check_lab_result(spot)


def test_quality_says_what_the_estimate_lacks():
    def reasons(until, **how):
        (forecast,) = forecasts(loaded(until - MINUTE, **how), until)
        return forecast.quality, *forecast.reasons

    results = [each for each in washery(6)[2] if each.known_at <= NOON]
    slip = replace(results[-1], value=109.0)
    assert reasons(NOON) == ("good",)
    assert reasons(START + 2 * HOUR) == ("bad", "few_results")
    assert reasons(START + 12 * HOUR) == ("uncertain", "few_results")
    assert reasons(START + 4 * DAY - HOUR) == ("bad", "stopped:feed_rate")
    assert reasons(START + 4 * DAY + 5 * MINUTE) == ("uncertain", "settling")
    assert reasons(NOON, results=results[:-2]) == ("good",)
    assert reasons(NOON, results=results[:-4]) == ("uncertain", "lab_overdue")
    assert reasons(NOON, results=[*results[:-1], slip]) == ("uncertain", "lab_held")
    assert "lab_held" not in reasons(NOON, results=[*results[:-1], replace(slip, confirmed=True)])
    for level, reason in ((np.nan, "bad_status:raw_ash"), (65, "unfamiliar:raw_ash")):
        broken = with_tag(
            "raw_ash", lambda time, value, to=level: np.where(time > NOON - 9 * MINUTE, to, value)
        )
        assert reason in reasons(NOON, readings=broken)


def test_an_exclusion_takes_its_samples_out():
    excluded = MaintenanceEvent("exclusion", "ash", START + DAY, START + 2 * DAY)
    others = [each for each in washery(6)[2] if not START + DAY <= each.sampled_at <= START + 2 * DAY]
    assert values(loaded(NOON, events=[excluded]), NOON + HOUR) == values(
        loaded(NOON, results=others), NOON + HOUR
    )


def test_a_path_widens_past_the_dead_time_and_what_if_adds_the_response():
    sensor = loaded(NOON, 'horizon = "60min"\n' + KNOWN)
    forecast = forecasts(sensor, NOON + MINUTE)[-1]
    widths, density = forecast.path[:, 2] - forecast.path[:, 1], forecast.inputs["density"]
    assert widths[-1] > 1.1 * widths[5]
    moved = sensor.what_if(forecast, "density", [density + 0.01])[:60] - forecast.path[:, 0]
    assert (moved[10], moved[-1]) == pytest.approx((0, 0.28), abs=0.005)


@pytest.mark.full
def test_a_loop_on_the_estimate_beats_an_operator_who_trims_on_each_result():
    operator = min(trimmed(0, 8, boldness, 4) for boldness in (0.2, 0.4, 0.6))
    assert steered(0, 8, "gain = 28", 4)[0] <= 0.6 * operator


def metered(more="", readings=None, results=None):
    """A sensor with a meter and no network, which the laboratory does not need."""
    return loaded(NOON, 'horizon = "16min"\n' + more, "emd-lstm", results, readings)


def untrained(sensor, until):
    return [forecast for batch in sensor.advance(until, learn=False) for forecast in batch]


@pytest.mark.parametrize(
    ("step", "scale", "flagged"),
    [(0, "meter", False), (0.6, "meter", True), (0.6, "lab", False), (1.8, "lab", True)],
)
def test_a_drifted_meter_is_flagged_unless_a_loop_on_the_labs_scale_follows_it(step, scale, flagged):
    readings = with_tag("clean_ash", lambda time, value: value + step * (time > NOON - DAY))
    forecast = untrained(metered(f'{KNOWN}scale = "{scale}"', readings), NOON + 5 * MINUTE)[-1]
    assert ("meter_drift:clean_ash" in forecast.reasons) == flagged
    if flagged:
        assert "riding_through" in forecast.reasons
        assert abs(errors([forecast], 16)[0]) < 0.4


def test_when_results_stop_a_bias_fades_or_its_loop_is_told():
    results = [replace(each, value=each.value + 0.15) for each in washery(6)[2] if each.known_at < NOON - DAY]
    fading, relied_on = (metered(f'{KNOWN}scale = "{scale}"', results=results) for scale in ("meter", "lab"))
    assert 0 < fading.status().lab_bias < 0.6 * relied_on.status().lab_bias
    assert "lab_overdue" in untrained(relied_on, NOON + MINUTE)[-1].reasons
    assert "lab_overdue" not in untrained(fading, NOON + MINUTE)[-1].reasons


@pytest.mark.parametrize("advises", [False, True])
def test_a_sensor_rides_through_an_outage_while_results_come(advises):
    out = with_tag("clean_ash", lambda time, value: np.where(time > NOON, np.nan, value))
    results = [each for each in washery(6)[2] if each.known_at < NOON + 20 * HOUR]
    sensor = metered(f"{KNOWN}ride_through = {str(advises).lower()}", out, results)
    issued = untrained(sensor, NOON + 30 * HOUR)
    riding = [each for each in issued if "riding_through" in each.reasons]
    assert len(riding) > 1300
    assert {each.quality for each in riding} == {"uncertain"}
    assert (
        (sum(bool(each.advice) for each in riding) > 1300) == advises == any(each.advice for each in issued)
    )
    missed = np.abs(errors(riding, 16))
    assert np.nanmean(missed) < 0.2
    assert np.mean(missed > [each.upper - each.value for each in riding]) < 0.1
    assert issued[-1].quality == "bad"  # since the results have stopped too


def test_without_results_an_outage_is_bad():
    out = with_tag("clean_ash", lambda time, value: np.where(time > NOON, np.nan, value))
    assert untrained(metered(readings=out, results=[]), NOON + HOUR)[-1].quality == "bad"


@pytest.mark.full
@pytest.mark.parametrize("real", [True, False])
def test_a_result_that_agrees_with_the_meter_clears_a_doubt_and_one_that_does_not_takes_over(real):
    start = NOON + 10 * MINUTE
    readings = with_tag("clean_ash", lambda time, value: value + 1.2 * (time > start))
    results = [replace(r, value=r.value + 1.2 * (real and r.sampled_at > start)) for r in washery(6)[2]]
    sensor = metered("network = { epochs = 2 }\n" + KNOWN, readings, results)
    sensor.rebuild()
    issued = untrained(sensor, NOON + 2 * HOUR + 5 * MINUTE)
    before, after = ([reason.split(":")[0] for reason in issued[at].reasons] for at in (-10, -1))
    assert ("inconsistent" in before, "riding_through" in before) == (True, False)
    assert ("inconsistent" in after, "riding_through" in after) == (not real, not real)
