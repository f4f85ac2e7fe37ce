"""The forecast's own steady error, which a loop would otherwise pass on to the product."""

import math
from collections import deque

import numpy as np

from softgauge_models.state import State

_MEMORY = 480


class BiasCorrection:
    """A slow mean of how far the disturbance comes in above what was forecast `steps` rows before.

    The input's effect is taken off both, so it makes no difference whether advice is followed.
    """

    def __init__(self, steps: int) -> None:
        self.value = 0.0
        self._forecasts = deque([math.nan] * steps, maxlen=steps)

    def update(self, disturbance: float, forecast: float) -> float:
        """Take this row's disturbance and the one forecast from it; either is NaN where it is not good."""
        error = disturbance - self._forecasts[0]
        self._forecasts.append(forecast)
        if not math.isnan(error):
            self.value += (error - self.value) / _MEMORY
        return self.value

    def state(self) -> State:
        return {"trim": np.array([self.value, *self._forecasts])}

    def restore(self, state: State) -> None:
        self.value, *forecasts = state["trim"].tolist()
        self._forecasts.extend(forecasts)
