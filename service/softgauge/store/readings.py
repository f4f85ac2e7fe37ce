"""Stored readings.

Live readings are appended to a journal, which is cheap to commit. From there they are folded into chunks
of one tag each, which are cheap to read back. Of two readings with the same tag and time, the first stands.
"""

import sqlite3
from collections.abc import Iterable

import numpy as np

from softgauge.store.database import transaction
from softgauge.store.hours import Hours
from softgauge.store.imports import Imports
from softgauge.store.packing import PACKED, Packed, among, as_series, pack, unpack
from softgauge_connectors.reading import Reading, Series
from softgauge_connectors.times import EARLIEST, HOUR, LATEST
from softgauge_models.arrays import Ints

_CHUNK = 960
"""Readings in a chunk: as many as fill four database pages."""
_JOURNAL = 50_000


class Readings:
    def __init__(self, database: sqlite3.Connection, hours: Hours, imports: Imports) -> None:
        self._database, self._hours, self._imports = database, hours, imports
        self._journalled = 0

    def add(self, readings: Iterable[Reading]) -> None:
        rows = [(each.time, each.value, each.good, each.tag) for each in readings]
        with transaction(self._database):
            self._name({row[3] for row in rows})
            self._database.executemany(
                "INSERT OR IGNORE INTO journal SELECT ?, id, ?, ? FROM tags WHERE name = ?", rows
            )
            self._hours.add({row[0] // HOUR for row in rows})
            self._journalled += len(rows)
            if self._journalled >= _JOURNAL:
                self.fold()

    def merge(self, tag: str, series: Series) -> int:
        """Store many readings of one tag, and count those that are new."""
        if not len(series):
            return 0
        with transaction(self._database):
            self.fold()
            self._name([tag])
            self._count_hours(series.time)
            return len(self._merge(self._id(tag), pack(series)))

    def merge_import(self, number: int, tag: str, series: Series, displace: Ints) -> int:
        """Merge a tag's part of an import, in place of the readings at the times `displace`."""
        self.fold()
        self._name([tag])
        self._count_hours(series.time)
        displaced = self._remove(key := self._id(tag), displace)
        added = self._merge(key, pack(series), shadow=False)
        if len(times := np.concatenate((added, displaced["time"]))):
            self._imports.record(number, key, (int(times.min()), int(times.max())), added, displaced)
        return len(added)

    def undo_import(self, number: int) -> tuple[int, int]:
        """Count the readings that are removed, and those that are put back."""
        self.fold()
        removed, restored, touched = 0, 0, [np.empty(0, np.int64)]
        for tag, added, displaced in self._imports.take(number):
            removed += len(self._remove(tag, added))
            if len(displaced):
                restored += len(self._merge(tag, displaced[displaced["time"].argsort()]))
            touched += [np.unique(times // HOUR) * HOUR for times in (added, displaced["time"])]
        self.recount_hours(np.concatenate(touched))
        return removed, restored

    def remove_after(self, time: int) -> None:
        self.fold()
        for tag in self.tags():
            later = self.series(tag, time).time
            self._remove(self._id(tag), later)
            self._imports.disown(self._id(tag), later)
        self._hours.remove(time, LATEST)
        self.recount_hours(np.array([time]))

    def recount_hours(self, times: Ints) -> None:
        """Find again which hours hold a reading, over the span of these times."""
        if len(times):
            first, last = int(times.min()) // HOUR * HOUR, int(times.max()) // HOUR * HOUR + HOUR - 1
            self._hours.remove(first, last)
            for tag in self.tags():
                self._count_hours(self.series(tag, first - 1, last).time)

    def rename(self, old: str, new: str) -> None:
        """Readings under the new name join those under the old, which came first."""
        self.fold()
        older, newer = self._id(old), self._id(new)
        if older < 0:
            return
        if len(packed := self._take("tag = ?", newer)):
            self._imports.disown(newer, np.setdiff1d(packed["time"], self._merge(older, packed)))
        self._imports.move(newer, older)
        self._database.execute("DELETE FROM tags WHERE id = ?", (newer,))
        self._database.execute("UPDATE tags SET name = ? WHERE id = ?", (new, older))

    def series(self, tag: str, after: int = EARLIEST, until: int = LATEST) -> Series:
        """Give a tag's readings in `(after, until]`."""
        with transaction(self._database):
            span = (self._id(tag), after, until)
            chunks = self._database.execute(
                "SELECT readings FROM chunks WHERE tag = ? AND last > ? AND first <= ? ORDER BY last", span
            )
            packed = unpack(blob for (blob,) in chunks)
            recent = self._database.execute(
                "SELECT time, value, good FROM journal WHERE tag = ? AND time > ? AND time <= ?", span
            ).fetchall()
        if recent:
            packed = _join(packed, np.array(recent, PACKED))
        return as_series(packed).between(after, until)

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

    def latest(self, until: int = LATEST) -> int:
        """Give the time of any tag's newest reading up to `until`, or 0."""
        (time,) = self._database.execute(
            """SELECT max(time) FROM (SELECT max(time) time FROM journal WHERE time <= ?1
                UNION ALL SELECT (SELECT max(last) FROM chunks WHERE tag = id AND last <= ?1) FROM tags)""",
            (until,),
        ).fetchone()
        across = "SELECT readings FROM tags CROSS JOIN chunks ON tag = id WHERE first <= ?1 AND last > ?1"
        times = unpack(blob for (blob,) in self._database.execute(across, (until,)))["time"]
        return int(times[times <= until].max(initial=time or 0))

    def fold(self) -> None:
        """Move the journal into chunks."""
        with transaction(self._database):
            rows = self._database.execute("SELECT tag, time, value, good FROM journal ORDER BY tag, time")
            journal = np.array(rows.fetchall(), [("tag", "<i8"), *PACKED.descr])
            tags, starts = np.unique(journal["tag"], return_index=True)
            for tag, part in zip(tags.tolist(), np.split(journal, starts)[1:], strict=True):
                self._merge(tag, part[["time", "value", "good"]].astype(PACKED))
            self._database.execute("DELETE FROM journal")
        self._journalled = 0

    def prune(self, before: int) -> None:
        with transaction(self._database):
            self.fold()
            for (tag,) in self._database.execute("SELECT id FROM tags").fetchall():
                packed = self._take("tag = ? AND first < ?", tag, before)
                self._put(tag, packed[packed["time"] >= before])

    def _count_hours(self, times: Ints) -> None:
        hours = times // HOUR
        self._hours.add(hours[np.diff(hours, prepend=EARLIEST) > 0].tolist())

    def _remove(self, tag: int, times: Ints) -> Packed:
        """Remove the readings at these times, which are in order, and give them."""
        if not len(times):
            return unpack(())
        packed = self._take("tag = ? AND last >= ? AND first <= ?", tag, int(times[0]), int(times[-1]))
        gone = among(packed["time"], times)
        self._put(tag, packed[~gone])
        return packed[gone]

    def _merge(self, tag: int, new: Packed, *, shadow: bool = True) -> Ints:
        """Give the times that are new."""
        first, last = int(new["time"][0]), int(new["time"][-1])
        # The chunk before is rewritten too, so that it fills up.
        (before,) = self._database.execute(
            "SELECT max(last) FROM chunks WHERE tag = ? AND last < ?", (tag, first)
        ).fetchone()
        old = self._take(
            "tag = ? AND last >= ? AND first <= ?", tag, first if before is None else before, last
        )
        self._put(tag, joined := _join(old, new))
        if len(joined) == len(old) + len(new):
            return new["time"]
        late = among(new["time"], old["time"])
        if shadow:
            self._imports.shadow(tag, new[late])
        added: Ints = new["time"][~late]
        return added

    def _take(self, where: str, *values: int) -> Packed:
        found = self._database.execute(f"SELECT readings FROM chunks WHERE {where} ORDER BY last", values)
        packed = unpack(blob for (blob,) in found)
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


def _join(old: Packed, new: Packed) -> Packed:
    joined = unpack((old.tobytes(), new.tobytes()))
    if len(old) and old["time"][-1] >= new["time"][0]:
        return joined[np.unique(joined["time"], return_index=True)[1]]
    return joined
