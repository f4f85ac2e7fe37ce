"""The audit trail: who changed what, and when."""

import sqlite3
from dataclasses import dataclass
from itertools import chain
from typing import Any

import orjson

from softgauge_connectors.times import EARLIEST, LATEST


@dataclass(frozen=True)
class Entry:
    time: int
    who: str
    """A token's name, "command line", or "softgauge" for what the service did by itself."""
    action: str
    subject: str
    """The sensor, tag or output that it concerns, if any."""
    detail: dict[str, Any]


class Audit:
    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database

    def add(self, entry: Entry) -> None:
        row = (entry.time, entry.who, entry.action, entry.subject, orjson.dumps(entry.detail, default=str))
        self._database.execute("INSERT INTO audit VALUES (?, ?, ?, ?, ?)", row)

    def entries(
        self,
        after: int = EARLIEST,
        until: int = LATEST,
        *,
        action: str | tuple[str, ...] | None = None,
        subject: str | None = None,
        by_people: bool = False,
        limit: int = 100,
    ) -> list[Entry]:
        """Give the newest entries in `(after, until]`, newest first."""
        given = (("action", action), ("subject", subject))
        wanted = {
            name: (each,) if isinstance(each, str) else each for name, each in given if each is not None
        }
        filters = "".join(f" AND {name} IN ({','.join('?' * len(each))})" for name, each in wanted.items())
        filters += " AND who != 'softgauge'" if by_people else ""
        rows = self._database.execute(
            f"""SELECT * FROM audit WHERE time > ? AND time <= ? {filters}
                ORDER BY time DESC, rowid DESC LIMIT ?""",
            (after, until, *chain(*wanted.values()), limit),
        )
        return list(map(_entry, rows))

    def last_config(self) -> dict[str, Any] | None:
        """Give the config that was noted last, whatever the clock said."""
        query = "SELECT * FROM audit WHERE action = 'config' AND subject = '' ORDER BY rowid DESC LIMIT 1"
        return next((_entry(row).detail for row in self._database.execute(query)), None)

    def origin(self, sensor: str, version: int, until: int) -> Entry | None:
        """Give the job that made a model version, however many have run since."""
        rows = self._database.execute(
            """SELECT * FROM audit WHERE action = 'training' AND subject = ? AND time <= ?
                AND json_extract(CAST(detail AS TEXT), '$.outcome') IN ('trained', 'promoted')
                AND json_extract(CAST(detail AS TEXT), '$.version') = ? ORDER BY time DESC LIMIT 1""",
            (sensor, until, version),
        )
        return next(map(_entry, rows), None)

    def prune(self, before: int) -> None:
        """Configs stay, since an old one may still be in force."""
        self._database.execute("DELETE FROM audit WHERE time < ? AND action != 'config'", (before,))


def _entry(row: tuple[int, str, str, str, bytes]) -> Entry:
    return Entry(*row[:4], orjson.loads(row[4]))
