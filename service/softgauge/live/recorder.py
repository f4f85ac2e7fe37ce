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
        self.fault: str | None = None
        """Why the last write failed, if it did."""
        self.readings: deque[Reading] = deque()
        self.forecasts: deque[Forecast] = deque()
        self.entries: deque[Entry] = deque()

    @contextmanager
    def writing(self) -> Iterator[Store]:
        """Commit what is written inside, or raise `StorageFault`."""
        try:
            with self.store.transaction():
                yield self.store
        except (sqlite3.Error, OSError) as error:
            if self.fault is None:
                log.error(
                    "cannot write to %s: %s; forecasts go on, but check the disk", self.store.folder, error
                )
            self.fault = error.strerror if isinstance(error, OSError) and error.strerror else str(error)
            raise StorageFault(
                f"the state folder cannot be written ({self.fault}); nothing was stored"
            ) from error

    def attempt(self, write: Callable[[], object]) -> None:
        """Try a write that will be tried again later if it fails."""
        with suppress(StorageFault), self.writing():
            write()

    def flush(self) -> None:
        """Store what has been queued, in one commit."""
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
            return
        if self.fault:
            log.info("%s can be written again", self.store.folder)
        self.fault = None
        for queue in (self.readings, self.forecasts, self.entries):
            queue.clear()
