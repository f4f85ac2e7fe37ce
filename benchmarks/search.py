"""Put sparrow search beside random search on standard test functions, at the same number of trials."""

import numpy as np

from benchmarks.markdown import table
from softgauge_models.search import random_search, sparrow_search


def sphere(x):
    return ((100 * x) ** 2).sum(axis=1)


def rastrigin(x):
    return ((5.12 * x) ** 2 - 10 * np.cos(2 * np.pi * 5.12 * x) + 10).sum(axis=1)


def ackley(x):
    spread, ripple = np.sqrt(((32 * x) ** 2).mean(axis=1)), np.cos(2 * np.pi * 32 * x).mean(axis=1)
    return 20 + np.e - 20 * np.exp(-0.2 * spread) - np.exp(ripple)


def rosenbrock(x):
    z = 2 * x + 1
    return (100 * (z[:, 1:] - z[:, :-1] ** 2) ** 2 + (1 - z[:, :-1]) ** 2).sum(axis=1)


FUNCTIONS = (sphere, rastrigin, ackley, rosenbrock)
"""Each is scaled to the box [-1, 1], and has its minimum of 0 at the origin."""


def lowest(method, function, flock, rounds, seed, shifted):
    """Give the lowest cost found on three axes, as `tune` has. `shifted` moves the minimum at random."""
    centre = np.random.default_rng([seed, 1]).uniform(-0.7, 0.7, 3) * shifted
    search, costs, least = method(3, flock, rounds, seed), None, np.inf
    for _ in range(rounds):
        costs = function(search.send(costs) - centre)
        least = min(least, costs.min())
    return least


def wins(function, flock, rounds, shifted, seeds=100):
    sparrow, random = (
        np.array([lowest(method, function, flock, rounds, seed, shifted) for seed in range(seeds)])
        for method in (sparrow_search, random_search)
    )
    return f"{100 * np.mean(sparrow < random):.0f} %"


def main():
    cases = {
        "30 trials, minimum in the middle": (6, 5, False),
        "30 trials, minimum elsewhere": (6, 5, True),
        "1,000 trials, elsewhere": (20, 50, True),
    }
    rows = ([each.__name__.title(), *(wins(each, *case) for case in cases.values())] for each in FUNCTIONS)
    table(["function", *cases], rows)


if __name__ == "__main__":
    main()
