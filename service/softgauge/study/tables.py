"""Forecasts scored side by side, always with the last value and the moving mean."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from softgauge.study.jobs import Predictions, Recipe
from softgauge.study.split import LAST_VALUE, Split
from softgauge_models import scores
from softgauge_models.arrays import Floats, Ints


@dataclass(frozen=True)
class VariantScores:
    """Every score but `mae_at_horizon` is over all steps of all paths."""

    name: str
    mae: float
    mae_at_horizon: float
    rmse: float
    mape: float
    nsd: float
    """The share of three-step changes that go the right way, counted out of a path's `horizon - 3`."""
    within_tolerance: float
    """The share of errors no larger than the split's tolerance."""
    against_last_value: scores.Change
    against_reference: scores.Change
    seconds: float | None
    recipe: Recipe | None


@dataclass(frozen=True)
class ScoreTable:
    reference: str
    """The row that the others are set against."""
    leaking: bool
    origins: Ints
    truth: Floats
    paths: dict[str, Floats]
    rows: dict[str, VariantScores]
    failed: dict[str, str]
    """Why each missing variant is missing."""


def tabulate(
    split: Split,
    predictions: Mapping[str, Predictions | str],
    recipes: Mapping[str, Recipe] | None = None,
    *,
    leaking: bool = False,
    apart: bool = False,
) -> ScoreTable:
    """Score on the origins and steps that every variant answered. The first variant is the reference.

    A string in the place of predictions says why there are none. `apart` says that the origins lie so far
    apart that their errors are unrelated.
    """
    failed = {name: why for name, why in predictions.items() if isinstance(why, str)}
    given = {name: each for name, each in predictions.items() if isinstance(each, Predictions)}
    reference = next(iter(given), LAST_VALUE)
    given |= {name: Predictions(paths) for name, paths in split.baselines().items()}
    answered = np.all([np.isfinite(each.paths) for each in given.values()], axis=0)
    common = np.ix_(answered.any(axis=1), answered.any(axis=0))
    truth, paths = split.truth[common], {name: each.paths[common] for name, each in given.items()}
    memory = 1 if apart else split.memory
    rows = {
        name: VariantScores(
            name,
            scores.mae(path, truth),
            scores.mae(path[:, -1:], truth[:, -1:]),
            scores.rmse(path, truth),
            scores.mape(path, truth),
            _nsd(path, truth),
            scores.mean(np.heaviside(split.tolerance - scores.absolute_error(path, truth), 1)),
            scores.change(path, paths[LAST_VALUE], truth, memory),
            scores.change(path, paths[reference], truth, memory),
            given[name].seconds,
            (recipes or {}).get(name),
        )
        for name, path in paths.items()
    }
    return ScoreTable(reference, leaking, split.origins[answered.any(axis=1)], truth, paths, rows, failed)


def _nsd(paths: Floats, truth: Floats) -> float:
    known = np.isfinite(scores.direction(paths, truth))
    return scores.nsd(paths, truth) * known.shape[1] / int(known.sum()) if known.any() else np.nan
