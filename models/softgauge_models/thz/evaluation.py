"""Cross-validation by pellet, what folds by scan would claim, the ablation, and the correlations."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import count

import numpy as np
from scipy import stats

from softgauge_models.arrays import Floats, Ints
from softgauge_models.thz.features import side_by_side
from softgauge_models.thz.fitting import fit
from softgauge_models.thz.mixing import Physics
from softgauge_models.thz.pellets import Pellets
from softgauge_models.thz.regressors import MODELS, predict

PUBLISHED, SPECTRUM_PLS = "emt-pinn --published", "pls on the spectrum"
_PAPERS_MODELS = ("rf", "svr", "gpr", "ann", PUBLISHED)
_ABLATION_SHARES = (0.25, 0.5, 0.75, 1.0)
_LEAST_TRAINING_PELLETS = 4


@dataclass(frozen=True)
class Validation:
    """What a model said of each scan of a mixture, having seen no scan of that pellet."""

    truth: Floats
    predicted: Floats
    fold: Ints

    @property
    def rmse(self) -> float:
        """Over all the folds together."""
        return float(np.sqrt(np.mean((self.predicted - self.truth) ** 2)))

    def scores(self) -> dict[str, Floats]:
        """Give each fold's R2, MAE and RMSE. R2 is NaN for a fold that holds one content."""
        folds = [self.fold == fold for fold in np.unique(self.fold)]
        misses = [self.predicted[held] - self.truth[held] for held in folds]
        squared = np.array([np.mean(miss**2) for miss in misses])
        return {
            "r2": 1 - squared / [self.truth[held].var() or np.nan for held in folds],
            "mae": np.array([np.abs(miss).mean() for miss in misses]),
            "rmse": np.sqrt(squared),
        }


@dataclass(frozen=True)
class CrossValidation(Validation):
    averaged: Validation
    """The same of each pellet, from the mean of its scans."""


@dataclass(frozen=True)
class Ablation:
    """On the same pellets: the EMT-PINN, the paper's network with no physics, and the law with no network."""

    pellets: int
    with_physics: Validation
    without: Validation
    law_alone: Validation


@dataclass(frozen=True)
class Evaluation:
    models: dict[str, CrossValidation]
    by_scan: dict[str, CrossValidation]
    """The paper's models with a pellet's scans spread over the folds, which leaks."""
    ablation: list[Ablation]
    correlation: Floats
    p_value: Floats
    """Both are square, over the 20 features and then the gangue content."""


def spelled_out(model: str, pellets: Pellets, physics: Physics) -> tuple[str, Pellets, Physics]:
    """Turn a baseline that is only evaluated into a model that can be fitted, and what it is given."""
    if model == SPECTRUM_PLS:
        return (
            "pls",
            replace(pellets, features=side_by_side(pellets.spectra[:, pellets.common_bins])),
            physics,
        )
    if model == PUBLISHED:
        return "emt-pinn", pellets, replace(physics, published=True)
    return model, pellets, physics


def cross_validate(
    model: str, pellets: Pellets, physics: Physics, seed: int, training_pellets: int | None = None
) -> CrossValidation:
    model, pellets, physics = spelled_out(model, pellets, physics)
    both = (pellets, pellets.averaged())
    predicted, folds = ([np.full(len(each.gangue), start) for each in both] for start in (0.0, -1))
    for number, held in enumerate(pellets.folds(seed)):
        training = pellets[~held]
        if training_pellets:
            training = training.thinned(training_pellets, seed + number)
        state = fit(model, training, physics, seed + number)
        for each, values, fold in zip(both, predicted, folds, strict=True):
            rows = np.isin(each.pellet, pellets.pellet[held])
            values[rows], fold[rows] = predict(model, state, each[rows]).clip(0, 100), number
    single, averaged = (
        Validation(each.gangue[fold >= 0], values[fold >= 0], fold[fold >= 0])
        for each, values, fold in zip(both, predicted, folds, strict=True)
    )
    return CrossValidation(**vars(single), averaged=averaged)


def evaluate(pellets: Pellets, physics: Physics, seed: int, progress: Callable[[float], None]) -> Evaluation:
    pellets.check()
    most = max(pellets[~held].mixtures.count for held in pellets.folds(seed))
    sizes = sorted({max(round(share * most), _LEAST_TRAINING_PELLETS) for share in _ABLATION_SHARES})
    names = [*MODELS, PUBLISHED, SPECTRUM_PLS]
    leaking = _PAPERS_MODELS if pellets.count < len(pellets.pellet) else ()
    steps = count(1)

    def run(model: str, of: Pellets = pellets, under: Physics = physics, size: int = most) -> CrossValidation:
        found = cross_validate(model, of, under, seed, size if size < most else None)
        progress(next(steps) / (len(names) + len(leaking) + 3 * len(sizes)))
        return found

    models = {name: run(name) for name in names}
    apart = replace(pellets, pellet=np.arange(len(pellets.pellet)))
    by_scan = {name: run(name, apart) for name in leaking}
    ablation = [
        Ablation(
            size,
            run("emt-pinn", size=size),
            run(PUBLISHED, under=replace(physics, weight=0), size=size),
            run("mixing-law", size=size),
        )
        for size in sizes
    ]
    return Evaluation(models, by_scan, ablation, *correlations(pellets.mixtures))


def correlations(pellets: Pellets) -> tuple[Floats, Floats]:
    """Give Pearson's r and its two-sided p over pellets, since scans of one pellet are not independent."""
    means = pellets.averaged()
    columns = np.vstack([means.features.T, means.gangue])
    found = stats.pearsonr(columns[:, None], columns[None], axis=-1)
    return found.statistic, found.pvalue
