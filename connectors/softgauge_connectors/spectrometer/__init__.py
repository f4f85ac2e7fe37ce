"""Spectrometer files: Menlo ScanControl text, Toptica CSV, dotTHz and plain columns."""

import io
from pathlib import Path
from typing import BinaryIO

from softgauge_connectors.errors import InputError
from softgauge_connectors.spectrometer.scan import Scan
from softgauge_connectors.spectrometer.text import parse_text

__all__ = ["MOST_BYTES", "Scan", "parse_scan", "read_scan"]

MOST_BYTES = 32 << 20
"""The largest text file or upload. An 850 ps scan takes under 1 MB."""
_HDF5 = b"\x89HDF\r\n\x1a\n"


def read_scan(source: str | Path, *, empty_beam: bool = False) -> Scan:
    """Read `FILE`, or `FILE::MEASUREMENT/DATASET` of a dotTHz file. The content decides the format.

    With `empty_beam`, a dotTHz measurement gives its reference trace unless a dataset is named.
    """
    path, _, selector = str(source).partition("::")
    with Path(path).open("rb") as file:
        return _read(path, file, selector, empty_beam)


def parse_scan(name: str, content: bytes) -> Scan:
    """Read a file that is held in memory. `name` may end in `::MEASUREMENT/DATASET`."""
    name, _, selector = name.partition("::")
    _check_size(name, len(content))
    return _read(name, io.BytesIO(content), selector, empty_beam=False)


def _read(name: str, file: BinaryIO, selector: str, empty_beam: bool) -> Scan:
    head = file.read(len(_HDF5))
    if head == _HDF5:
        from softgauge_connectors.spectrometer.dotthz import parse_dotthz  # h5py is slow to import

        return parse_dotthz(name, file, selector, empty_beam)
    if selector:
        raise InputError(f"{name} is not a whole dotTHz file, so ::{selector} picks nothing from it")
    _check_size(name, file.seek(0, io.SEEK_END))
    file.seek(0)
    return parse_text(name, file.read())


def _check_size(name: str, size: int) -> None:
    if size > MOST_BYTES:
        raise InputError(f"{name} is over {MOST_BYTES >> 20} MB, which is too large for one scan")
