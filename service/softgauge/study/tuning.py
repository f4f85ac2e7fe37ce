"""The ash paper's grid and sparrow search beside random search, and the underflow paper's filter search."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from softgauge.study.trials import Choice, Filters, Setting, Trials
from softgauge_models.arrays import Floats
from softgauge_models.networks.settings import Design
from softgauge_models.search import random_search, sparrow_search

GRID, SPARROW, RANDOM = "Grid", "Sparrow search", "Random search"
SPREAD = (4.0, 2.5, 3.0)
"""How many times below and above its middle each setting is searched."""
FILTER_LENGTHS = (1, 10, 20, 40)
"""No filter, and the lengths that the underflow paper ends with."""


@dataclass(frozen=True)
class Trial:
    choice: Setting
    cost: float


@dataclass(frozen=True)
class Space:
    """Maps the box [-1, 1] to settings, evenly in ratio, with a network's own settings in the middle."""

    design: Design
    epochs_share: float = 1.0

    def grid(self) -> list[Choice]:
        return [self.choice(np.array(point)) for point in itertools.product((-1.0, 0.0, 1.0), repeat=3)]

    def latin_square(self) -> list[Choice]:
        """Give the third of the grid in which each two values of two settings meet once."""
        pairs = itertools.product(range(3), repeat=2)
        return [self.choice(np.array([first, second, (first + second) % 3]) - 1.0) for first, second in pairs]

    def choice(self, point: Floats) -> Choice:
        middle = (self.design.learning_rate, self.design.hidden_units, self.design.epochs * self.epochs_share)
        rate, units, epochs = (np.array(middle) * np.array(SPREAD) ** point).tolist()
        return Choice(
            float(f"{min(rate, 1):.2g}"), min(max(round(units), 2), 512), min(max(round(epochs), 1), 30_000)
        )


def try_each(trials: Trials, choices: Sequence[Setting]) -> list[Trial]:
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


def search_filters(trials: Trials, start: tuple[int, ...], signals: int) -> list[Trial]:
    """Try each length on one signal after another, keeping the best lengths so far for the others."""
    lengths, tried = (start + start[-1:] * signals)[:signals], list[Trial]()
    for signal in range(signals):
        options = ((*lengths[:signal], length, *lengths[signal + 1 :]) for length in FILTER_LENGTHS)
        tried += try_each(trials, list(map(Filters, options)))
        if (found := best(tried)) and isinstance(found.choice, Filters):
            lengths = found.choice.filters
    return tried


def best(tried: list[Trial]) -> Trial | None:
    return min(
        (trial for trial in tried if trial.cost < math.inf), key=lambda trial: trial.cost, default=None
    )
