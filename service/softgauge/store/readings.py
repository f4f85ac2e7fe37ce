"""Stored readings.

Live readings are appended to a journal, which is cheap to commit. From there they are folded into chunks
of one tag each, which are cheap to read back. Of two readings with the same tag and time, the first stands.
"""

import sqlite3
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from softgauge.store.database import transaction
from softgauge_connectors.reading import Reading, Series
from softgauge_connectors.times import EARLIEST, LATEST

_PACKED = np.dtype([("time", "<i8"), ("value", "<f8"), ("good", "?")])
_CHUNK = 960
"""Readings in a chunk: as many as fill four database pages."""
_JOURNAL = 50_000

Packed = NDArray[np.void]


class Readings:
    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database
        self._journalled = 0

    def add(self, readings: Iterable[Reading]) -> None:
        rows = [(each.time, each.value, each.good, each.tag) for each in readings]
        with transaction(self._database):
            self._name({row[3] for row in rows})
            self._database.executemany(
                "INSERT OR IGNORE INTO journal SELECT ?, id, ?, ? FROM tags WHERE name = ?", rows
            )
            self._journalled += len(rows)
            if self._journalled >= _JOURNAL:
                self.fold()

    def merge(self, tag: str, series: Series) -> int:
        """Store many readings of one tag, and count those that are new."""
        if not len(series):
            return 0
        packed = np.empty(len(series), _PACKED)
        packed["time"], packed["value"], packed["good"] = series.time, series.value, series.good
        with transaction(self._database):
            self.fold()
            self._name([tag])
            return self._merge(self._id(tag), packed)

    def series(self, tag: str, after: int = EARLIEST, until: int = LATEST) -> Series:
        """Give a tag's readings in `(after, until]`."""
        with transaction(self._database):
            span = (self._id(tag), after, until)
            chunks = self._database.execute(
                "SELECT readings FROM chunks WHERE tag = ? AND last > ? AND first <= ? ORDER BY last", span
            )
            packed = _unpack(blob for (blob,) in chunks)
            recent = self._database.execute(
                "SELECT time, value, good FROM journal WHERE tag = ? AND time > ? AND time <= ?", span
            ).fetchall()
        if recent:
            packed = _join(packed, np.array(recent, _PACKED))
        return Series(*(packed[name].copy() for name in ("time", "value", "good"))).between(after, until)

    def tags(self) -> list[str]:
        return [name for (name,) in self._database.execute("SELECT name FROM tags ORDER BY name")]

    def span(self, tag: str) -> tuple[int, int] | None:
        """Give the times of a tag's oldest and newest readings."""
        first, last = self._database.execute(
            """SELECT min(first), max(last) FROM (
                SELECT min(first) first, max(last) last FROM chunks WHERE tag = ?1
                UNION ALL SELECT min(time), max(time) FROM journal WHERE tag = ?1)""",
            (self._id(tag),),
        ).fetchone()
        return None if first is None else (first, last)

    def newest(self, tags: Iterable[str]) -> dict[str, int]:
        """Give the time of the newest reading, for each of the tags that has one."""
        return {tag: span[1] for tag in tags if (span := self.span(tag))}

    def fold(self) -> None:
        """Move the journal into chunks."""
        with transaction(self._database):
            rows = self._database.execute("SELECT tag, time, value, good FROM journal ORDER BY tag, time")
            journal = np.array(rows.fetchall(), [("tag", "<i8"), *_PACKED.descr])
            tags, starts = np.unique(journal["tag"], return_index=True)
            for tag, part in zip(tags.tolist(), np.split(journal, starts)[1:], strict=True):
                self._merge(tag, part[["time", "value", "good"]].astype(_PACKED))
            self._database.execute("DELETE FROM journal")
        self._journalled = 0

    def prune(self, before: int) -> None:
        with transaction(self._database):
            self.fold()
            for (tag,) in self._database.execute("SELECT id FROM tags").fetchall():
                packed = self._take("tag = ? AND first < ?", tag, before)
                self._put(tag, packed[packed["time"] >= before])

    def _merge(self, tag: int, new: Packed) -> int:
        first, last = int(new["time"][0]), int(new["time"][-1])
        # The chunk before is rewritten too, so that it fills up.
        (before,) = self._database.execute(
            "SELECT max(last) FROM chunks WHERE tag = ? AND last < ?", (tag, first)
        ).fetchone()
        old = self._take(
            "tag = ? AND last >= ? AND first <= ?", tag, first if before is None else before, last
        )
        joined = _join(old, new)
        self._put(tag, joined)
        return len(joined) - len(old)

    def _take(self, where: str, *values: int) -> Packed:
        found = self._database.execute(f"SELECT readings FROM chunks WHERE {where} ORDER BY last", values)
        packed = _unpack(blob for (blob,) in found)
        self._database.execute(f"DELETE FROM chunks WHERE {where}", values)
        return packed

    def _put(self, tag: int, packed: Packed) -> None:
        chunks = (packed[start : start + _CHUNK] for start in range(0, len(packed), _CHUNK))
        self._database.executemany(
            "INSERT INTO chunks VALUES (?, ?, ?, ?)",
            ((tag, int(chunk["time"][0]), int(chunk["time"][-1]), chunk.tobytes()) for chunk in chunks),
        )

    def _name(self, tags: Iterable[str]) -> None:
        self._database.executemany("INSERT OR IGNORE INTO tags (name) VALUES (?)", ((tag,) for tag in tags))

    def _id(self, tag: str) -> int:
        found = self._database.execute("SELECT id FROM tags WHERE name = ?", (tag,)).fetchone()
        return int(found[0]) if found else -1


def _unpack(blobs: Iterable[bytes]) -> Packed:
    return np.frombuffer(b"".join(blobs), _PACKED)


def _join(old: Packed, new: Packed) -> Packed:
    joined = _unpack((old.tobytes(), new.tobytes()))
    if len(old) and old["time"][-1] >= new["time"][0]:
        return joined[np.unique(joined["time"], return_index=True)[1]]
    return joined
