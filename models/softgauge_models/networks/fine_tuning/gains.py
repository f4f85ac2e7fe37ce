"""Changes of process gain: an input that now moves the target more, or less, than it did.

A few hours hold too few moves to teach every weight a new gain, and replayed data teaches the old one. So
the gain is changed directly, in the scale by which the input is read. The network remembers when and by how
much, and older history is restated to match, so that replay and the validation set stay true.
"""

import numpy as np
import torch
from torch import nn

from softgauge_models.arrays import Floats
from softgauge_models.history import History
from softgauge_models.networks.network import GainChange
from softgauge_models.networks.samples import Samples

SHORTEST = 90
"""The fewest origins from which gains are estimated."""
FACTORS = (0.25, 4.0)
STIFFNESS = 0.02
"""An input keeps its gain unless its effect, squared, is well above this share of the squared error."""


def restate(history: History, changes: tuple[GainChange, ...]) -> Floats:
    """Give the rows with the input moves that would have had the same effect at today's gains."""
    rows = history.rows.copy()
    for change in changes:
        before = rows[: np.searchsorted(history.stamps, change.stamp), 1:]
        for column, factor in zip(before.T, change.factors, strict=True):
            known = column[np.isfinite(column)]
            if len(known):
                column[:] = known[-1] + (column - known[-1]) / factor
    return rows


def estimate(module: nn.Module, examples: Samples, inputs: int) -> tuple[int, Floats]:
    """Give the example from which new gains best explain the errors, and each input's factor.

    An input's effect is what the forecast loses when that input is held still. The errors are regressed on
    the effects from each of several starts.
    """
    with torch.no_grad():
        paths = module(examples.steps).sum(dim=1)
        each = []
        for channel in range(-2 * inputs - 1, -inputs - 1):
            still = examples.steps.clone()
            still[..., channel] = 0
            each.append(paths - module(still).sum(dim=1))
    missed = (examples.truth.sum(dim=1) - paths).double().numpy()
    effects = torch.stack(each, dim=2).double().numpy()
    best = (0.0, 0, np.zeros(inputs))
    for start in range(len(examples) - SHORTEST, -1, -15):
        known = np.isfinite(missed[start:])
        x, y = effects[start:][known], missed[start:][known]
        extra = np.linalg.solve(x.T @ x + (STIFFNESS * y @ y + 1e-9) * np.eye(inputs), x.T @ y)
        if (explained := float(y @ x @ extra)) > best[0]:
            best = (explained, start, extra)
    return best[1], np.clip(1 + best[2], *FACTORS)
