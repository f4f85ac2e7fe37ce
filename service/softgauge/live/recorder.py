"""Write to the store without letting a full or failing disk stop the forecasts."""

import logging
import sqlite3
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from softgauge.forecast import Forecast
from softgauge.store import Store
from softgauge.store.audit import Entry
from softgauge_connectors.reading import Reading

log = logging.getLogger(__name__)

BACKLOG = 100_000
"""Readings that wait in memory for the disk to return. A fifth as many forecasts and audit entries do."""


class StorageFault(Exception):
    """Something that had to be stored could not be."""


class Recorder:
    def __init__(self, store: Store) -> None:
        self.store = store
        self.readings: deque[Reading] = deque()
        self.forecasts: deque[Forecast] = deque()
        self.entries: deque[Entry] = deque()
        self._faults: dict[str, str] = {}

    @property
    def fault(self) -> str | None:
        """Why writing fails, while it does."""
        return next(iter(list(self._faults.values())), None)

    @contextmanager
    def writing(self, what: str = "the database") -> Iterator[Store]:
        """Commit what is written inside, or raise `StorageFault`."""
        with self.guarding(what), self.store.transaction():
            yield self.store

    @contextmanager
    def guarding(self, what: str = "the database") -> Iterator[None]:
        """Raise `StorageFault` if a write inside fails. The fault stands until `what` is written."""
        try:
            yield
        except (sqlite3.Error, OSError) as error:
            cause = error.strerror if isinstance(error, OSError) and error.strerror else str(error)
            if not self._faults:
                log.error("cannot write %s in %s: %s; forecasts go on", what, self.store.folder, cause)
            self._faults[what] = cause
            raise StorageFault(f"the state folder cannot be written ({cause}); nothing was stored") from error
        if self._faults.pop(what, None) and not self._faults:
            log.info("%s can be written again", self.store.folder)

    def attempt(self, what: str, write: Callable[[], object]) -> None:
        """Try a write that will be tried again later if it fails."""
        with suppress(StorageFault), self.writing(what):
            write()

    def flush(self, *, strict: bool = False) -> None:
        """Store what has been queued, in one commit. If that fails it waits, and `strict` raises."""
        if not (self.readings or self.forecasts or self.entries):
            return
        try:
            with self.writing() as store:
                store.readings.add(self.readings)
                store.forecasts.add(self.forecasts)
                for entry in self.entries:
                    store.audit.add(entry)
        except StorageFault:
            self.readings = deque(deque(self.readings, BACKLOG))
            self.forecasts = deque(deque(self.forecasts, BACKLOG // 5))
            self.entries = deque(deque(self.entries, BACKLOG // 5))
            if strict:
                raise
            return
        for queue in (self.readings, self.forecasts, self.entries):
            queue.clear()
