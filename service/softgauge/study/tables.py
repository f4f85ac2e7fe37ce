"""Forecasts scored side by side, always with the last value and the moving mean."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from softgauge.study.jobs import Answers, Recipe
from softgauge.study.split import LAST_VALUE, Exam
from softgauge_models import scores
from softgauge_models.arrays import Floats, Ints


@dataclass(frozen=True)
class Row:
    """Every score but `mae_at_horizon` is over all steps of all paths."""

    name: str
    mae: float
    mae_at_horizon: float
    rmse: float
    mape: float
    nsd: float
    """The share of three-step changes that go the right way, counted out of a path's `horizon - 3`."""
    against_last_value: scores.Change
    against_reference: scores.Change
    seconds: float | None
    recipe: Recipe | None


@dataclass(frozen=True)
class Table:
    reference: str
    """The row that the others are set against."""
    leaking: bool
    origins: Ints
    truth: Floats
    paths: dict[str, Floats]
    rows: dict[str, Row]
    failed: dict[str, str]
    """Why each missing variant is missing."""


def tabulate(
    exam: Exam,
    answers: Mapping[str, Answers | str],
    recipes: Mapping[str, Recipe] | None = None,
    *,
    leaking: bool = False,
    apart: bool = False,
) -> Table:
    """Score on the origins and steps that every variant answered. The first variant is the reference.

    A string in the place of answers says why there are none. `apart` says that the origins lie so far apart
    that their errors are unrelated.
    """
    failed = {name: why for name, why in answers.items() if isinstance(why, str)}
    given = {name: each for name, each in answers.items() if isinstance(each, Answers)}
    reference = next(iter(given), LAST_VALUE)
    given |= {name: Answers(paths) for name, paths in exam.baselines().items()}
    answered = np.all([np.isfinite(each.paths) for each in given.values()], axis=0)
    common = np.ix_(answered.any(axis=1), answered.any(axis=0))
    truth, paths = exam.truth[common], {name: each.paths[common] for name, each in given.items()}
    memory = 1 if apart else exam.memory
    rows = {
        name: Row(
            name,
            scores.mae(path, truth),
            scores.mae(path[:, -1:], truth[:, -1:]),
            scores.rmse(path, truth),
            scores.mape(path, truth),
            _nsd(path, truth),
            scores.change(path, paths[LAST_VALUE], truth, memory),
            scores.change(path, paths[reference], truth, memory),
            given[name].seconds,
            (recipes or {}).get(name),
        )
        for name, path in paths.items()
    }
    return Table(reference, leaking, exam.origins[answered.any(axis=1)], truth, paths, rows, failed)


def _nsd(paths: Floats, truth: Floats) -> float:
    known = np.isfinite(scores.direction(paths, truth))
    return scores.nsd(paths, truth) * known.shape[1] / int(known.sum()) if known.any() else np.nan
