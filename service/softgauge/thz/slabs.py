"""From files to slabs, each with its reference and its thickness, and on to their constants."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path, PureWindowsPath

from softgauge_connectors.errors import InputError
from softgauge_connectors.spectrometer import Scan, read_scan
from softgauge_connectors.spectrometer.scan import length_in
from softgauge_models.errors import DataError
from softgauge_models.thz.constants import Constants, Slab, optical_constants
from softgauge_models.thz.echo import check_foam

_OTHER_UNIT = 5
"""Two thicknesses that differ by this factor are not in one unit."""
_LEAST_BAND_THZ = 0.1


@dataclass(frozen=True)
class Sample:
    """A scan's file, and what the user gave for it. What is None is left for the file to give."""

    scan: str
    reference: str | None
    thickness_mm: float | None


class References:
    """Reads each reference file once."""

    def __init__(self) -> None:
        self._read = cache(lambda source: read_scan(source, empty_beam=True))

    def of(self, sample: Scan, source: str | Path | None) -> Scan:
        """Read `source`. Where it is None, or is the sample's file, give the reference in that file."""
        if source is not None and not (sample.reference and Path(source) == _file(sample)):
            return self._read(str(source))
        return own_reference(sample)


def own_reference(sample: Scan) -> Scan:
    if sample.reference is None:
        raise InputError(f"{sample.name} holds no scan of the empty beam; give a reference file")
    return sample.reference


def slab_of(sample: Scan, reference: Scan, thickness_mm: float | None) -> Slab:
    """Take the first thickness there is: the one given, the file's, or its name's."""
    stated = sample.thickness_mm
    if stated and thickness_mm and not 1 / _OTHER_UNIT < thickness_mm / stated < _OTHER_UNIT:
        raise InputError(
            f"{sample.name} states a thickness of {stated:g} mm, not {thickness_mm:g}; "
            "check that the unit is mm"
        )
    if thickness_mm is None:
        thickness_mm = stated or length_in(PureWindowsPath(_file(sample)).name)
    if thickness_mm is None:
        raise InputError(
            f"{sample.name}: the thickness is missing; give it in mm, or put it in the file's name, "
            "as in pellet_1.12mm.txt"
        )
    return Slab(sample, reference, thickness_mm)


def constants_of(
    samples: Sequence[Sample], references: References, window_ps: float | None, published: bool
) -> list[Constants]:
    """Work out each sample's constants at its stated thickness."""
    slabs = []
    for sample in samples:
        scan = read_scan(sample.scan)
        slabs.append(slab_of(scan, references.of(scan, sample.reference), sample.thickness_mm))
    results = optical_constants(slabs, window_ps=window_ps, published=published)
    for slab, found in zip(slabs, results, strict=True):
        check_foam(slab, found)
        if found.physical.sum() * found.resolution < _LEAST_BAND_THZ:
            raise DataError(
                f"{found.name} seems to amplify the beam at every frequency; check its thickness, "
                "and scan the reference again"
            )
    return results


def summary(found: Constants) -> str:
    (n, deviation), physical = found.mean_index, found.physical
    low, high = found.frequency[physical][[0, -1]]
    line = (
        f"{found.name}: {found.pair.thickness_mm:g} mm, n {n:.4f} +/- {deviation:.4f}, "
        f"usable from {low:.2f} to {high:.2f} THz, window {found.pair.tail:.1f} ps"
    )
    if not physical.all():
        line += (
            f"; {(~physical).sum() * found.resolution:.2f} THz left out, where absorption came out negative"
        )
    return line


def _file(scan: Scan) -> Path:
    return Path(scan.name.partition("::")[0])
