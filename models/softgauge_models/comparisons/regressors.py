"""SVR and XGBoost. Each fits one output, so a few steps have a model each and the rest lie between them."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from sklearn.svm import SVR
from torch import Tensor, nn

from softgauge_models.networks.samples import Samples, spread

ANCHORS = 5
MOST_FOR_SVR = 2500
"""Its training time grows with the square of the examples."""


class Anchored(nn.Module):
    """Fitted regressors behind a network's interface, so that they read the very same features."""

    def __init__(self, make: Callable[[], Any], examples: Samples, most: int) -> None:
        super().__init__()
        windows, truth = examples.steps.flatten(1).numpy(), examples.truth.sum(dim=1).numpy()
        steps = np.arange(1, truth.shape[1] + 1)
        known = steps[np.isfinite(truth).any(axis=0)]
        anchors = known[np.unique(np.geomspace(1, len(known), ANCHORS).round().astype(int)) - 1]
        self.regressors = []
        for step in anchors:
            chosen = spread(np.flatnonzero(np.isfinite(truth[:, step - 1])), most)
            self.regressors.append(make().fit(windows[chosen], truth[chosen, step - 1]))
        self.between = np.array([np.interp(steps, anchors, one) for one in np.eye(len(anchors))])

    def forward(self, steps: Tensor) -> Tensor:
        at_anchors = np.column_stack([each.predict(steps.flatten(1).numpy()) for each in self.regressors])
        return torch.from_numpy(at_anchors @ self.between).unsqueeze(1)


def support_vectors(examples: Samples, kernel: str) -> nn.Module:
    return Anchored(lambda: SVR(kernel=kernel, degree=2, coef0=1, C=0.1, epsilon=0.2), examples, MOST_FOR_SVR)


def boosted_trees(examples: Samples, seed: int) -> nn.Module:
    from xgboost import XGBRegressor

    def make() -> Any:
        return XGBRegressor(
            objective="reg:absoluteerror",
            n_estimators=80,
            learning_rate=0.08,
            max_depth=4,
            min_child_weight=20,
            max_bin=64,
            subsample=0.7,
            random_state=seed,
            n_jobs=1,
        )

    return Anchored(make, examples, len(examples))
