"""dotTHz: an HDF5 file with a group for each measurement, and its traces as `ds1`, `ds2` and so on.

The attribute `dsDescription` names the traces, and `mdDescription` names the attributes `md1`, `md2`, ...
"""

import re
from dataclasses import replace
from typing import BinaryIO

import h5py
import numpy as np

from softgauge_connectors.errors import InputError
from softgauge_connectors.spectrometer.scan import MM_PER_UNIT, MOST_POINTS, Scan, trace

_UNIT = re.compile(rf"(?<![a-z])({'|'.join(MM_PER_UNIT)})(?![a-z])")


def parse_dotthz(name: str, file: BinaryIO, selector: str, empty_beam: bool) -> Scan:
    try:
        with h5py.File(file, "r") as root:
            if "TerapulseDocument" in root:
                raise InputError(
                    f"{name} is a TeraView project; convert it to dotTHz with CaTx, or export it as text"
                )
            measurement, _, dataset = selector.replace("\\", "/").strip("/").partition("/")
            if not measurement:
                measurement = _only_measurement(name, root)
            group = _member(name, root, measurement, h5py.Group)
            return _scan(f"{name}::{measurement}", group, dataset, empty_beam)
    except (OSError, KeyError, RuntimeError, OverflowError):
        raise InputError(f"{name} is a truncated or damaged dotTHz file, or is still being written") from None


def _only_measurement(name: str, root: h5py.File) -> str:
    if len(root) != 1:
        raise InputError(f"{name} holds {len(root)} measurements; add ::NAME to pick one of {_listed(root)}")
    return str(next(iter(root)))


def _listed(group: h5py.Group) -> str:
    return ", ".join(map(repr, list(group)[:12])) or "none"


def _member(name: str, group: h5py.Group, key: str, kind: type) -> h5py.Group | h5py.Dataset:
    """Open what the file itself holds: a link could lead to any file on this machine."""
    if isinstance(group.get(key, getlink=True), h5py.HardLink) and isinstance(found := group[key], kind):
        return found
    raise InputError(f"{name} holds no {key!r}; it has {_listed(group)}")


def _scan(name: str, group: h5py.Group, dataset: str, empty_beam: bool) -> Scan:
    labels = _descriptions(group, "ds")
    thicknesses = _thicknesses(group)
    # A reference that has a thickness is a pellet of binder; the empty beam is then the baseline.
    beams = ["baseline", "air"] + ["ref"] * ("ref" not in thicknesses)
    beam = next((key for word in beams for key, label in labels.items() if label.startswith(word)), None)
    if dataset:
        key = next((key for key, label in labels.items() if label == dataset.lower()), dataset)
    elif empty_beam and beam:
        key = beam
    elif empty_beam and len(group) > 1:
        raise InputError(f"{name} marks no trace as the empty beam; add /NAME for one of {_listed(group)}")
    else:
        key = next((key for key, label in labels.items() if label.startswith("sample")), "ds1")

    scan = _trace(name, group, key)
    if empty_beam or key == beam:
        return scan
    return replace(
        scan,
        thickness_mm=thicknesses.get("ref" if labels.get(key, "").startswith("ref") else "sample"),
        reference=_trace(name, group, beam) if beam and beam in group else None,
    )


def _trace(name: str, group: h5py.Group, key: str) -> Scan:
    dataset = _member(name, group, key, h5py.Dataset)
    name, shape = f"{name}/{key}", dataset.shape or ()
    if len(shape) != 2 or 2 not in shape or dataset.dtype.kind not in "fiu" or max(shape) > MOST_POINTS:
        raise InputError(f"{name} is not a waveform: two columns of numbers, up to {MOST_POINTS:,} rows")
    if dataset.external or dataset.is_virtual:
        raise InputError(f"{name} keeps its numbers in another file; save the scan whole")
    columns = np.asarray(dataset[()], dtype=np.float64)
    time, field = columns.T if columns.shape[1] == 2 else columns
    return Scan(name, *trace(name, time, field))


def _descriptions(group: h5py.Group, prefix: str) -> dict[str, str]:
    """Map `ds1`, `ds2`, ... to their names in lower case. Early files write these as `ds1:Sample`."""
    parts = np.ravel(group.attrs.get(f"{prefix}Description", "")).tolist()
    text = ",".join(part.decode(errors="replace") if isinstance(part, bytes) else str(part) for part in parts)
    return {
        f"{prefix}{number}": label.strip().lower().removeprefix(f"{prefix}{number}:").strip()
        for number, label in enumerate(text.split(","), start=1)
    }


def _thicknesses(group: h5py.Group) -> dict[str, float]:
    """Give the thickness in mm of the `sample` and the `ref`. One with no unit counts as not given."""
    found = {}
    for key, label in _descriptions(group, "md").items():
        if "thickness" in label and (unit := _UNIT.search(label)):
            value = np.ravel(group.attrs.get(key, ()))
            if value.size == 1 and value.dtype.kind in "fiu" and value[0] > 0:
                found["ref" if "ref" in label else "sample"] = float(value[0]) * MM_PER_UNIT[unit[1]]
    return found
