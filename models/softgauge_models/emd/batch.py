"""Split many windows into the fixed number of channels that a network needs."""

from typing import Literal

import numpy as np

from softgauge_models.arrays import Floats, kernel
from softgauge_models.emd.library import library_modes
from softgauge_models.emd.sifting import sift, workspace

Decomposer = Literal["softgauge", "emd-signal"]


def split(windows: Floats, modes: int, decomposer: Decomposer = "softgauge") -> Floats:
    """Give each window's first `modes` modes, then the sum of all that is slower.

    The windows, shape (count, length), must be finite. The answer has shape (count, modes + 1, length),
    with zeros where a window has fewer modes.
    """
    channels = np.zeros((len(windows), modes + 1, windows.shape[1]))
    if decomposer == "softgauge":
        _sift_each(np.ascontiguousarray(windows, dtype=np.float64), channels)
        return channels
    for window, out in zip(windows, channels, strict=True):
        first = library_modes(window)[:-1][:modes]
        out[: len(first)] = first
        out[-1] = window - first.sum(axis=0)
    return channels


@kernel
def _sift_each(windows: Floats, channels: Floats) -> None:
    work = workspace(windows.shape[1])
    for i in range(len(windows)):
        sift(windows[i], channels[i], work)
