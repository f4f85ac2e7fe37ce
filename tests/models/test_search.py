import numpy as np
import pytest

from benchmarks.search import FUNCTIONS, lowest, sphere
from softgauge_models.search import random_search, sparrow_search


@pytest.mark.parametrize("function", FUNCTIONS)
@pytest.mark.parametrize("shifted", [False, True])
def test_sparrows_beat_random_search_on_the_standard_functions(function, shifted):
    sparrow, random = (
        np.median([lowest(method, function, 20, 40, seed, shifted) for seed in range(9)])
        for method in (sparrow_search, random_search)
    )
    assert sparrow < random


def test_sparrows_find_a_minimum_away_from_the_middle():
    assert np.median([lowest(sparrow_search, sphere, 20, 50, seed, shifted=True) for seed in range(5)]) < 0.1


def visited(method, cost, seed):
    search, costs, points = method(3, 6, 8, seed), None, []
    for _ in range(8):
        points.append(search.send(costs))
        costs = cost(points[-1])
    return np.array(points)


@pytest.mark.parametrize("method", [sparrow_search, random_search])
@pytest.mark.parametrize(
    "cost",
    [sphere, lambda x: np.ones(6), lambda x: np.full(6, np.inf), lambda x: np.where(x[:, 0] > 0, np.inf, 1)],
)
def test_a_search_stays_in_the_box_and_repeats_with_its_seed_even_if_trials_fail(method, cost):
    points = visited(method, cost, seed=1)
    assert np.abs(points).max() <= 1
    assert np.array_equal(points, visited(method, cost, seed=1))
    assert not np.array_equal(points, visited(method, cost, seed=2))
