"""What an object has learned, as named arrays that safetensors can hold.

The keys are a stored format. Each class writes its own out in `state()`, so attributes may be renamed
freely; a key may change only with a migration.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from softgauge_models.errors import DataError

State = dict[str, NDArray[Any]]


def nest(parts: Mapping[str, State]) -> State:
    """Join the states of named parts under keys such as `blend/errors`."""
    return {f"{name}/{key}": array for name, state in parts.items() for key, array in state.items()}


def part(state: State, name: str) -> State:
    """Give one part of what `nest` joined. It is empty if there is no such part."""
    prefix = f"{name}/"
    return {key.removeprefix(prefix): array for key, array in state.items() if key.startswith(prefix)}


def copied(state: State) -> State:
    return {key: np.array(array, order="C") for key, array in state.items()}


def copy_into(own: State, saved: State) -> None:
    """Overwrite an object's own arrays with the saved ones: all of them, or none if any does not fit."""
    for key, array in own.items():
        if key not in saved or (saved[key].shape, saved[key].dtype) != (array.shape, array.dtype):
            raise DataError(f"the saved {key} was made for another horizon or other inputs; train again")
    for key, array in own.items():
        array[...] = saved[key]
