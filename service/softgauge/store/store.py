"""The state folder as a whole, which one process at a time may write."""

import sqlite3
from collections.abc import Iterable, Mapping
from contextlib import AbstractContextManager, ExitStack, closing, nullcontext
from dataclasses import astuple
from pathlib import Path
from typing import Any, Self

import orjson
from filelock import FileLock, Timeout

from softgauge.engine.lab.results import LabResult
from softgauge.maintenance import OPEN, MaintenanceEvent
from softgauge.store.audit import Audit
from softgauge.store.database import connect, error_for, transaction
from softgauge.store.forecasts import Forecasts
from softgauge.store.hours import Hours
from softgauge.store.imports import Imports
from softgauge.store.local_disk import require_local
from softgauge.store.readings import Readings
from softgauge_connectors.errors import InputError

DATABASE = "softgauge.sqlite"


class FolderInUse(InputError):
    """Another process is writing the state folder."""


def claim(folder: Path) -> AbstractContextManager[object]:
    """Take the folder's lock, which the system releases if the process dies."""
    require_local(folder)
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    try:
        return FileLock(folder / "lock", thread_local=False).acquire(blocking=False)
    except Timeout:
        raise FolderInUse(f"{folder} is in use by another softgauge process; stop that one first") from None


def in_use(folder: Path) -> bool:
    try:
        with claim(folder) if folder.exists() else nullcontext():
            return False
    except FolderInUse:
        return True


class Store:
    """Use it in a `with` block, from one thread at a time. Any number may be open with `write=False`."""

    def __init__(self, folder: Path, *, write: bool = True) -> None:
        self.folder = folder
        with ExitStack() as opened:
            if write:
                opened.enter_context(claim(folder))
            self._database = opened.enter_context(closing(connect(folder / DATABASE, write=write)))
            self._opened = opened.pop_all()
        self.hours, self.imports = Hours(self._database), Imports(self._database)
        self.readings = Readings(self._database, self.hours, self.imports)
        self.forecasts = Forecasts(self._database)
        self.audit = Audit(self._database)
        self.bases: Mapping[str, list[Any]] = {}
        """What models know each tag by, once a config has taken the folder over. See `scales.py`."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _kind: object, error: BaseException | None, _trace: object) -> None:
        self._opened.close()
        if isinstance(error, sqlite3.DatabaseError):
            raise error_for(self.folder / DATABASE, error) from None

    def transaction(self) -> AbstractContextManager[None]:
        return transaction(self._database)

    def copy_database(self, target: Path) -> None:
        """Write a consistent copy, while another process may be writing."""
        self._database.execute("VACUUM INTO ?", (str(target),))

    def metadata(self, name: str) -> Any:
        """Give a small JSON value that was kept by name, or None."""
        found = self._database.execute("SELECT note FROM notes WHERE name = ?", (name,)).fetchone()
        return found and orjson.loads(found[0])

    def set_metadata(self, name: str, note: object) -> None:
        self._database.execute("INSERT OR REPLACE INTO notes VALUES (?, ?)", (name, orjson.dumps(note)))

    def lab_results(self, tag: str) -> list[LabResult]:
        """Give every result, correction and withdrawal, in the order in which they came."""
        columns = "sampled_at, sampled_until, known_at, value, confirmed, meter"
        rows = self._database.execute(f"SELECT {columns} FROM lab WHERE tag = ? ORDER BY id", (tag,))
        return [LabResult(*row[:4], bool(row[4]), row[5]) for row in rows]  # type: ignore[call-arg]

    def add_lab_results(self, tag: str, events: Iterable[LabResult]) -> None:
        rows = ((tag, *astuple(event)) for event in events)
        self._database.executemany("INSERT INTO lab VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)", rows)

    def events(self) -> dict[int, MaintenanceEvent]:
        query = "SELECT id, kind, subject, start, until FROM marks ORDER BY id"
        return {number: MaintenanceEvent(*row) for number, *row in self._database.execute(query)}

    def remove_event(self, number: int) -> None:
        self._database.execute("DELETE FROM marks WHERE id = ?", (number,))

    def add_event(self, mark: MaintenanceEvent) -> int:
        """Give its id."""
        return (
            self._database.execute("INSERT INTO marks VALUES (NULL, ?, ?, ?, ?)", astuple(mark)).lastrowid
            or 0
        )

    def end_outage(self, tag: str, at: int) -> None:
        query = "UPDATE marks SET until = ? WHERE kind = 'outage' AND subject = ? AND until = ?"
        self._database.execute(query, (at, tag, OPEN))

    def execute(self, query: str, *values: object) -> list[Any]:
        """Run SQL for another module of this package."""
        return self._database.execute(query, values).fetchall()
