"""A fitted model with what it takes to trust it: an interval, and a test for a scan unlike its own."""

import json
from dataclasses import asdict, dataclass

import numpy as np
from safetensors import SafetensorError
from safetensors import numpy as tensors

from softgauge_models.arrays import Floats
from softgauge_models.errors import DataError
from softgauge_models.state import State
from softgauge_models.thz.features import FEATURES
from softgauge_models.thz.regressors import predict

FORMAT = 1


@dataclass(frozen=True)
class Facts:
    model: str
    simulated: bool
    pellets: int
    lowest: float
    highest: float
    """The range of gangue content that it was fitted on."""
    rmse: float
    half_width: float
    """Of the 90 % interval. Like `rmse`, it comes from pellets that were held out."""
    farthest: float
    """The distance from the calibration's scans past which a scan is unlike them."""


@dataclass(frozen=True)
class Estimate:
    value: float
    lower: float
    upper: float
    unlike: bool
    """The scan, or its content, is outside what was calibrated, so the interval does not hold."""


@dataclass(frozen=True)
class Calibration:
    facts: Facts
    state: State
    """The model's arrays, and `whitening`, which turns centred features into the terms of the distance."""

    def estimate(self, features: Floats) -> Estimate:
        facts = self.facts
        value = float(predict(facts.model, self.state, features[None])[0])
        distance = np.linalg.norm((features - self.state["centre"]) @ self.state["whitening"])
        in_range = facts.lowest - facts.half_width <= value <= facts.highest + facts.half_width
        value = min(max(value, 0.0), 100.0)
        lower, upper = max(value - facts.half_width, 0.0), min(value + facts.half_width, 100.0)
        return Estimate(value, lower, upper, unlike=not (in_range and distance <= facts.farthest))

    def to_bytes(self) -> bytes:
        """Give a safetensors file. Its array `facts` is JSON, and holds the format's version."""
        facts = json.dumps({"format": FORMAT, **asdict(self.facts)}).encode()
        arrays = {key: np.ascontiguousarray(array) for key, array in self.state.items()}
        return tensors.save(arrays | {"facts": np.frombuffer(facts, np.uint8)})

    @classmethod
    def from_bytes(cls, name: str, content: bytes) -> "Calibration":
        try:
            state = tensors.load(content)
            facts = json.loads(state.pop("facts").tobytes())
            if facts.pop("format") == FORMAT:
                calibration = cls(Facts(**facts), state)
                if np.isfinite(calibration.estimate(np.ones(len(FEATURES))).upper):
                    return calibration
                raise ValueError
        except (SafetensorError, LookupError, TypeError, ValueError, AttributeError):
            raise DataError(f"{name} is damaged, or is not from `softgauge thz calibrate`") from None
        raise DataError(f"{name} was written by a newer softgauge; upgrade, or calibrate again")
