"""A linear member whose response to each signal is scaled to fit the last hour or two.

When a process gain changes, the shape of the response stays and only its size is wrong. One factor for each
signal can be learned from far fewer origins than a dozen coefficients can.
"""

import numpy as np

from softgauge_models.arrays import Floats
from softgauge_models.members.last_value import LOOKBACK
from softgauge_models.members.linear import Linear
from softgauge_models.members.protocol import Matured, Origins
from softgauge_models.state import State, copy_into

MEMORY = 60
PRIOR_STRENGTH = 30.0
"""Holds each factor to 1 as firmly as this many origins in which its signal's share equals the error."""


class Rescaled:
    lookback = LOOKBACK

    def __init__(self, horizon: int, inputs: int, linear: Linear) -> None:
        self._linear = linear
        self.gram = np.zeros((horizon, 1 + inputs, 1 + inputs))
        self.moments = np.zeros((horizon, 1 + inputs, 1))
        self.excess = np.zeros((horizon, 1 + inputs, 1))
        """Each factor less 1."""
        self.coefficients = np.zeros_like(linear.coefficients)

    def forecast(self, origins: Origins) -> Floats:
        return self._linear.apply(self.coefficients, origins.features)

    def state(self) -> State:
        return {
            "gram": self.gram,
            "moments": self.moments,
            "excess": self.excess,
            "coefficients": self.coefficients,
        }

    def restore(self, state: State) -> None:
        copy_into(self.state(), state)

    def learn(self, matured: Matured) -> None:
        """Refit the factors by Huber's weights. The linear member has just learned the same origins."""
        error_cap = matured.error_cap
        if not len(matured) or error_cap == np.inf:
            return
        linear = self._linear
        usual = np.maximum(linear.error, 1e-4 * error_cap)[:, None, None]
        shares = linear.shares(matured.features).T / usual
        left = matured.misses.T[:, :, None].clip(-error_cap, error_cap) / usual - shares.sum(
            axis=2, keepdims=True
        )
        known = np.isfinite(left)
        left = np.where(known, left, 0.0)
        weighted = (shares * known / np.maximum(np.abs(left - shares @ self.excess) / 2, 1)).mT
        fade = np.exp(-len(matured.features) / MEMORY)
        self.gram = fade * self.gram + weighted @ shares
        self.moments = fade * self.moments + weighted @ left
        self.excess = np.linalg.solve(self.gram + PRIOR_STRENGTH * np.eye(shares.shape[2]), self.moments)
        self.coefficients = np.ascontiguousarray(
            linear.coefficients * (1 + self.excess[:, linear.signals, 0].T)
        )
