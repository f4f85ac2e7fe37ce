"""Make a calibration. Its interval and its limit of likeness both come from pellets that were held out."""

import math

import numpy as np

from softgauge_models.arrays import Floats
from softgauge_models.errors import DataError
from softgauge_models.thz.calibration import Calibration, Facts
from softgauge_models.thz.evaluation import cross_validate
from softgauge_models.thz.fitting import fit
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
    misses = np.abs(validation.predicted - validation.truth)
    rmse = float(np.sqrt(np.mean(misses**2)))
    if rmse >= mixtures.gangue.std():
        raise DataError(
            f"{model} misses held-out pellets by {rmse:.1f} % (RMSE), which is no better than guessing their "
            "mean; check the table's labels and thicknesses"
        )
    # The conformal rank counts pellets, not scans: a pellet's scans share most of their error.
    level = math.ceil(_COVERAGE * (mixtures.count + 1)) / mixtures.count
    distances = np.concatenate([_distances(mixtures[~held], mixtures[held]) for held in mixtures.folds(seed)])
    facts = Facts(
        model,
        simulated,
        pellets=mixtures.count,
        lowest=float(mixtures.gangue.min()),
        highest=float(mixtures.gangue.max()),
        rmse=rmse,
        half_width=float(np.quantile(misses, min(level, 1), method="higher")),
        # A quantile, so that one spoilt scan in the table cannot throw the limit wide open.
        farthest=_DISTANCE_MARGIN * float(np.quantile(distances, 0.95)),
    )
    return Calibration(
        facts, fit(model, pellets, physics, seed) | {"whitening": _whitening(mixtures.features)}
    )


def _whitening(features: Floats) -> Floats:
    """Give the matrix under which length is the Mahalanobis distance."""
    scale = features.std(axis=0) + 1e-9
    variances, axes = np.linalg.eigh(np.cov(features / scale, rowvar=False))
    return np.asarray(axes / np.sqrt(variances + _RIDGE) / scale[:, None])


def _distances(known: Pellets, new: Pellets) -> Floats:
    apart = (new.features - known.features.mean(axis=0)) @ _whitening(known.features)
    return np.asarray(np.linalg.norm(apart, axis=1))
