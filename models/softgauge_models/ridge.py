"""Ridge regression that finds how hard to shrink each feature, by MacKay's evidence updates (1992).

A feature that has shown its worth is shrunk less at the next solve, and one that has not is shrunk more. So
one model suits both a plant whose inputs say much and one whose inputs say nothing.
"""

import numpy as np
from scipy.linalg.lapack import dpotrf, dtrtri

from softgauge_models.arrays import Floats, Ints

FIRST_VARIANCE = 0.05
"""A coefficient's prior variance to start from, with each feature and the error scaled to a size of 1."""
LEAST_PENALTY = 1e-4


def shrunk_solution(
    gram: Floats, moments: Floats, errors: Floats, evidence: float, variances: Floats, groups: Ints
) -> tuple[Floats, Floats]:
    """Give the coefficients, (features, steps), and each feature's prior variance for the next solve.

    `gram` and `moments` are means over the examples, `errors` is the mean error at each step, and `evidence`
    is how many independent examples they are worth. Features of one group, such as the lags of one input,
    lend each other evidence. A feature that never varied gets no coefficient.
    """
    size = np.sqrt(gram.diagonal())[:, None]
    unit = np.divide(1.0, size, out=np.zeros_like(size), where=size > 1e-100)
    penalties = 1 / (evidence * variances) + LEAST_PENALTY
    root = dtrtri(dpotrf(gram * unit * unit.T + np.diag(penalties), lower=True)[0], lower=True)[0]
    scaled = root.T @ (root @ (moments * unit))
    shown = np.square(scaled / (errors + 1e-6 * errors.max() + 1e-300)).mean(axis=1)
    determined = 1 - penalties * np.square(root).sum(axis=0)
    pooled = (np.bincount(groups, shown) + 0.2 * FIRST_VARIANCE) / (np.bincount(groups, determined) + 2)
    return np.ascontiguousarray(scaled * unit), (shown + pooled[groups] / 2) / (determined + 0.5)


def filled(fitted: Floats, errors: Floats, known_share: Floats) -> Floats:
    """Give a truth for every step, so that all steps can share one Gram matrix. `errors` is 0 where unknown.

    The fit stands in for a truth that is missing. The known errors count for more, or a slow meter's few
    readings would be outvoted by the fit.
    """
    return fitted + errors / np.maximum(known_share, 0.02)
