"""Make a calibration. Its interval and its limits of likeness all come from pellets that were held out."""

import numpy as np

from softgauge_models.arrays import Floats
from softgauge_models.errors import DataError
from softgauge_models.thz.calibration import Calibration, Facts
from softgauge_models.thz.evaluation import Validation, cross_validate
from softgauge_models.thz.fitting import fit
from softgauge_models.thz.law_fitting import LEAST_REPEATS, fit_law
from softgauge_models.thz.mixing import Physics
from softgauge_models.thz.pellets import Pellets

_COVERAGE = 0.9
_RIDGE = 0.01
"""Several features are near copies of others. This keeps their tiny differences from ruling the distance."""
_DISTANCE_MARGIN = 1.25


def calibrate(model: str, pellets: Pellets, physics: Physics, seed: int, *, simulated: bool) -> Calibration:
    pellets.check()
    mixtures = pellets.mixtures
    validation = cross_validate(model, pellets, physics, seed)
    rmse = validation.rmse
    if rmse >= mixtures.gangue.std():
        raise DataError(
            f"{model} misses held-out pellets by {rmse:.1f} % (RMSE), which is no better than guessing their "
            "mean; check the table's labels and thicknesses"
        )
    folds = [(pellets[~held], pellets[held]) for held in pellets.folds(seed)]
    distances = np.concatenate([_distances(known.mixtures, new) for known, new in folds])
    misfits = np.concatenate(
        [fit_law(known, physics.volume_ratio).invert(new).misfit for known, new in folds]
    )
    facts = Facts(
        model,
        simulated,
        pellets=mixtures.count,
        lowest=float(mixtures.gangue.min()),
        highest=float(mixtures.gangue.max()),
        rmse=rmse,
        half_width=_half_width(validation, mixtures.count),
        farthest=_limit(distances),
        scatter=_scatter(validation, mixtures),
        worst_misfit=_limit(misfits),
        margin=_half_width(cross_validate("mixing-law", pellets, physics, seed), mixtures.count),
    )
    state = fit("mixing-law", pellets, physics, seed) | fit(model, pellets, physics, seed)
    centre = mixtures.features.mean(axis=0)
    return Calibration(facts, state | {"centre": centre, "whitening": _whitening(mixtures.features)})


def _half_width(validation: Validation, pellets: int) -> float:
    """The conformal level counts pellets, not scans: a pellet's scans share most of their error."""
    level = min(_COVERAGE * (pellets + 1) / pellets, 1)
    return float(np.quantile(np.abs(validation.predicted - validation.truth), level, method="higher"))


def _limit(held_out: Floats) -> float:
    """A quantile, so that one spoilt scan in the table cannot throw the limit wide open."""
    return _DISTANCE_MARGIN * float(np.quantile(held_out, 0.95))


def _scatter(validation: Validation, mixtures: Pellets) -> float:
    own = [validation.predicted[mixtures.pellet == name] for name in np.unique(mixtures.pellet)]
    freedom = len(mixtures.pellet) - len(own)
    squares = sum(len(values) * values.var() for values in own)
    return float(np.sqrt(squares / freedom)) if freedom >= LEAST_REPEATS else 0.0


def _whitening(features: Floats) -> Floats:
    """Give the matrix under which length is the Mahalanobis distance."""
    scale = features.std(axis=0) + 1e-9
    variances, axes = np.linalg.eigh(np.cov(features / scale, rowvar=False))
    return np.asarray(axes / np.sqrt(variances + _RIDGE) / scale[:, None])


def _distances(known: Pellets, new: Pellets) -> Floats:
    apart = (new.features - known.features.mean(axis=0)) @ _whitening(known.features)
    return np.asarray(np.linalg.norm(apart, axis=1))
