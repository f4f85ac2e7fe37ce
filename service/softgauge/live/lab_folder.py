"""Take laboratory results from the files that are saved in the sensors' watched folders."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Iterator
from functools import partial
from pathlib import Path

from softgauge.config import Config
from softgauge.engine.lab.results import LabResult
from softgauge.live.plant import Plant
from softgauge.live.recorder import StorageFault
from softgauge_connectors.errors import InputError
from softgauge_connectors.fault_log import FaultLog
from softgauge_connectors.history.options import Options
from softgauge_connectors.times import LATEST

log = logging.getLogger(__name__)

LOOK_EVERY = 2.0
"""Seconds. A file is read once it has stayed the same from one look to the next."""
_SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", ".xls", ".xlsm", ".ods", ".parquet")

Saved = tuple[Path, int, int]


class LabFolders:
    """It polls, because change notices are lost on network shares. Nothing in a folder is changed.

    Every file is read again after a start or a reload, and only what is news is stored.
    """

    def __init__(self, plant: Plant, call: Callable[[Callable[[], object]], Awaitable[object]]) -> None:
        self._plant, self._call = plant, call
        self._fault_log = FaultLog("laboratory files")

    async def run(self) -> None:
        config, before, done = self._plant.config, set[Saved](), set[Saved]()
        while True:
            if config is not self._plant.config:
                config, done = self._plant.config, set()
            watched = any(sensor.lab.watch for sensor in config.sensors.values())
            now = await asyncio.to_thread(set, self._list(config)) if watched else set()
            for saved in sorted((now & before) - done, key=lambda saved: saved[1]):
                if await self._take(config, saved[0]):
                    done.add(saved)
            before, done = now, done & now
            await asyncio.sleep(LOOK_EVERY)

    def _list(self, config: Config) -> Iterator[Saved]:
        for folder in {sensor.lab.watch for sensor in config.sensors.values() if sensor.lab.watch}:
            try:
                for path in folder.iterdir():
                    if path.suffix.lower() in _SUFFIXES and path.name[0] not in ".~" and path.is_file():
                        yield path, (status := path.stat()).st_mtime_ns, status.st_size
                self._fault_log.cleared(str(folder))
            except OSError as error:
                self._fault_log.failed(str(folder), str(error))

    async def _take(self, config: Config, path: Path) -> bool:
        """Say whether the file is done with. One that is locked, or cannot be stored, is tried again."""
        from softgauge.live.lab_files import NoResults, read_lab_files  # pandas would slow each start

        plant = self._plant
        names = [name for name, sensor in config.sensors.items() if sensor.lab.watch == path.parent]
        try:
            until = plant.now() + plant.clock.skew if plant.clock.wall else LATEST
            files = await asyncio.to_thread(read_lab_files, config, names, [path], Options(), until)
            for target, results in files.results.items():
                await self._call(partial(self._store, config, target, results, path.name))
            log.log(logging.WARNING if files.skipped else logging.INFO, "\n".join(files.lines()))
        except (OSError, StorageFault) as error:
            self._fault_log.failed(repr(path.name), f"{error}; it will be tried again")
            return False
        except InputError as error:
            log.log(logging.INFO if isinstance(error, NoResults) else logging.WARNING, "%s", error)
        except Exception:
            log.exception("reading %r failed; the folder is still watched", path.name)
        self._fault_log.cleared(repr(path.name))
        return True

    def _store(self, config: Config, target: str, results: list[LabResult], source: str) -> None:
        if config is self._plant.config:  # or else the file is about to be read again
            self._plant.import_lab_results(target, results, source)
