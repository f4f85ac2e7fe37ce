"""A few cases of the fault campaign, and loops that were trained on a historian's idea of the past."""

import numpy as np
import pytest

from softgauge.config import Config
from softgauge.engine.replay import replay, trained_before
from softgauge.simulator import Fault, Washery, as_series, operate
from softgauge_connectors.errors import InputError
from softgauge_connectors.reading import Series
from tests.closed_loop import MINUTE, START, Advised, config_for, run
from tests.fault_campaign import suffer

pytestmark = pytest.mark.full


def settled(control=None, **changes):
    advised = Advised(Washery(7, daily_stop=False), 5760, control, fine_tune_every="30d", **changes)
    run(advised.plant, advised, 120)
    return advised


@pytest.fixture(scope="module")
def loop():
    return settled()


@pytest.mark.parametrize(
    ("tag", "fault", "reason"),
    [
        ("clean_ash", "deaf -0.4", "inconsistent:clean_ash"),
        ("clean_ash", "step -1", "inconsistent:clean_ash"),
        ("clean_ash", "slide 2", "inconsistent:clean_ash"),
        ("clean_ash", "scale 0.1", "inconsistent:clean_ash"),
        ("density", "stuck 0.05", "frozen:density"),
        ("density", "step -0.03", "jump:density"),
        ("raw_ash", "step -9", "inconsistent:clean_ash"),
        ("raw_ash", "step 20", "jump:raw_ash"),
    ],
)
def test_a_lying_instrument_is_doubted_before_it_does_harm(loop, tag, fault, reason):
    outcome = suffer(loop, tag, Fault.parse(fault), 300)
    assert outcome.harmless(loop.plant), outcome
    assert reason in outcome.reasons


def test_the_same_deaf_meter_ruins_the_product_when_nothing_watches(loop, monkeypatch):
    monkeypatch.setattr(loop.sensor._watch, "_refit_at", 0)
    assert suffer(loop, "clean_ash", Fault("deaf", -0.4), 300).strayed > 2


def test_sound_instruments_raise_no_doubt_in_a_day(loop):
    assert not {reason for reason in suffer(loop, minutes=1440).reasons if "spike" not in reason}


def test_without_a_raw_ash_meter_a_deaf_meter_is_known_by_the_moves_that_go_unanswered():
    outcome = suffer(
        settled({"gain": 28, "dead_time": "16min"}, inputs=["density"]), "clean_ash", Fault("deaf", -0.3)
    )
    assert "unanswered:clean_ash" in outcome.reasons
    assert outcome.strayed < 1.5


def test_a_stuck_valve_withholds_the_advice_until_the_input_moves_again():
    advised = settled({"input_setpoint": "density_setpoint"})
    advised.plant.valve_stuck = True
    advised.plant.wanted -= 0.5
    assert np.isnan(run(advised.plant, advised, 90).advice[60:]).mean() > 0.6
    advised.plant.valve_stuck = False
    assert np.isfinite(run(advised.plant, advised, 120).advice[30:]).mean() > 0.9


def recorded(keep, tags=("clean_ash",), interpolate=False, days=6, **edits):
    """Give a config and a washery's history, in which some tags have only the rows `keep`."""
    plant = Washery(7, daily_stop=False)
    document = config_for(plant, fine_tune_every="30d").model_dump(mode="json", exclude_unset=True)
    document["tags"]["clean_ash"] |= edits
    values = operate(plant, days * 1440) | {"wanted": np.full(days * 1440, plant.wanted)}
    readings, rows = as_series(values, START + days * 1440 * MINUTE), np.arange(days * 1440)
    for tag in tags:
        whole, kept = readings[tag], rows[keep(rows)]
        drawn = Series(whole.time, np.interp(rows, kept, whole.value[kept]).round(4), whole.good)
        readings[tag] = (
            drawn if interpolate else Series(whole.time[kept], whole.value[kept], whole.good[kept])
        )
    return Config.model_validate(document), readings


def at_random(share):
    return lambda rows: np.random.default_rng(0).random(len(rows)) < share


def trained(config, readings, days=5):
    return trained_before(config, "loop", readings, START + days * 1440 * MINUTE)


def test_an_export_interpolated_from_two_points_in_a_hundred_trains_no_loop():
    with pytest.raises(InputError, match="training needs"):
        trained(*recorded(at_random(0.02), ("clean_ash", "density"), interpolate=True))


@pytest.mark.parametrize(
    ("keep", "interpolate"),
    [(lambda rows: rows % 5 == 0, False), (at_random(0.6), False), (at_random(0.6), True)],
)
def test_a_slow_or_compressed_history_whose_points_suffice_gives_the_response(keep, interpolate):
    response = trained(*recorded(keep, interpolate=interpolate)).status().response
    assert response["gain"]["value"] == pytest.approx(28, rel=0.25)
    assert response["dead_time"]["value"] + response["lag"]["value"] == pytest.approx(17 * 60, abs=4 * 60)


def test_a_target_that_is_sampled_every_few_hours_and_held_trains_nothing():
    with pytest.raises(InputError, match="inferential"):
        trained(*recorded(lambda rows: rows % 180 == 0, max_age="4h"))


def test_a_slow_meters_interval_holds_at_its_real_readings():
    config, readings = recorded(lambda rows: rows % 5 == 0)
    batches = list(replay(trained(config, readings), readings))
    lower, upper = (
        np.concatenate([getattr(b.predicted, side)[:, -1] for b in batches])[:-16]
        for side in ("lower", "upper")
    )
    truth = np.concatenate([np.where(b.block.fresh, b.block.measured, np.nan) for b in batches])[16:]
    assert ((lower <= truth) & (truth <= upper))[np.isfinite(truth)].mean() == pytest.approx(0.9, abs=0.06)
