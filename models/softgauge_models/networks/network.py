"""A trained network: a member that forecasts, and its stored form."""

import hashlib
import json
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import safetensors.torch
import torch
from pydantic import BaseModel
from safetensors import SafetensorError
from torch import Tensor, nn

from softgauge_models.arrays import Floats
from softgauge_models.errors import DataError
from softgauge_models.history import CYCLE_FEATURES
from softgauge_models.networks.features import cut_windows
from softgauge_models.networks.layers import build
from softgauge_models.networks.samples import CHUNK, Framing
from softgauge_models.networks.settings import Design

FORMAT = 2
"""Format 1 had no context. Its list of changes of gain is not read: they are in its scales."""


class _About(BaseModel):
    """What is stored beside the weights."""

    design: Design
    horizon: int


def _digest(about: str, tensors: dict[str, Tensor]) -> str:
    digest = hashlib.sha256(about.encode())
    for name in sorted(tensors):
        values = tensors[name].numpy()
        digest.update(f"{name} {values.dtype.name} {values.shape}".encode() + values.tobytes())
    return digest.hexdigest()


@dataclass(frozen=True, eq=False)
class Network:
    """Nothing changes a network once it is made: training and fine-tuning give new ones."""

    framing: Framing
    module: nn.Module

    @property
    def lookback(self) -> int:
        return self.framing.design.lookback

    @property
    def horizon(self) -> int:
        return self.framing.horizon

    def forecast(self, rows: Floats, count: int, cycles: Floats | None = None) -> Floats:
        """Give the path from each of the last `count` rows; NaN where the window has no target value."""
        cycles = np.zeros((count, CYCLE_FEATURES)) if cycles is None else cycles
        paths = np.empty((count, self.horizon))
        origins = np.arange(len(rows) - count, len(rows))
        for start in range(0, count, CHUNK):
            chunk = slice(start, start + CHUNK)
            paths[chunk] = self.paths(cut_windows(rows, origins[chunk], self.lookback), cycles[chunk])
        return paths

    def paths(self, windows: Floats, cycles: Floats) -> Floats:
        """Give the path from the end of each window."""
        features = self.framing.features(windows, cycles)
        with torch.inference_mode():
            parts = self.module(torch.from_numpy(features.steps)).numpy()
        paths: Floats = features.level[:, None] + parts.sum(axis=1) * self.framing.scales[0]
        return paths

    def to_bytes(self) -> bytes:
        """Give a safetensors file, whose metadata has the design and a digest of the whole."""
        tensors = {**self.module.state_dict(), "scales": torch.from_numpy(self.framing.scales)}
        if self.framing.levels is not None:
            tensors["levels"] = torch.from_numpy(self.framing.levels)
        about = _About(design=self.framing.design, horizon=self.horizon).model_dump_json()
        # One key, since the library writes several in any order, and equal networks should be equal bytes.
        return safetensors.torch.save(tensors, {"network": f"{FORMAT} {_digest(about, tensors)} {about}"})

    @classmethod
    def from_bytes(cls, stored: bytes) -> "Network":
        try:
            tensors = safetensors.torch.load(stored)
            # The library reads metadata from a path only. The header is JSON, after its length in 8 bytes.
            header = json.loads(stored[8 : 8 + int.from_bytes(stored[:8], "little")])
            version, digest, text = header["__metadata__"]["network"].split(" ", 2)
            newer, intact = int(version) > FORMAT, digest == _digest(text, tensors)
        except (SafetensorError, ValueError, KeyError, TypeError):
            newer = intact = False
        if newer:
            raise DataError("the model file is from a newer release of softgauge; upgrade")
        if not intact:
            raise DataError("the model file is damaged; use an earlier version, or train again")
        about, scales = _About.model_validate_json(text), tensors.pop("scales").numpy()
        levels = tensors.pop("levels").numpy() if about.design.context else None
        module = build(about.design, len(scales), about.horizon)
        module.load_state_dict(tensors)
        return cls(Framing(about.design, about.horizon, scales, levels), module)

    def __reduce__(self) -> tuple[Callable[[bytes], "Network"], tuple[bytes]]:
        """Travel to a worker as bytes: torch would pass each tensor as a handle to shared memory."""
        return Network.from_bytes, (self.to_bytes(),)
