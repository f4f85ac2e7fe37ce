"""The default EMT-PINN: the inverted mixing law, and a few of the paper's networks that correct it.

The data loss is on the labelled scans. The physics loss is on spectra drawn from the law over every content,
so that it speaks where there are no labels. There a network's tanh saturates, and the law carries on.
"""

from itertools import islice

import numpy as np

from softgauge_models.arrays import Floats, Ints
from softgauge_models.state import State
from softgauge_models.thz.features import Scans
from softgauge_models.thz.law_fitting import fit_law
from softgauge_models.thz.mixing import Physics
from softgauge_models.thz.network import train
from softgauge_models.thz.pellets import Pellets
from softgauge_models.thz.regressors import correction_inputs

_NETWORKS = 3
"""Each stops early on another fifth of the pellets."""
_DRAWN = 160


def fit_corrected_law(pellets: Pellets, physics: Physics, seed: int) -> State:
    law, mixtures = fit_law(pellets, physics.volume_ratio), pellets.mixtures
    random = np.random.default_rng(seed)
    contents = np.linspace(0, 100, _DRAWN)
    drawn = Scans(np.empty((_DRAWN, 0)), law.draw(contents, random), np.ones(_DRAWN, np.int64))
    labelled, unlabelled = law.invert(mixtures), law.invert(drawn)
    inputs = np.vstack([correction_inputs(labelled), correction_inputs(unlabelled)])
    misses = mixtures.gangue - labelled.gangue
    scale = misses.std() + 1e-9
    # The inverse of a spectrum that obeys the law needs no correction.
    targets = np.concatenate([misses / scale, np.zeros(_DRAWN)])
    weights = np.repeat([1, physics.weight * len(misses) / _DRAWN], [len(misses), _DRAWN])

    def slope(outputs: Floats, rows: Ints) -> Floats:
        return np.asarray(2 * weights[rows] * (outputs - targets[rows]))

    networks = [
        train(inputs, targets, np.pad(held, (0, _DRAWN)), slope, False, seed + number, from_zero=True)
        for number, held in enumerate(islice(mixtures.folds(seed), _NETWORKS))
    ]
    stacks = [np.array(layers) for layers in zip(*networks, strict=True)]
    stacks[-1] *= scale
    return law.state() | {f"correction{depth}": stack for depth, stack in enumerate(stacks)}
