from dataclasses import replace

import numpy as np
import pytest

from softgauge.config import load_config
from softgauge.engine.buffer import MEMORY
from softgauge.engine.replay import checked_rows, replay
from softgauge.study.jobs import Predictions, configured, evaluate, evaluate_with_fine_tuning
from softgauge.study.rows import split_history
from softgauge.study.split import LAST_VALUE, MOVING_MEAN
from softgauge.study.tables import tabulate
from softgauge_connectors.errors import InputError
from softgauge_models.networks.training import train
from tests.service.harness import DAY, MINUTE, START, rows, timed, washery
from tests.service.study.exams import SPLIT, SPLIT_TIME, small_config, small_exam


@pytest.fixture(scope="module")
def split(tmp_path_factory, readings):
    return small_exam(tmp_path_factory.mktemp("exam"), readings)


def test_the_truth_and_the_baselines_are_the_readings_around_each_origin(split, readings):
    ash, at = readings["clean_ash"], 7
    minute = int(ash.time.searchsorted(split.times(split.origins)[at]))
    assert minute == SPLIT + at
    assert split.truth[at] == pytest.approx(ash.value[minute + 1 : minute + 17])
    assert split.baselines()[LAST_VALUE][at] == pytest.approx(ash.value[minute])
    assert split.baselines()[MOVING_MEAN][at] == pytest.approx(ash.value[minute - 19 : minute + 1].mean())


def test_validation_holds_no_row_that_the_final_score_uses(split):
    validation = split.validation()
    assert validation.history.stamps[-1] < split.history.stamps[split.origins[0]]
    assert validation.boundary == pytest.approx(0.8 * SPLIT, abs=10)


@pytest.mark.parametrize(
    "job", [evaluate, lambda split, recipe: evaluate_with_fine_tuning(split, recipe, 3)[0]]
)
def test_no_answer_depends_on_a_later_row(split, job):
    split = replace(split, most=5000)
    changed, cut = split.history.rows.copy(), split.boundary + 130
    changed[cut:] += np.random.default_rng(0).normal(size=changed[cut:].shape)
    other = replace(split, history=replace(split.history, rows=changed))
    first, second = (job(each, configured(split)).paths for each in (split, other))
    early = split.origins < cut
    assert np.isfinite(first[early]).all()
    np.testing.assert_allclose(first[early], second[early], atol=1e-5)
    assert np.nanmax(np.abs(first[~early] - second[~early])) > 0.1


def test_a_table_scores_only_what_every_variant_answered_and_names_what_failed(split):
    partial = np.nan_to_num(split.truth) + 0.01
    partial[300:] = np.nan
    table = tabulate(split, {"broken": "it diverged", "near": Predictions(partial)})
    assert list(table.rows) == ["near", LAST_VALUE, MOVING_MEAN]
    assert (table.reference, table.failed, len(table.origins)) == ("near", {"broken": "it diverged"}, 300)
    assert table.rows["near"].mae == pytest.approx(0.01)
    assert table.rows["near"].nsd == pytest.approx(13)
    assert table.rows["near"].against_last_value.verdict == "better"
    assert table.rows[LAST_VALUE].against_reference.verdict == "worse"


@pytest.mark.parametrize(
    ("minutes", "split", "advice"),
    [
        (600, 300, "add history"),
        (2880, 200, "a later --from"),
        (2880, -99, "a later"),
        (2880, 9000, "an earlier"),
    ],
)
def test_too_little_history_is_told_how_much_is_needed(tmp_path, readings, minutes, split, advice):
    config = load_config(small_config(tmp_path))
    with pytest.raises(
        InputError, match=rf"needs 1,2\d\d periods of 1min to learn from and then 241 .*{advice}"
    ):
        split_history(config, "ash", rows(readings, 0, minutes), START + split * MINUTE, 480)


def test_rows_on_both_sides_outlast_the_rolling_buffer_and_a_long_gap(tmp_path):
    values = {tag: np.tile(each, 10) for tag, each in washery(2880).items()}
    readings = timed(values)
    for series in readings.values():
        series.time[5000:] += 400 * DAY
    split = split_history(load_config(small_config(tmp_path)), "ash", readings, SPLIT_TIME, 480)
    assert (split.boundary, len(split.history)) == (SPLIT, SPLIT + MEMORY)
    assert (np.diff(split.history.stamps) > 0).all()
    assert np.isnan(split.history.rows[:, 0]).mean() < 0.03


def test_the_study_fine_tunes_when_and_as_the_service_does(tmp_path, readings):
    config = load_config(small_config(tmp_path))
    split = split_history(config, "ash", readings, SPLIT_TIME, 10_000)
    ours, promotions = evaluate_with_fine_tuning(split, configured(split), 100)
    network = train(split.sensor.model, split.sensor.network, split.past, split.horizon, seed=0)
    sensor, _ = checked_rows(config, "ash", rows(readings, 0, SPLIT))
    sensor._scheduler.registry.promote(network, SPLIT_TIME // MINUTE, fresh=True)
    sensor.add_series(rows(readings, SPLIT, 2880))
    served = np.concatenate([batch.predicted.members[:, 0] for batch in replay(sensor, readings)])
    assert promotions == sensor.status().serving - 1 > 0
    np.testing.assert_allclose(ours.paths, served[split.origins - SPLIT], atol=1e-5)
