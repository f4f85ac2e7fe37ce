"""Sparrow search (Xue and Shen, 2020) and random search, for a minimum in the box [-1, 1] on each axis.

A search is a generator. It yields a round of points, which can be tried in parallel, and is sent their
costs. The seed and those costs decide everything, so replaying them resumes a search.
"""

from collections.abc import Generator

import numpy as np

from softgauge_models.arrays import Floats

Search = Generator[Floats, Floats, None]

PRODUCERS = 0.2
SCOUTS = 0.2
SAFETY = 0.8
"""The chance that a round passes with no alarm."""
REACH = 2.0
"""The birds fly in a box of this half-width, which their standard normal jumps just about cover."""


def random_search(dimensions: int, flock: int, rounds: int, seed: int) -> Search:
    random = np.random.default_rng(seed)
    for _ in range(rounds):
        yield random.uniform(-1, 1, (flock, dimensions))


def sparrow_search(dimensions: int, flock: int, rounds: int, seed: int) -> Search:
    """Start where random search does. A bird then keeps a move only if it finds a lower cost there.

    Producers drift towards the middle of the box, and starving birds land around it. The method therefore
    flatters itself on test functions whose minimum is there; put the best guess in the middle.
    """
    random = np.random.default_rng(seed)
    birds = REACH * random.uniform(-1, 1, (flock, dimensions))
    costs = yield birds / REACH
    for _ in range(rounds - 1):
        order = np.argsort(costs, kind="stable")
        birds, costs = birds[order], costs[order]
        moved = _moves(birds, costs, rounds, random).clip(-REACH, REACH)
        found = yield moved / REACH
        birds, costs = np.where((found < costs)[:, None], moved, birds), np.minimum(found, costs)


def _moves(birds: Floats, costs: Floats, rounds: int, random: np.random.Generator) -> Floats:
    """Give each bird's next place. The birds come best first."""
    flock, dimensions = birds.shape
    best, worst = birds[0], birds[-1]
    safe = random.random() < SAFETY
    scouts = random.choice(flock, max(1, round(SCOUTS * flock)), replace=False) + 1
    moved = np.empty_like(birds)
    for rank, bird in enumerate(birds, start=1):
        if rank in scouts and rank > 1:
            place = best + random.normal(size=dimensions) * np.abs(bird - best)
        elif rank in scouts:
            lead = costs[-1] - costs[0] if costs[0] < costs[-1] else 1.0
            place = bird + random.uniform(-1, 1) * np.abs(bird - worst) / lead
        elif rank <= max(1, round(PRODUCERS * flock)):
            place = (
                bird * np.exp(-rank / ((1 - random.random()) * rounds)) if safe else bird + random.normal()
            )
        elif rank > flock / 2:
            place = random.normal() * np.exp((worst - bird) / rank**2)
        else:
            place = best + np.abs(bird - best) @ random.choice([-1.0, 1.0], dimensions) / dimensions
        moved[rank - 1] = place
    return moved
