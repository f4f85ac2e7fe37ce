import numpy as np
import pytest

from softgauge.config import load_config
from softgauge.engine.replay import checked_rows, replay, trained_before
from softgauge.engine.sensor import Sensor
from softgauge.engine.training.trainer import Inline, Trainer, in_process
from softgauge.maintenance import MaintenanceEvent
from softgauge_connectors.errors import InputError
from tests.service.harness import MINUTE, START, rows, timed, washery, write_config


@pytest.fixture
def config(tmp_path):
    return load_config(write_config(tmp_path, more='train_after = "6h"'))


def with_gap(readings):
    """Ten hours, three weeks of nothing, and then two more hours."""
    later = timed({tag: series.value[600:720] for tag, series in readings.items()}, START + 30_000 * MINUTE)
    return [rows(readings, 0, 600), later]


def forecasts(config, parts, cuts, trainer=None):
    sensor = Sensor(config, "ash", trainer or in_process(config))
    for part in parts:
        sensor.add_series(part)
    issued = [each for cut in cuts for block in sensor.advance(START + cut * MINUTE) for each in block]
    return sensor, issued


def assert_same(ours, theirs):
    def facts(forecast):
        return forecast.issued_at, forecast.quality, forecast.reasons, forecast.model_version

    assert list(map(facts, ours)) == list(map(facts, theirs))
    paths = [np.concatenate([each.path for each in side]) for side in (ours, theirs)]
    np.testing.assert_allclose(*paths, atol=5e-5, rtol=0)


def test_a_new_sensor_warms_up_and_then_trains_by_itself(config, readings):
    sensor, issued = forecasts(config, [readings], [600])
    assert (issued[0].quality, issued[0].reasons[0]) == ("uncertain", "warming_up")
    assert issued[0].lower < issued[0].value < issued[0].upper
    first = next(row for row, each in enumerate(issued) if each.model_version)
    assert 360 <= first <= 400
    assert all(each.quality != "good" for each in issued[:first])
    assert np.mean([each.quality == "good" for each in issued[first:]]) > 0.9
    assert sensor.status().jobs[0].outcome == "trained"


def test_the_size_of_the_blocks_changes_no_forecast(config, readings):
    parts = with_gap(readings)
    _, whole = forecasts(config, parts, [30_119])
    _, single = forecasts(config, parts, [*range(1500), *range(30_000, 30_120)])
    assert len(whole) < len(single)
    assert_same(*([each for each in side if each.quality != "bad"] for side in (whole, single)))


def test_no_forecast_depends_on_a_later_reading(config, readings):
    values = {
        tag: np.concatenate([old[:1300], washery(2880, 2)[tag][1300:]]) for tag, old in washery(2880).items()
    }
    runs = []
    for each in (rows(readings, 0, 1400), rows(timed(values), 0, 1400)):
        sensor = trained_before(config, "ash", each, START + 1100 * MINUTE)
        runs.append([forecast for block in replay(sensor, each) for forecast in block])
    assert_same(runs[0][:200], runs[1][:200])
    assert runs[0][210].value != runs[1][210].value


def test_a_failed_job_leaves_the_serving_network_in_place(config, readings):
    class Diverging(Inline):
        def submit(self, job, /, *args, **kwargs):
            return super().submit(job if job.__name__ == "build" else lambda *_, **__: 1 / 0, *args, **kwargs)

    sensor, issued = forecasts(config, [readings], [600], Trainer(Diverging(), "cpu", wait=True))
    assert {attempt.outcome for attempt in sensor.status().jobs} == {"trained", "failed"}
    assert (issued[-1].model_version, issued[-1].value is None) == (1, False)


def test_no_job_starts_without_new_truth(config, readings):
    sensor, _ = forecasts(config, [rows(readings, 0, 500)], [5000])
    assert max(attempt.time for attempt in sensor.status().jobs) <= START + 570 * MINUTE


def test_marked_spans_are_kept_from_training(config, readings):
    sensor, _ = checked_rows(config, "ash", readings)
    excluded = MaintenanceEvent("exclusion", "ash", START + 500 * MINUTE, START + 600 * MINUTE)
    recalibrated = MaintenanceEvent("recalibration", "raw_ash", START + 2000 * MINUTE, START + 2000 * MINUTE)
    sensor.set_events(
        [excluded, recalibrated, MaintenanceEvent("exclusion", "another", START, START + 2880 * MINUTE)]
    )
    history = sensor.history()
    assert np.isnan(history.rows[500:601]).all()
    assert not history.learnable[500:820].any()
    assert not history.learnable[2000:2220].any()
    assert history.learnable[1000:2000].mean() > 0.9


def test_too_little_history_says_how_much_is_needed(config, readings):
    with pytest.raises(InputError, match=r"needs 360 periods of 1min .* and the history has \d\d;"):
        trained_before(config, "ash", readings, START + 100 * MINUTE)


def test_a_caller_that_stops_reading_loses_no_row(config, readings):
    _, whole = forecasts(config, [readings], [599])
    sensor, _ = forecasts(config, [readings], [])
    issued = list(next(sensor.advance(START + 599 * MINUTE)))
    assert sensor.closed_at == issued[-1].issued_at < whole[-1].issued_at
    for cut in (300, 599):
        issued += [each for batch in sensor.advance(START + cut * MINUTE) for each in batch]
        assert issued[-1].issued_at == START + cut * MINUTE
    assert_same(issued, whole)


def test_a_target_far_from_zero_is_forecast_as_well_as_one_near_it(tmp_path):
    def errors(level):
        path = write_config(tmp_path)
        path.write_text(path.read_text().replace("[4, 20]", f"[{level + 4}, {level + 20}]"))
        values = washery(2880) | {"clean_ash": washery(2880)["clean_ash"] + level}
        _, issued = forecasts(load_config(path), [timed(values)], [500])
        return np.abs([each.value for each in issued[100:480]] - values["clean_ash"][116:496]).mean()

    assert errors(10**7) == pytest.approx(errors(0), rel=0.02)
