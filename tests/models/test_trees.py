"""The boosted trees: what they learn, and that their arrays are XGBoost's own trees."""

import copy
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
import safetensors.numpy
import xgboost
from scipy.signal import lfilter

from softgauge_models.errors import DataError
from softgauge_models.members.trees import Trees
from tests.models.ensemble_runs import Run, assert_same, error
from tests.models.lagged_plant import history_of

HORIZON, TAUGHT = 8, 2500


def bent_plant():
    """The target follows the size of an input, whichever its sign. Another input is idle."""
    random = np.random.default_rng(0)
    lever = lfilter([1], [1, -0.9], random.normal(size=3000 + HORIZON))
    return np.c_[
        20 + np.abs(lever[:-HORIZON]) + random.normal(0, 0.2, 3000), lever[HORIZON:], random.normal(size=3000)
    ]


ROWS = bent_plant()


def grown_on(rows):
    run = Run(2, HORIZON)
    run.feed(rows[:TAUGHT])
    run.ensemble.trees.grow(history_of(rows[:TAUGHT], 0), seed=0)
    return run


@cache
def _grown():
    return grown_on(ROWS)


@pytest.fixture
def run():
    return copy.deepcopy(_grown())


def paths(run, rows, name="trees"):
    return copy.deepcopy(run).feed(rows, first=TAUGHT).members[:, run.ensemble.names.index(name)]


def test_they_learn_what_no_straight_line_can(run):
    errors = [error(paths(run, ROWS[TAUGHT:], name), ROWS[TAUGHT:, 0]) for name in ("trees", "linear-slow")]
    assert errors[0] < 0.6 * errors[1]


def test_the_arrays_give_what_xgboost_gives(monkeypatch):
    train, said = xgboost.train, []

    def watched(settings, features, *more, **options):
        booster = train(settings, features, *more, **options)
        said.append(booster.predict(features, output_margin=True))
        return booster

    monkeypatch.setattr(xgboost, "train", watched)
    run = Run(2, HORIZON)
    run.ensemble.trees.grow(history_of(ROWS[:600]), seed=0)
    outlook = run.feed(ROWS[:599])
    ours = outlook.members[:, -1, [0, 1, 3, 7]] / run.ensemble.trees.scales[0]
    theirs = np.column_stack(said)
    np.testing.assert_allclose(np.diff(ours), np.diff(theirs), atol=1e-5)


def test_neither_block_size_nor_later_rows_nor_saving_changes_a_forecast(run):
    rest, restored = ROWS[TAUGHT : TAUGHT + 60], Run(2, HORIZON)
    restored.rows = run.rows
    restored.ensemble.restore(safetensors.numpy.load(safetensors.numpy.save(run.ensemble.state())))
    assert_same(run.feed(rest), restored.feed(rest, block=1))


def test_a_change_of_unit_only_rescales(run):
    rows = ROWS * [0.01, 1000, 1.8] + [5, 0, 32]
    scaled = (paths(grown_on(rows), rows[TAUGHT:]) - 5) / 0.01
    np.testing.assert_allclose(scaled, paths(run, ROWS[TAUGHT:]), atol=1e-4)


@pytest.mark.parametrize(("lost", "answers"), [(1, False), (2, True)])
def test_they_sit_out_only_without_an_input_that_they_need(run, lost, answers):
    rest = ROWS[TAUGHT:].copy()
    rest[:, lost] = np.nan
    assert np.isfinite(paths(run, rest)[-1]).all() == answers


@pytest.mark.parametrize(
    ("history", "why"),
    [
        (history_of(ROWS[:300]), "need 400 periods"),
        (replace(history_of(ROWS), measured=np.zeros(3000, bool)), "need 400 periods"),
        (history_of(np.ones((600, 3))), "never changes"),
    ],
)
def test_a_history_that_cannot_teach_them_says_why(history, why):
    with pytest.raises(DataError, match=why):
        Trees(HORIZON, 2).grow(history, seed=0)


def test_they_are_stale_once_a_tenth_of_the_history_is_new(run):
    assert [run.ensemble.trees.stale(np.arange(TAUGHT + new)) for new in (200, 300)] == [False, True]
