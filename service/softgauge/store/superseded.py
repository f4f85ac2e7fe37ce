"""Models that an edit has displaced. They wait in `superseded/<sensor>/`, and come back with their config.

A sensor's folder moves as a whole, so a kill at any moment leaves it in one place or the other.
"""

import secrets
import shutil
from pathlib import Path

from softgauge.store.models import ModelFiles
from softgauge.store.store import Store
from softgauge_connectors.times import DAY

SUPERSEDED = "superseded"
KEPT_FOR = 30 * DAY
"""Counted as retention is, in days that hold data."""


def superseded(state_dir: Path, sensor: str = "*") -> list[ModelFiles]:
    """Give a sensor's superseded models, or those of all sensors, newest first."""
    folders = (state_dir / SUPERSEDED).glob(f"{sensor}/[0-9]*-*")
    return [ModelFiles.at(folder) for folder in sorted(folders, key=_superseded_at, reverse=True)]


def supersede(store: Store, sensor: str) -> None:
    """Set a sensor's models aside, if it has any."""
    files = ModelFiles(store.folder, sensor)
    if files.folder.exists():
        shelf = store.folder / SUPERSEDED / sensor
        shelf.mkdir(parents=True, exist_ok=True)
        files.folder.rename(shelf / f"{store.hours.end()}-{secrets.token_hex(4)}")


def bring_back(store: Store, sensor: str, files: ModelFiles) -> None:
    supersede(store, sensor)
    home = ModelFiles(store.folder, sensor).folder
    home.parent.mkdir(exist_ok=True)
    files.folder.rename(home)


def prune_superseded(store: Store, now: int) -> None:
    """A model that was pinned stays until someone deletes it."""
    cutoff = store.hours.cutoff(KEPT_FOR, now)
    for files in superseded(store.folder):
        if _superseded_at(files.folder) < cutoff and not files.pinned():
            shutil.rmtree(files.folder)


def _superseded_at(folder: Path) -> int:
    return int(folder.name.partition("-")[0])
