"""From one scan to a gangue content and its quality."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from softgauge.thz.slabs import slab_of
from softgauge_connectors.errors import InputError
from softgauge_connectors.files import write_whole
from softgauge_connectors.record import Quality
from softgauge_connectors.spectrometer import Scan
from softgauge_models.thz.calibration import Calibration
from softgauge_models.thz.constants import optical_constants
from softgauge_models.thz.echo import at_echo_thickness
from softgauge_models.thz.features import features_of

_THICKNESS_DOUBT = 0.02
"""How far off a stated thickness may be, as a share of it, where no echo confirms it."""


@dataclass(frozen=True)
class Measurement:
    """Percent by mass, with a 90 % interval."""

    thickness_mm: float
    """As stated."""
    echo_thickness_mm: float | None
    """What was used in its place, where the scan shows a clear echo."""
    value: float
    lower: float
    upper: float
    reasons: tuple[str, ...]

    @property
    def quality(self) -> Quality:
        return "uncertain" if self.reasons else "good"


def load_calibration(path: Path) -> Calibration:
    return Calibration.from_bytes(str(path), path.read_bytes())


def save_calibration(path: Path, calibration: Calibration) -> None:
    """Replace the file in one step, since a running gauge may be reading it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    write_whole(path, calibration.to_bytes())


def measure(
    calibration: Calibration, sample: Scan, reference: Scan, thickness_mm: float | None
) -> Measurement:
    # A gauge scans to one recipe, so a short scan was cut at the end of a line, where no reader can tell.
    span, whole = np.ptp(sample.time), np.ptp(reference.time)
    if span < 0.98 * whole:
        raise InputError(
            f"{sample.name} covers {span:.1f} ps and its reference {whole:.1f}; "
            "it is truncated, or still being written"
        )
    slab = slab_of(sample, reference, thickness_mm)
    found, (by_echo,) = at_echo_thickness([slab])
    if by_echo is None:
        scales = (1 - _THICKNESS_DOUBT, 1 + _THICKNESS_DOUBT)
        found += optical_constants([replace(slab, thickness_mm=slab.thickness_mm / each) for each in scales])
    estimates = [calibration.estimate(features_of(each)) for each in found]
    doubts = {
        "unlike_calibration": estimates[0].unlike,
        "simulated_calibration": calibration.facts.simulated,
        "simulated_scan": sample.simulated or reference.simulated,
    }
    figures = estimates[0].value, min(each.lower for each in estimates), max(each.upper for each in estimates)
    value, lower, upper = (round(figure, 2) for figure in figures)
    return Measurement(slab.thickness_mm, by_echo, value, lower, upper, tuple(filter(doubts.get, doubts)))
