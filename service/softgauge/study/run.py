"""One study or one tuning, from the first job to the last table."""

from collections.abc import Callable, Mapping
from concurrent.futures import Executor, Future
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from softgauge.study import variants
from softgauge.study.jobs import Predictions, Recipe, configured, evaluate, evaluate_with_fine_tuning, outcome
from softgauge.study.protocols import FilteredFirst, WholeSeries
from softgauge.study.split import Split
from softgauge.study.tables import ScoreTable, tabulate
from softgauge.study.trials import Choice, Trials
from softgauge.study.tuning import (
    FILTER_LENGTHS,
    GRID,
    RANDOM,
    SPARROW,
    Space,
    Trial,
    best,
    race,
    search_filters,
    try_each,
)
from softgauge.study.variants import Effort
from softgauge_models.errors import DataError

Progress = Callable[[float], None]

CONFIGURED, UNTUNED, FROZEN, FINE_TUNED = "As configured", "Not tuned", "Trained once", "Fine-tuned"


@dataclass(frozen=True)
class Study:
    split: Split
    tables: dict[str, ScoreTable]
    trials: dict[str, list[Trial]]
    promotions: int | None = None


class _Queue:
    """Submits jobs, each recipe once, and reports the share that is done."""

    def __init__(self, executor: Executor, split: Split, progress: Progress, trials: int) -> None:
        self._executor, self._split, self._progress = executor, split, progress
        self._evaluations: dict[Recipe, Future[Predictions]] = {}
        self._done, self._total = 0, trials

    def tick(self, _job: object = None) -> None:
        self._done += 1
        self._progress(self._done / self._total)

    def submit(self, function: Callable[..., Any], *arguments: Any) -> Future[Any]:
        self._total += 1
        job = self._executor.submit(function, *arguments)
        job.add_done_callback(self.tick)
        return job

    def start(self, recipes: Mapping[str, Recipe]) -> None:
        for recipe in recipes.values():
            if recipe not in self._evaluations:
                self._evaluations[recipe] = self.submit(evaluate, self._split, recipe)

    def predictions(self, recipes: Mapping[str, Recipe]) -> dict[str, Predictions | str]:
        self.start(recipes)
        return {name: outcome(self._evaluations[recipe]) for name, recipe in recipes.items()}

    def table(self, recipes: Mapping[str, Recipe]) -> ScoreTable:
        return tabulate(self._split, self.predictions(recipes), recipes)


def study(executor: Executor, split: Split, effort: Effort, progress: Progress) -> Study:
    """Run both papers' methods. A variant that fails is reported as missing, and the rest carry on."""
    own = configured(split)
    base = variants.starting_point(own, own.kind)
    space = Space(base.design, effort.search_epochs)
    per_mode, signals = (
        variants.per_mode(own, effort),
        min(split.history.rows.shape[1], variants.MOST_FILTERS),
    )
    grids = {
        name: Space(recipe.vary(hidden_units=variants.MIDDLE_UNITS).design).latin_square()
        for name, recipe in per_mode.items()
        if effort.tunes_reconstructions
    }
    planned = len(space.grid()) + 2 * effort.flock * effort.rounds + signals * len(FILTER_LENGTHS)
    queue = _Queue(executor, split, progress, planned + sum(map(len, grids.values())))
    groups = {
        "configured": {CONFIGURED: own},
        "comparisons": variants.comparisons(own, effort),
        "reconstructions": {name: recipe for name, recipe in per_mode.items() if name not in grids},
        "shared_reconstructions": variants.shared(own),
        "ablations": variants.ablations(own),
    }
    queue.start(groups["configured"])
    fine_tuning = queue.submit(evaluate_with_fine_tuning, split, own, effort.fine_tunes)
    for recipes in groups.values():
        queue.start(recipes)
    whole_series = WholeSeries(queue.submit, split, per_mode["LSTM"], effort.series)
    de_lstm = groups["ablations"][variants.DE_LSTM]
    filtered_first = FilteredFirst(queue.submit, split, de_lstm)
    frozen = queue.predictions(groups["configured"])[CONFIGURED]
    if isinstance(frozen, str):
        raise DataError(frozen)

    trials_of = partial(Trials, executor, split.validation(), tick=queue.tick)
    trials = trials_of(base)
    tried = {GRID: try_each(trials, space.grid())} | race(
        trials, space, effort.flock, effort.rounds, own.seed
    )
    groups["search"] = {UNTUNED: base} | _winners(trials, tried)
    for name, grid in grids.items():
        trials = trials_of(per_mode[name])
        tried[name] = try_each(trials, grid)
        groups["reconstructions"] |= {name: per_mode[name]} | _winners(trials, {name: tried[name]})
    trials, name = trials_of(de_lstm), variants.SEARCHED_FILTERS
    tried[name] = search_filters(trials, de_lstm.design.filters, signals)
    groups["ablations"] |= _winners(trials, {name: tried[name]})

    tables = {key: queue.table(recipes) for key, recipes in groups.items()}
    tuned = outcome(fine_tuning)
    predictions, promotions = (tuned, None) if isinstance(tuned, str) else tuned
    tables["fine_tuning"] = tabulate(split, {FROZEN: frozen, FINE_TUNED: predictions})
    causal = {"ash_causal": "reconstructions", "ash_served": "shared_reconstructions"}
    tables |= whole_series.tables({key: queue.predictions(groups[group]) for key, group in causal.items()})
    tables |= filtered_first.tables(queue.predictions(groups["ablations"])[variants.FILTERED])
    return Study(split, tables, tried, promotions)


def tune(
    executor: Executor,
    split: Split,
    flock: int,
    rounds: int,
    folder: Path,
    deadline: float,
    progress: Progress,
) -> tuple[Study, int]:
    """Search until the rounds or the time run out, then score the winners. Also count the resumed trials."""
    queue, own = _Queue(executor, split, progress, 1 + 2 * flock * rounds), configured(split)
    trials = Trials(executor, split.validation(), own, queue.tick, folder, deadline)
    present = Choice(own.design.learning_rate, own.design.hidden_units, own.design.epochs)
    tried = {UNTUNED: try_each(trials, [present])} | race(trials, Space(own.design), flock, rounds, own.seed)
    if not best(tried[SPARROW] + tried[RANDOM]):
        raise DataError(trials.failure or "the budget ran out before each search had a trial; raise --budget")
    return Study(
        split, {"search": queue.table({UNTUNED: own} | _winners(trials, tried))}, tried
    ), trials.resumed


def _winners(trials: Trials, tried: Mapping[str, list[Trial]]) -> dict[str, Recipe]:
    return {name: trials.recipe(trial.choice) for name, each in tried.items() if (trial := best(each))}
