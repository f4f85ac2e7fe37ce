"""Put sparrow search beside random search on standard test functions, at the same number of trials."""

import numpy as np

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


def main(seeds=100):
    print("function    minimum  trials    sparrow     random  sparrow wins   (medians of 100 seeds)")
    for function in FUNCTIONS:
        for shifted in (False, True):
            for flock, rounds in ((6, 5), (20, 50)):
                sparrow, random = (
                    np.array(
                        [lowest(method, function, flock, rounds, seed, shifted) for seed in range(seeds)]
                    )
                    for method in (sparrow_search, random_search)
                )
                print(
                    f"{function.__name__:11} {'shifted' if shifted else 'centred'} {flock * rounds:7}"
                    f" {np.median(sparrow):10.3g} {np.median(random):10.3g} {np.mean(sparrow < random):13.0%}"
                )


if __name__ == "__main__":
    main()
