"""Optical constants as CSV."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import orjson
from numpy.typing import NDArray

from softgauge_connectors.spreadsheet import defuse

_COLUMNS = b"frequency_thz,n,k,alpha_per_cm,eps_real,eps_imag,n_sd,alpha_sd_per_cm"


def write_constants(path: Path, tables: Sequence[tuple[str, NDArray[np.float64]]], several: bool) -> None:
    """Write each scan's rows. With `several` scans, a last column holds the scan's name."""
    parts = [_COLUMNS + b",scan" * several + b"\n"]
    for name, rows in tables:
        end = (b"," + _cell(name)) * several + b"\n"
        # orjson spells numbers about ten times as fast as numpy.savetxt.
        spelled = orjson.dumps(rows.round(7), option=orjson.OPT_SERIALIZE_NUMPY)
        parts.append(spelled[2:-2].replace(b"],[", end) + end)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(b"".join(parts))


def _cell(text: str) -> bytes:
    """Quote a name, so that a spreadsheet takes it for neither a formula nor several cells."""
    return '"{}"'.format(defuse(text).replace('"', '""')).encode(errors="replace")
