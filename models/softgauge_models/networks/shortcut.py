"""A linear shortcut that is solved for, and an LSTM that learns what it leaves over.

Gradient steps take thousands of passes to balance a smooth signal's nearly equal inputs, and a ridge
regression does it at once. The LSTM's steps then all go to what no straight line can say.
"""

import numpy as np
import torch
from torch import Tensor, nn

from softgauge_models.arrays import Floats, Ints
from softgauge_models.networks.features import Layout
from softgauge_models.networks.samples import Samples
from softgauge_models.ridge import FIRST_VARIANCE, filled, shrunk_solution

CAUTION = 2.5
"""This many origins, times the root of the horizon, count as one independent example."""
REWEIGHINGS, UPDATES = 3, 2
DAMPING = 0.7
"""The share of the LSTM's correction that is served: what it has learned holds less well on later rows."""


class Corrected(nn.Module):
    weights: Tensor
    errors: Tensor
    """The shortcut's mean error at each step, which is the unit of the LSTM's correction."""

    def __init__(self, lstm: nn.Module, layout: Layout, horizon: int) -> None:
        super().__init__()
        self.lstm, self._layout = lstm, layout
        self.register_buffer("weights", torch.zeros(len(layout.groups), horizon))
        self.register_buffer("errors", torch.ones(horizon))

    def forward(self, steps: Tensor) -> Tensor:
        path: Tensor = self._linear(steps) + DAMPING * self.errors * self.lstm(steps)
        return path

    def solve(self, examples: Samples, origins: float) -> None:
        """Fit the shortcut to the examples, shrunk as if they were this many origins."""
        features = self._layout.flat(examples.steps).double().numpy()
        truth = examples.truth[:, 0].double().numpy()
        weights, errors = _regress(features, truth, self._layout.groups, origins)
        self.weights.copy_(torch.from_numpy(weights))
        self.errors.copy_(torch.from_numpy(errors))

    def left_over(self, examples: Samples) -> Samples:
        """Give the examples with what the LSTM is to learn as their truth."""
        return Samples(examples.steps, (examples.truth - self._linear(examples.steps)) / self.errors)

    def _linear(self, steps: Tensor) -> Tensor:
        return (self._layout.flat(steps) @ self.weights).unsqueeze(1)


def _regress(features: Floats, truth: Floats, groups: Ints, origins: float) -> tuple[Floats, Floats]:
    """Come near to the least absolute error by reweighing. Give the weights and each step's mean error."""
    known = np.isfinite(truth)
    (count, horizon), share = truth.shape, known.mean(axis=0)
    evidence = origins * max(share.mean(), 0.02) / (CAUTION * np.sqrt(horizon))
    weights, variances = np.zeros((len(groups), horizon)), np.full(len(groups), FIRST_VARIANCE)
    for turn in range(REWEIGHINGS + 1):
        fitted = features @ weights
        misses = np.where(known, truth - fitted, 0.0)
        errors = np.maximum(np.abs(misses).sum(axis=0) / np.maximum(known.sum(axis=0), 1), 1e-3)
        if turn < REWEIGHINGS:
            root = np.maximum(np.abs(misses).sum(axis=1) / (known @ errors + 1e-300), 1)[:, None] ** -0.5
            weighed = features * root
            gram, moments = (
                weighed.T @ weighed / count,
                weighed.T @ (root * filled(fitted, misses, share)) / count,
            )
            for _ in range(UPDATES):
                weights, variances = shrunk_solution(gram, moments, errors, evidence, variances, groups)
    return weights, errors
