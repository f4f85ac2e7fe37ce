"""A fitted model with what it takes to trust it: an interval, and a test for a scan unlike its own."""

import json
from dataclasses import asdict, dataclass

import numpy as np
from safetensors import SafetensorError
from safetensors import numpy as tensors

from softgauge_models.arrays import Floats
from softgauge_models.errors import DataError
from softgauge_models.state import State
from softgauge_models.thz.features import BIN_CENTRES_THZ, FEATURES, Scans
from softgauge_models.thz.law import MixingLaw
from softgauge_models.thz.regressors import predict, reads_spectrum

FORMAT = 2
"""Format 1 has no mixing law, nor the facts that have defaults. Its EMT-PINN has the paper's form."""
_LINEAR = ("pls", "maxwell-garnett")
_MOST_SCATTERS = 3.5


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
    scatter: float = 0.0
    """The standard deviation of the results of one pellet's scans; 0 where the table had too few repeats."""
    spread: float = 0.0
    """The standard deviation of the error, with a reference that the calibration has not seen."""
    worst_misfit: float = 0.0
    """The misfit to the mixing law past which a scan is unlike them."""
    margin: float = 0.0
    """The half width of the mixing law's own interval: how far outside the range it may read."""


@dataclass(frozen=True)
class Estimate:
    value: float
    lower: float
    upper: float
    unlike: bool
    """The scan, or its content, is outside what was calibrated, so the interval does not hold."""
    may_saturate: bool
    """A calibration of format 1 cannot tell this scan from one beyond its range."""
    repeats_differ: bool
    """The scans are further apart than those of one pellet are."""


@dataclass(frozen=True)
class Calibration:
    facts: Facts
    state: State
    """The arrays of the model and the law, and `whitening`, which turns centred features into a distance."""

    def estimate(self, scans: Scans) -> Estimate:
        """Measure one pellet from the mean of its scans."""
        facts, mean = self.facts, scans.mean()
        value, *singles = predict(facts.model, self.state, Scans.joined([mean, scans])).tolist()
        whitened = (mean.features[0] - self.state["centre"]) @ self.state["whitening"]
        unlike = not (reads_spectrum(facts.model, self.state) or np.linalg.norm(whitened) <= facts.farthest)
        may_saturate = False
        # Averaging takes out only the share of the error that differs from scan to scan.
        share = min(facts.scatter / max(facts.spread, facts.rmse), 1) ** 2
        half_width = facts.half_width * (1 - share + share / len(singles)) ** 0.5
        if "law/bins" in self.state:
            # A model may flatten out beyond its labels. The law does not, so it judges the range.
            inverse = MixingLaw.from_state(self.state).invert(mean)
            in_range = facts.lowest - facts.margin <= inverse.gangue[0] <= facts.highest + facts.margin
            unlike |= not (in_range and inverse.misfit[0] <= facts.worst_misfit)
            half_width *= inverse.widening.item()
        else:
            unlike |= not facts.lowest - half_width <= value <= facts.highest + half_width
            may_saturate = facts.model not in _LINEAR and self._near_an_end(value, whitened)
        differ = np.abs(singles - np.mean(singles)).max() > _MOST_SCATTERS * (facts.scatter or facts.rmse)
        value = min(max(value, 0.0), 100.0)
        lower, upper = max(value - half_width, 0.0), min(value + half_width, 100.0)
        return Estimate(value, lower, upper, unlike, may_saturate, bool(differ))

    def _near_an_end(self, value: float, whitened: Floats) -> bool:
        """Tell whether the model, or its tangent at the calibration's centre, reads near the range's end.

        The tangent cannot flatten out. No content is under 0, so that end is safe.
        """
        facts, steps = self.facts, np.linalg.inv(self.state["whitening"])
        up, down = (
            predict(facts.model, self.state, _bare(self.state["centre"] + way * steps)) for way in (1, -1)
        )
        read = value, np.mean(up + down) / 2 + whitened @ (up - down) / 2
        near_lowest = facts.lowest > 0 and min(read) < facts.lowest + facts.half_width
        return bool(near_lowest or max(read) > facts.highest - facts.half_width)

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
            if facts.pop("format") in (1, FORMAT):
                calibration = cls(Facts(**facts), state)
                if np.isfinite(calibration.estimate(_bare(np.ones((1, len(FEATURES))))).upper):
                    return calibration
                raise ValueError
        except (SafetensorError, LookupError, TypeError, ValueError, AttributeError, ArithmeticError):
            raise DataError(f"{name} is damaged, or is not from `softgauge thz calibrate`") from None
        raise DataError(f"{name} was written by a newer softgauge; upgrade, or calibrate again")


def _bare(features: Floats) -> Scans:
    """Give scans with these features, and the spectrum of air."""
    rows = len(features)
    return Scans(features, np.ones((rows, len(BIN_CENTRES_THZ)), np.complex128), np.ones(rows, np.int64))
