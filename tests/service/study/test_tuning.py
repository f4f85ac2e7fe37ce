import math
import time
import tomllib
from dataclasses import replace

import numpy as np
import pytest

from softgauge.config.sensor import SensorSettings
from softgauge.engine.training.trainer import Inline
from softgauge.study.findings import tuning_summary
from softgauge.study.jobs import Predictions, configured
from softgauge.study.run import tune
from softgauge.study.tables import tabulate
from softgauge.study.trials import Choice, Trials
from softgauge.study.tuning import RANDOM, SPARROW, Space, best, race
from softgauge_models.errors import DataError
from softgauge_models.networks.settings import PRESETS, NetworkSettings, design
from tests.service.study.exams import Counting, small_exam


@pytest.fixture(scope="module")
def split(tmp_path_factory, readings):
    split = small_exam(tmp_path_factory.mktemp("exam"), readings, most=240)
    return replace(split, sensor=split.sensor.model_copy(update={"model": "de-lstm"}))


def tuned(executor, split, folder, seconds=600):
    return tune(executor, split, 3, 2, folder, time.monotonic() + seconds, lambda _: None)


@pytest.fixture(scope="module")
def whole(split, tmp_path_factory):
    executor = Counting()
    return tuned(executor, split, tmp_path_factory.mktemp("whole"))[0], executor.count


def test_an_interrupted_search_resumes_to_the_same_end(split, whole, tmp_path):
    with pytest.raises(KeyboardInterrupt):
        tuned(Counting(limit=4), split, tmp_path)
    executor = Counting()
    result, resumed = tuned(executor, split, tmp_path)
    assert resumed >= 3
    assert executor.count == whole[1] - resumed
    assert result.trials == whole[0].trials


def test_other_data_does_not_resume_old_trials(split, tmp_path):
    def opened(split):
        return Trials(Inline(), split.validation(), configured(split), lambda: None, tmp_path)

    opened(split).run([Choice(0.01, 2, 1)])
    assert opened(split).resumed == 1
    assert opened(replace(split, history=replace(split.history, rows=split.history.rows * 1.01))).resumed == 0


def test_the_scored_rows_do_not_steer_the_search(split, whole, tmp_path):
    changed = split.history.rows.copy()
    changed[split.boundary :] = changed[split.boundary :][::-1]
    result, _ = tuned(Inline(), replace(split, history=replace(split.history, rows=changed)), tmp_path)
    assert result.trials == whole[0].trials
    assert result.tables["search"].rows[SPARROW].mae != whole[0].tables["search"].rows[SPARROW].mae


def test_when_time_runs_out_both_searches_have_had_as_many_trials(split, tmp_path):
    own, validation = configured(split), split.validation()
    race(Trials(Inline(), validation, own, lambda: None, tmp_path), Space(own.design), 3, 1, seed=0)
    late = Trials(Counting(0, hang=True), validation, own, lambda: None, tmp_path, time.monotonic() + 0.2)
    tried = race(late, Space(own.design), 3, 5, seed=0)
    assert 3 <= len(tried[SPARROW]) == len(tried[RANDOM]) < 6


def test_a_budget_too_short_for_one_trial_says_so(split, tmp_path):
    with pytest.raises(DataError, match="raise --budget"):
        tuned(Inline(), split, tmp_path, seconds=0)


def test_a_target_that_never_changes_gives_the_reason(split, tmp_path):
    flat = replace(split, history=replace(split.history, rows=np.ones_like(split.history.rows)))
    with pytest.raises(DataError, match="never changes"):
        tuned(Inline(), flat, tmp_path)


def test_the_summary_ends_with_config_lines_for_the_lowest_cost(split, whole):
    result = whole[0]
    summary = tuning_summary(result, "灰分", planned=6)
    network = tomllib.loads(summary[summary.index("\n#") :])["sensors"]["灰分"]["network"]
    sensor = SensorSettings(model="de-lstm", target="ash", horizon="16min", network=network)
    plan, winner = (
        design(sensor.model, sensor.network),
        best([trial for tried in result.trials.values() for trial in tried]),
    )
    assert (plan.learning_rate, plan.hidden_units, plan.epochs) == winner.choice
    assert plan.batch_size == 256
    assert winner.cost < math.inf


@pytest.mark.parametrize("plan", PRESETS.values())
def test_the_grid_has_27_valid_choices_around_a_presets_own(plan):
    choices = Space(plan).grid()
    assert len({NetworkSettings(**choice._asdict()) for choice in choices}) == 27
    assert choices[13] == (plan.learning_rate, plan.hidden_units, plan.epochs)


def test_a_latin_square_pairs_each_two_values_once():
    space = Space(PRESETS["emd-lstm", "published"])
    square = space.latin_square()
    assert set(square) < set(space.grid())
    assert all(len({(row[a], row[b]) for row in square}) == 9 for a, b in ((0, 1), (0, 2), (1, 2)))


def test_the_share_within_tolerance_counts_only_known_readings(tmp_path, readings):
    split = small_exam(tmp_path, readings)
    off = np.where(np.arange(split.horizon) < 4, split.tolerance + 0.01, split.tolerance - 0.01)
    row = tabulate(split, {"off": Predictions(np.nan_to_num(split.truth) + off)}).rows["off"]
    known = np.isfinite(split.truth)
    assert row.within_tolerance == pytest.approx(known[:, 4:].sum() / known.sum())
