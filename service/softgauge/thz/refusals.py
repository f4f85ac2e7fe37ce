"""Work through many scans, so that one which is refused does not stop the rest."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from softgauge_connectors.errors import InputError
from softgauge_models.errors import DataError

T = TypeVar("T")
R = TypeVar("R")

_BATCH = 48


class Refusals:
    def __init__(self, tell: Callable[[str], None] = lambda cause: None) -> None:
        """`tell` hears each cause once: a bad reference refuses many scans in the same words."""
        self.count = 0
        self.causes: list[str] = []
        self._tell = tell

    def spare(self, work: Callable[[Sequence[T]], list[R]], items: Sequence[T]) -> list[R]:
        """Give the results of the items that `work` takes. If it takes none, raise the last one's cause."""
        results: list[R] = []
        waiting = [items[first : first + _BATCH] for first in range(0, len(items), _BATCH)][::-1]
        while waiting:
            batch = waiting.pop()
            try:
                results += work(batch)
            except (InputError, DataError, OSError) as error:
                if len(batch) > 1:
                    waiting += [[item] for item in batch[::-1]]
                elif results or waiting:
                    self._note(error)
                else:
                    raise
        return results

    def _note(self, error: Exception) -> None:
        cause = (
            f"{error.filename}: {error.strerror}"
            if isinstance(error, OSError) and error.filename
            else str(error)
        )
        self.count += 1
        if cause not in self.causes:
            self.causes.append(cause)
            self._tell(cause)
