"""Readings as the bytes that the database holds."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from softgauge_connectors.reading import Series
from softgauge_models.arrays import Bools, Ints

PACKED = np.dtype([("time", "<i8"), ("value", "<f8"), ("good", "?")])

Packed = NDArray[np.void]


def pack(series: Series) -> Packed:
    packed = np.empty(len(series), PACKED)
    packed["time"], packed["value"], packed["good"] = series.time, series.value, series.good
    return packed


def as_series(packed: Packed) -> Series:
    return Series(*(packed[name].copy() for name in ("time", "value", "good")))


def unpack(blobs: Iterable[bytes]) -> Packed:
    return np.frombuffer(b"".join(blobs), PACKED)


def among(times: Ints, others: Ints) -> Bools:
    """Mark the times that are among `others`, which are in order. `np.isin` would sort both again."""
    if not len(others):
        return np.zeros(len(times), np.bool_)
    found: Bools = others[others.searchsorted(times).clip(max=len(others) - 1)] == times
    return found
