"""Cross-validation by pellet, the ablation of the physics loss, and the features' correlations."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy import stats

from softgauge_models.arrays import Floats, Ints
from softgauge_models.thz.fitting import fit
from softgauge_models.thz.mixing import Physics
from softgauge_models.thz.pellets import Pellets
from softgauge_models.thz.regressors import MODELS, predict

_ABLATION_SHARES = (0.25, 0.5, 0.75, 1.0)
_LEAST_TRAINING_PELLETS = 4


@dataclass(frozen=True)
class Validation:
    """What a model said of each scan of a mixture, having seen no scan of that pellet."""

    truth: Floats
    predicted: Floats
    fold: Ints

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
class Ablation:
    """One network, from the same first weights and on the same pellets, with and without the physics."""

    pellets: int
    with_physics: Validation
    without: Validation


@dataclass(frozen=True)
class Evaluation:
    models: dict[str, Validation]
    ablation: list[Ablation]
    correlation: Floats
    p_value: Floats
    """Both are square, over the 20 features and then the gangue content."""


def cross_validate(
    model: str, pellets: Pellets, physics: Physics, seed: int, training_pellets: int | None = None
) -> Validation:
    predicted, fold = np.zeros(len(pellets.gangue)), np.full(len(pellets.gangue), -1)
    for number, held in enumerate(pellets.folds(seed)):
        training = pellets[~held]
        if training_pellets:
            training = training.thinned(training_pellets, seed + number)
        state = fit(model, training, physics, seed + number)
        predicted[held], fold[held] = predict(model, state, pellets.features[held]).clip(0, 100), number
    return Validation(pellets.gangue[fold >= 0], predicted[fold >= 0], fold[fold >= 0])


def evaluate(pellets: Pellets, physics: Physics, seed: int, progress: Callable[[float], None]) -> Evaluation:
    pellets.check()
    most = max(pellets[~held].mixtures.count for held in pellets.folds(seed))
    sizes = sorted({max(round(share * most), _LEAST_TRAINING_PELLETS) for share in _ABLATION_SHARES})
    models: dict[str, Validation] = {}
    ablation: list[Ablation] = []
    for model in MODELS:
        models[model] = cross_validate(model, pellets, physics, seed)
        progress(len(models) / (len(MODELS) + len(sizes)))
    for size in sizes:
        guided = (
            models["emt-pinn"] if size == most else cross_validate("emt-pinn", pellets, physics, seed, size)
        )
        plain = cross_validate("emt-pinn", pellets, replace(physics, weight=0), seed, size)
        ablation.append(Ablation(size, guided, plain))
        progress((len(models) + len(ablation)) / (len(MODELS) + len(sizes)))
    return Evaluation(models, ablation, *correlations(pellets.mixtures))


def correlations(pellets: Pellets) -> tuple[Floats, Floats]:
    """Give Pearson's r and its two-sided p over pellets, since scans of one pellet are not independent."""
    columns = pellets.pellet_means(np.column_stack([pellets.features, pellets.gangue])).T
    found = stats.pearsonr(columns[:, None], columns[None], axis=-1)
    return found.statistic, found.pvalue
