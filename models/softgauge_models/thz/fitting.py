"""Fit a model: the default, the paper's five at the settings of its table 2, or a baseline."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from sklearn.cross_decomposition import PLSRegression
from sklearn.ensemble import RandomForestRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, WhiteKernel
from sklearn.svm import SVR

from softgauge_models.arrays import Floats, Ints
from softgauge_models.state import State
from softgauge_models.thz.correction import fit_corrected_law
from softgauge_models.thz.law_fitting import fit_law
from softgauge_models.thz.mixing import Mixture, Physics, permittivity_of
from softgauge_models.thz.network import Layers, Slope, train
from softgauge_models.thz.pellets import Pellets
from softgauge_models.thz.regressors import standardised

_MOST_COMPONENTS = 8
_MOST_GPR_SCANS = 400
"""A Gaussian process costs the cube of this. Past it, each pellet's scans are averaged."""


@dataclass(frozen=True)
class LabelledMixtures:
    """The mixtures to learn from, and the same as standardised inputs and targets."""

    pellets: Pellets
    mixtures: Pellets
    inputs: Floats
    targets: Floats
    physics: Physics
    seed: int

    def in_percent(self, layers: Layers) -> State:
        """Name the layers, with the last one turned to give percent."""
        last = layers[-1] * self.mixtures.gangue.std()
        last[-1] += self.mixtures.gangue.mean()
        return {f"layer{depth}": layer for depth, layer in enumerate([*layers[:-1], last])}


def fit(model: str, pellets: Pellets, physics: Physics, seed: int) -> State:
    """Fit one model. Scales and the two ends of the mixing law come from these pellets alone."""
    if model == "mixing-law":
        return fit_law(pellets, physics.volume_ratio).state()
    if model == "emt-pinn" and not physics.published:
        return fit_corrected_law(pellets, physics, seed)
    mixtures = pellets.mixtures
    state: State = {"centre": mixtures.features.mean(axis=0), "scale": mixtures.features.std(axis=0) + 1e-9}
    targets = (mixtures.gangue - mixtures.gangue.mean()) / (mixtures.gangue.std() + 1e-9)
    lesson = LabelledMixtures(
        pellets, mixtures, standardised(state, mixtures.features), targets, physics, seed
    )
    return state | _FITS[model](lesson)


def _rf(lesson: LabelledMixtures) -> State:
    forest = RandomForestRegressor(100, min_samples_leaf=4, random_state=lesson.seed)
    trees = [tree.tree_ for tree in forest.fit(lesson.inputs, lesson.mixtures.gangue).estimators_]
    sizes = [tree.node_count for tree in trees]
    roots = np.cumsum(sizes) - sizes
    children = np.vstack([np.column_stack([tree.children_left, tree.children_right]) for tree in trees])
    itself = np.arange(len(children))[:, None]
    return {
        "roots": roots,
        "children": np.where(children < 0, itself, children + np.repeat(roots, sizes)[:, None]),
        "feature": np.concatenate([tree.feature for tree in trees]).clip(0),
        "threshold": np.concatenate([tree.threshold for tree in trees]),
        "value": np.concatenate([tree.value.ravel() for tree in trees]),
        "depth": np.array([max(tree.max_depth for tree in trees)]),
    }


def _svr(lesson: LabelledMixtures) -> State:
    svr = SVR(C=10, gamma=0.1, epsilon=0.1).fit(lesson.inputs, lesson.mixtures.gangue)
    return {
        "points": svr.support_vectors_,
        "lengths": np.array([(2 * svr.gamma) ** -0.5]),
        "weights": svr.dual_coef_[0],
        "offset": svr.intercept_,
    }


def _gpr(lesson: LabelledMixtures) -> State:
    inputs, targets, mixtures = lesson.inputs, lesson.targets, lesson.mixtures
    if len(inputs) > _MOST_GPR_SCANS:
        means = replace(mixtures, features=inputs, gangue=targets).averaged()
        inputs, targets = means.features, means.gangue
    kernel = ConstantKernel() * RBF(np.full(inputs.shape[1], 5.0), (0.1, 1e3)) + WhiteKernel(0.1)
    # A length that runs to its bound is how ARD drops a feature, and scikit-learn warns of each.
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        process = GaussianProcessRegressor(kernel).fit(inputs, targets)
    signal = process.kernel_.k1
    return {
        "points": inputs,
        "lengths": signal.k2.length_scale,
        "weights": process.alpha_ * signal.k1.constant_value * mixtures.gangue.std(),
        "offset": np.array([mixtures.gangue.mean()]),
    }


def _network(lesson: LabelledMixtures, slope: Slope, relu: bool) -> State:
    """Train, stopping early on a fifth of the pellets."""
    held = next(lesson.mixtures.folds(lesson.seed))
    return lesson.in_percent(train(lesson.inputs, lesson.targets, held, slope, relu, lesson.seed))


def pinn_slope(lesson: LabelledMixtures) -> Slope:
    """Differentiate the paper's eq. 9, over the labels' variance.

    That variance is about 100 and the permittivity's 0.001, so the physics does next to nothing.
    """
    mixture = Mixture.fit(lesson.pellets, lesson.physics.volume_ratio)
    measured = permittivity_of(lesson.mixtures.features)
    mean, spread = lesson.mixtures.gangue.mean(), lesson.mixtures.gangue.std()
    weight = lesson.physics.weight / spread / measured.shape[1]

    def slope(outputs: Floats, rows: Ints) -> Floats:
        expected, change = mixture.permittivity(mean + spread * outputs)
        pull = ((expected - measured[rows]) * change.conj()).real.sum(axis=1)
        return np.asarray(2 * (outputs - lesson.targets[rows] + weight * pull))

    return slope


def _pls(lesson: LabelledMixtures) -> State:
    """Choose the number of components by cross-validation within the training pellets."""
    inputs, targets = lesson.inputs, lesson.targets
    folds = list(lesson.mixtures.folds(lesson.seed))

    def error(components: int) -> float:
        fits = (PLSRegression(components).fit(inputs[~held], targets[~held]) for held in folds)
        misses = [pls.predict(inputs[held]) - targets[held] for pls, held in zip(fits, folds, strict=True)]
        return float(np.mean(np.concatenate(misses) ** 2))

    most = min(_MOST_COMPONENTS, min(int(np.sum(~held)) for held in folds) - 1)
    pls = PLSRegression(min(range(1, most + 1), key=error)).fit(inputs, targets)
    return lesson.in_percent([np.vstack([pls.coef_.T, pls.intercept_])])


def _maxwell_garnett(lesson: LabelledMixtures) -> State:
    mixture = Mixture.fit(lesson.pellets, lesson.physics.volume_ratio)
    ends = np.array([mixture.coal, mixture.contrast])
    return {"real": ends.real, "imaginary": ends.imag, "volume_ratio": np.array([mixture.volume_ratio])}


_FITS: dict[str, Callable[[LabelledMixtures], State]] = {
    "rf": _rf,
    "svr": _svr,
    "gpr": _gpr,
    "ann": lambda lesson: _network(lesson, lambda out, rows: 2 * (out - lesson.targets[rows]), relu=True),
    "emt-pinn": lambda lesson: _network(lesson, pinn_slope(lesson), relu=False),
    "pls": _pls,
    "maxwell-garnett": _maxwell_garnett,
}
