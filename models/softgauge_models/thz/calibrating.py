"""Make a calibration. Its interval and its limits of likeness all come from pellets that were held out."""

from dataclasses import replace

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


def calibrate(
    model: str,
    pellets: Pellets,
    physics: Physics,
    seed: int,
    *,
    simulated: bool,
    references: int | None = None,
) -> Calibration:
    """`references` counts the scans of the empty beam that the pellets share; by default each has its own."""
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
    # Held-out pellets cannot show the noise of a reference that they share. A later reference brings its own,
    # and no longer cancels that of these. Without repeats, a scan's noise is put at a third of the variance.
    scatter = _scatter(validation, mixtures)
    unseen = max(2 / references - 2 / pellets.count, 0) if references else 0
    spread = (rmse**2 + unseen * (scatter**2 or rmse**2 / 3)) ** 0.5
    facts = Facts(
        model,
        simulated,
        pellets=mixtures.count,
        lowest=float(mixtures.gangue.min()),
        highest=float(mixtures.gangue.max()),
        rmse=rmse,
        half_width=spread / rmse * _half_width(validation, mixtures.count),
        farthest=_limit(distances),
        scatter=scatter,
        spread=spread,
        worst_misfit=_limit(misfits),
        margin=_half_width(cross_validate("mixing-law", pellets, physics, seed), mixtures.count),
    )
    law = fit_law(pellets, physics.volume_ratio)
    state = (
        fit(model, pellets, physics, seed) | replace(law, between=law.between + unseen * law.within).state()
    )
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
