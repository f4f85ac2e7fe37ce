"""What each import added and what it displaced, so that it can be undone."""

import sqlite3
import zlib
from typing import Any

import numpy as np
import orjson

from softgauge.store.packing import Packed, unpack
from softgauge_models.arrays import Ints


class Imports:
    """Tags are given by their ids, which a rename leaves as they are."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database

    def begin(self, detail: dict[str, Any]) -> int:
        """Give a new import its number."""
        added = self._database.execute("INSERT INTO imports VALUES (NULL, ?)", (orjson.dumps(detail),))
        return added.lastrowid or 0

    def record(self, number: int, tag: int, span: tuple[int, int], added: Ints, displaced: Packed) -> None:
        row = (number, tag, *span, _squeeze(added), displaced.tobytes())
        self._database.execute("INSERT INTO imported VALUES (?, ?, ?, ?, ?, ?)", row)

    def newest(self) -> tuple[int, dict[str, Any]] | None:
        found = self._database.execute("SELECT id, detail FROM imports ORDER BY id DESC LIMIT 1").fetchone()
        return found and (found[0], orjson.loads(found[1]))

    def take(self, number: int) -> list[tuple[int, Ints, Packed]]:
        """Forget an import. Give each tag, the times that it added, and the readings that it displaced."""
        query = "SELECT tag, added, displaced FROM imported WHERE import = ? ORDER BY rowid"
        parts = self._database.execute(query, (number,)).fetchall()
        self._database.execute("DELETE FROM imported WHERE import = ?", (number,))
        self._database.execute("DELETE FROM imports WHERE id = ?", (number,))
        return [(tag, _expand(added), unpack([displaced])) for tag, added, displaced in parts]

    def shadow(self, tag: int, late: Packed) -> None:
        """Keep readings that came second to imported ones. An undo puts them in their place."""
        for row, added in self._covering(tag, late["time"]):
            (blob,) = self._database.execute(
                "SELECT displaced FROM imported WHERE rowid = ?", (row,)
            ).fetchone()
            waiting = np.isin(late["time"], added) & ~np.isin(late["time"], unpack([blob])["time"])
            if waiting.any():
                blob += late[waiting].tobytes()
                self._database.execute("UPDATE imported SET displaced = ? WHERE rowid = ?", (blob, row))

    def disown(self, tag: int, times: Ints) -> None:
        """No undo may remove what is stored at these times from now on."""
        for row, added in self._covering(tag, times):
            left = _squeeze(added[~np.isin(added, times)])
            self._database.execute("UPDATE imported SET added = ? WHERE rowid = ?", (left, row))

    def move(self, old: int, new: int) -> None:
        self._database.execute("UPDATE imported SET tag = ? WHERE tag = ?", (new, old))

    def prune(self, before: int) -> None:
        self._database.execute("DELETE FROM imported WHERE last < ?", (before,))
        self._database.execute("DELETE FROM imports WHERE id NOT IN (SELECT import FROM imported)")

    def _covering(self, tag: int, times: Ints) -> list[tuple[int, Ints]]:
        if not len(times):
            return []
        query = "SELECT rowid, added FROM imported WHERE tag = ? AND last >= ? AND first <= ?"
        found = self._database.execute(query, (tag, int(times.min()), int(times.max())))
        return [(row, _expand(added)) for row, added in found]


def _squeeze(times: Ints) -> bytes:
    """Steps repeat, so the record of an import is a hundredth of its size."""
    return zlib.compress(np.diff(times, prepend=0).astype("<i8").tobytes(), 1)


def _expand(blob: bytes) -> Ints:
    return np.frombuffer(zlib.decompress(blob), "<i8").cumsum()
