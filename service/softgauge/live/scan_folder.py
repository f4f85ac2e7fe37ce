"""Notice the files that a spectrometer has finished saving."""

import asyncio
import logging
import os
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from pathlib import Path

from softgauge.config.gauge import GaugeSettings
from softgauge.live.recorder import StorageFault
from softgauge_connectors.fault_log import FaultLog
from softgauge_connectors.spectrometer import MOST_BYTES
from softgauge_connectors.times import wall_clock

log = logging.getLogger(__name__)

Take = Callable[[str, bytes, int], Awaitable[None]]
"""Given a file's name, its content and its age in ms."""

_SUFFIXES = (".txt", ".dat", ".csv", ".tsv", ".asc", ".thz", ".h5")
_DONE = float("inf")


@dataclass(frozen=True, order=True)
class Saved:
    """One state of one file."""

    modified: int
    name: str
    size: int


class ScanFolder:
    """It polls, because change notices are lost on network shares. Nothing in the folder is changed."""

    def __init__(self, gauge: str, settings: GaugeSettings, path: Path) -> None:
        self._gauge, self._settings, self._path = gauge, settings, path
        self._fault_log = FaultLog(f"gauge {gauge}")
        self._first_seen: dict[Saved, float] = {}

    async def watch(self, take: Take) -> None:
        """Hand over each file once it has settled, oldest first, and again whenever it changes."""
        while True:
            before, settled = time.monotonic(), []
            try:
                settled = await asyncio.to_thread(self._settled)
                self._fault_log.cleared("watch")
            except OSError as error:
                self._fault_log.failed("watch", str(error))
            listing = time.monotonic() - before
            for saved in self._recent(settled):
                await self._hand_over(saved, take)
            # A folder with years of scans in it gets a twentieth of the time, at most.
            await asyncio.sleep(max(self._settings.settle / 2000, min(20 * listing, 30)))

    def _settled(self) -> list[Saved]:
        now, reference = time.monotonic(), self._settings.reference
        beside = reference.name if reference and reference.parent.resolve() == self._path.resolve() else None
        with os.scandir(self._path) as entries:
            found = [
                (entry.name, entry.stat()) for entry in entries if _is_scan(entry) and entry.name != beside
            ]
        states = (Saved(status.st_mtime_ns // 1_000_000, name, status.st_size) for name, status in found)
        self._first_seen = {saved: self._first_seen.get(saved, now) for saved in states if saved.size}
        due = now - self._settings.settle / 1000
        return sorted(saved for saved, since in self._first_seen.items() if since <= due)

    def _recent(self, settled: list[Saved]) -> list[Saved]:
        """Pass over files that are too old to stand for the coal of now."""
        oldest = wall_clock() - self._settings.valid_for
        if old := [saved for saved in settled if saved.modified <= oldest]:
            message = "gauge %s: passing over %d file(s) older than valid_for, the newest being %r"
            log.warning(message, self._gauge, len(old), old[-1].name)
            self._first_seen |= dict.fromkeys(old, _DONE)
        return settled[len(old) :]

    async def _hand_over(self, saved: Saved, take: Take) -> None:
        """A file that is locked, or whose result cannot be stored, is tried again at the next look."""
        try:
            content = await asyncio.to_thread(self._read, saved)
            if len(content) != min(saved.size, MOST_BYTES + 1):
                return
            name = os.fsencode(saved.name).decode(errors="replace")
            await take(name, content, max(wall_clock() - saved.modified, 0))
        except (OSError, StorageFault) as error:
            self._fault_log.failed(repr(saved.name), f"{error}; it will be tried again")
            return
        except Exception:
            log.exception("gauge %s failed on %r; it goes on watching", self._gauge, saved.name)
        self._fault_log.cleared(repr(saved.name))
        self._first_seen[saved] = _DONE

    def _read(self, saved: Saved) -> bytes:
        with (self._path / saved.name).open("rb") as file:
            return file.read(min(saved.size, MOST_BYTES) + 1)


def _is_scan(entry: os.DirEntry[str]) -> bool:
    return entry.name.lower().endswith(_SUFFIXES) and entry.name[0] not in ".~" and entry.is_file()
