"""The ash paper's grid and sparrow search, with random search beside them."""

import itertools
import math
from dataclasses import dataclass

import numpy as np

from softgauge.study.trials import Choice, Trials
from softgauge_models.arrays import Floats
from softgauge_models.networks.settings import Design
from softgauge_models.search import random_search, sparrow_search

GRID, SPARROW, RANDOM = "Grid", "Sparrow search", "Random search"
SPREAD = (4.0, 2.5, 3.0)
"""How many times below and above its middle each setting is searched."""


@dataclass(frozen=True)
class Trial:
    choice: Choice
    cost: float


@dataclass(frozen=True)
class Space:
    """Maps the box [-1, 1] to settings, evenly in ratio, with a network's own settings in the middle."""

    design: Design
    epochs_share: float = 1.0

    def grid(self) -> list[Choice]:
        return [self.choice(np.array(point)) for point in itertools.product((-1.0, 0.0, 1.0), repeat=3)]

    def choice(self, point: Floats) -> Choice:
        middle = (self.design.learning_rate, self.design.hidden_units, self.design.epochs * self.epochs_share)
        rate, units, epochs = (np.array(middle) * np.array(SPREAD) ** point).tolist()
        return Choice(
            float(f"{min(rate, 1):.2g}"), min(max(round(units), 2), 512), min(max(round(epochs), 1), 30_000)
        )


def try_each(trials: Trials, choices: list[Choice]) -> list[Trial]:
    costs = trials.run(choices)
    return [Trial(choice, cost) for choice, cost in zip(choices, costs, strict=True) if cost is not None]


def race(trials: Trials, space: Space, flock: int, rounds: int, seed: int) -> dict[str, list[Trial]]:
    """Run both searches a round at a time, so that each has had as many trials whenever time runs out."""
    searches = {
        SPARROW: sparrow_search(3, flock, rounds, seed),
        RANDOM: random_search(3, flock, rounds, seed),
    }
    tried: dict[str, list[Trial]] = {name: [] for name in searches}
    for turn in range(rounds):
        points = [
            search.send(np.array([trial.cost for trial in tried[name][-flock:]])) if turn else next(search)
            for name, search in searches.items()
        ]
        choices = [space.choice(point) for pair in zip(*points, strict=True) for point in pair]
        costs = trials.run(choices)
        for at in range(0, len(choices), 2):
            if (ours := costs[at]) is not None and (theirs := costs[at + 1]) is not None:
                tried[SPARROW].append(Trial(choices[at], ours))
                tried[RANDOM].append(Trial(choices[at + 1], theirs))
        if None in costs:
            break
    return tried


def best(tried: list[Trial]) -> Trial | None:
    return min(
        (trial for trial in tried if trial.cost < math.inf), key=lambda trial: trial.cost, default=None
    )
