"""From a pellet's scans to a gangue content and its quality."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean

import numpy as np

from softgauge.reasons import Reason, in_words
from softgauge.thz.slabs import slab_of
from softgauge_connectors.errors import InputError
from softgauge_connectors.files import write_whole
from softgauge_connectors.record import Quality
from softgauge_connectors.spectrometer import Scan
from softgauge_models.thz.calibration import Calibration
from softgauge_models.thz.constants import optical_constants
from softgauge_models.thz.echo import MOST_DISAGREEMENT, at_echo_thickness
from softgauge_models.thz.features import Scans

_THICKNESS_DOUBT = 0.02
"""How far off a stated thickness may be, as a share of it, where no echo confirms it."""


@dataclass(frozen=True)
class Observation:
    """All that is kept of one scan. It depends on no calibration."""

    thickness_mm: float
    echo_thickness_mm: float | None
    scans: tuple[Scans, Scans, Scans]
    """At the thickness that is used, then at the least and the most that it may be."""
    simulated: bool

    @property
    def disagreement(self) -> float:
        """Of the echo with the stated thickness, as a share of that."""
        return abs((self.echo_thickness_mm or self.thickness_mm) / self.thickness_mm - 1)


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
    scans: int
    """How many were averaged. The thicknesses are their means."""

    @property
    def quality(self) -> Quality:
        return "uncertain" if self.reasons else "good"

    def in_words(self) -> str:
        source = "by its echo" if self.echo_thickness_mm else "as stated"
        figures = (
            f"{self.value:.1f} % gangue (90 % interval {self.lower:.1f} to {self.upper:.1f}) "
            f"at {self.echo_thickness_mm or self.thickness_mm:g} mm {source}, {self.quality}"
        )
        return ". ".join([figures, *map(in_words, self.reasons)])


def load_calibration(path: Path) -> Calibration:
    return Calibration.from_bytes(str(path), path.read_bytes())


def save_calibration(path: Path, calibration: Calibration) -> None:
    """Replace the file in one step, since a running gauge may be reading it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    write_whole(path, calibration.to_bytes())


def observe(sample: Scan, reference: Scan, thickness_mm: float | None) -> Observation:
    # A gauge scans to one recipe, so a short scan was cut at the end of a line, where no reader can tell.
    span, whole = np.ptp(sample.time), np.ptp(reference.time)
    if span < 0.98 * whole:
        raise InputError(
            f"{sample.name} covers {span:.1f} ps and its reference {whole:.1f}; "
            "it is truncated, or still being written"
        )
    slab = slab_of(sample, reference, thickness_mm)
    (found,), (by_echo,) = at_echo_thickness([slab])
    stated, used = slab.thickness_mm, found.pair.thickness_mm
    if by_echo is None:
        ends = [stated / (1 + _THICKNESS_DOUBT), stated / (1 - _THICKNESS_DOUBT)]
    else:
        # An echo may be a reflection in the optics, so a micrometer that clearly differs still counts.
        ends = sorted([used, stated if abs(used / stated - 1) > _THICKNESS_DOUBT else used])
    best = Scans.of([found])
    least, most = (
        best if mm == used else Scans.of(optical_constants([replace(slab, thickness_mm=mm)])) for mm in ends
    )
    return Observation(stated, by_echo, (best, least, most), sample.simulated or reference.simulated)


def measure(calibration: Calibration, pellet: Sequence[Observation]) -> Measurement:
    """Average the scans of one pellet. The interval holds at each thickness that it may have."""
    estimates = [
        calibration.estimate(Scans.joined(scans))
        for scans in zip(*(each.scans for each in pellet), strict=True)
    ]
    best = estimates[0]
    doubts = {
        Reason.UNLIKE_CALIBRATION: best.unlike,
        Reason.SIMULATED_CALIBRATION: calibration.facts.simulated,
        Reason.SIMULATED_SCAN: any(each.simulated for each in pellet),
        Reason.MAY_SATURATE: best.may_saturate and not best.unlike,
        Reason.THICKNESS_DISAGREES: any(each.disagreement > MOST_DISAGREEMENT for each in pellet),
        Reason.REPEATS_DIFFER: best.repeats_differ,
    }
    echoes = [each.echo_thickness_mm for each in pellet if each.echo_thickness_mm]
    return Measurement(
        thickness_mm=round(fmean(each.thickness_mm for each in pellet), 6),
        echo_thickness_mm=round(fmean(echoes), 4) if echoes else None,
        value=round(best.value, 2),
        lower=round(min(each.lower for each in estimates), 2),
        upper=round(max(each.upper for each in estimates), 2),
        reasons=tuple(reason.format() for reason, holds in doubts.items() if holds),
        scans=len(pellet),
    )
