"""What each input adds to a forecast."""

import numpy as np
import pytest

from softgauge import Client
from softgauge.engine.replay import trained_before
from softgauge_connectors.times import iso
from tests.service.causes import named_causes
from tests.service.harness import MINUTE, START, TOKEN, Served, rows, timed, washery, write_config
from tests.service.live_plant import edit, feed, running


def test_a_step_in_an_input_is_named_with_its_size_and_time_and_asking_changes_nothing(trained):
    with running(write_config(trained)) as plant:
        feed(plant, 1440, 1460)
        raw_ash = washery(2880)["raw_ash"]
        raw_ash[1460:1470] += 4
        try:
            forecast = feed(plant, 1460, 1470)[-1]
        finally:
            raw_ash[1460:1470] -= 4
        sensor, states = plant.sensor("ash"), []
        sensor.checkpoint(lambda snapshot: states.append(snapshot.state))
        explanation = sensor.explain(forecast)
        sensor.checkpoint(lambda snapshot: states.append(snapshot.state))
    first = explanation.cause
    assert (first.tag, first.moved_at) == ("raw_ash", START + 1460 * MINUTE)
    assert first.moved == pytest.approx(4, abs=1)
    assert first.adds > 0.2
    assert sum(part.adds for part in explanation.parts) == pytest.approx(
        forecast.value - forecast.measured, abs=1e-4
    )
    np.testing.assert_equal(*states)


@pytest.mark.full
def test_the_true_cause_of_a_large_move_is_named(tmp_path):
    pairs = list(named_causes(write_config(tmp_path, more='fine_tune_every = "1d"'), 21, 4320, 4320))
    assert len(pairs) > 40
    assert np.mean([cause == named for cause, named in pairs]) >= 0.9


@pytest.mark.full
def test_the_api_explains_the_newest_forecast_and_a_past_one(trained, readings):
    with Served(write_config(trained)) as served:
        client = Client(served.url, token=TOKEN)
        served.push(rows(readings, 1440, 1480))
        now = client.explanation("ash")
        served.push(rows(readings, 1480, 1500))
        then = client.why("ash", iso(START + 1479 * MINUTE)).explanation
        assert client.sensor("ash").scores["skill_over_simple"] < client.sensor("ash").scores["skill"]
        client.push(iso(START + 1530 * MINUTE), {"feed_rate": 0})
        assert served.http.get("/v1/sensors/ash/explanation").status_code == 503
    assert now.change == pytest.approx(now.value - now.reading) == then.change
    adds = [{part.tag: part.adds for part in each.parts} for each in (now, then)]
    assert adds[0] == pytest.approx(adds[1], abs=0.05)
    assert now.cause in now.summary


@pytest.mark.full
def test_a_dead_time_beyond_the_horizon_is_allowed_for(tmp_path):
    config = edit(write_config(tmp_path), f"{16 * MINUTE}ms", "4min")
    values = {tag: each.copy() for tag, each in washery(2880).items()}
    values["raw_ash"][2800:] += 4
    sensor = trained_before(config, "ash", timed(values), START + 2795 * MINUTE)
    *_, batch = sensor.advance(START + 2814 * MINUTE)
    cause = sensor.explain(batch.forecast(len(batch) - 1)).cause
    assert (cause.tag, cause.moved_at) == ("raw_ash", START + 2800 * MINUTE)
    assert cause.adds > 0.15
