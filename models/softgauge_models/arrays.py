"""Array types, and the one way that a function is compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]
State = dict[str, NDArray[Any]]
"""Everything that an object has learned, as named arrays that safetensors can hold."""

F = TypeVar("F", bound=Callable[..., Any])


def kernel(function: F) -> F:
    """Compile with Numba on first call: cached on disk, IEEE arithmetic, and the GIL released."""
    import numba

    return cast(F, numba.njit(cache=True, nogil=True, error_model="numpy")(function))
