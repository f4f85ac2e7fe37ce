"""Give each scan its reference and its thickness."""

from functools import cache
from pathlib import Path, PureWindowsPath

from softgauge_connectors.errors import InputError
from softgauge_connectors.spectrometer import Scan, read_scan
from softgauge_connectors.spectrometer.scan import length_in
from softgauge_models.thz.constants import Slab

_OTHER_UNIT = 5
"""Two thicknesses that differ by this factor are not in one unit."""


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


def _file(scan: Scan) -> Path:
    return Path(scan.name.partition("::")[0])
