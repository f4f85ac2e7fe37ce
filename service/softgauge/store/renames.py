"""Move what is stored under a tag's or a sensor's former name to its present one."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Literal, NamedTuple

from softgauge.store.models import ModelFiles
from softgauge.store.store import Store
from softgauge.store.superseded import SUPERSEDED, supersede, superseded
from softgauge_connectors.modbus.register_map import rename_owner

Kind = Literal["tags", "sensors"]

MARKS: dict[Kind, tuple[str, str]] = {
    "tags": ("outage", "recalibration"),
    "sensors": ("exclusion", "acceptance"),
}
"""The kinds of mark whose subject is a tag, and those whose subject is a sensor."""
TAG_COLUMNS = {"lab": "tag"}
"""Each table that holds a tag's name, with that column. Readings and marks are dealt with apart."""


class Rename(NamedTuple):
    kind: Kind
    old: str
    new: str


def stored_names(store: Store, kind: Kind) -> set[str]:
    """Give the names that something is stored under."""
    marks = {e.subject for e in store.events().values() if e.kind in MARKS[kind]}
    if kind == "sensors":
        folders = (path.name for path in store.folder.glob("sensors/*") if path.is_dir())
        return {*marks, *folders, *store.forecasts.sensors()}
    queries = (f"SELECT DISTINCT {column} FROM {table}" for table, column in TAG_COLUMNS.items())
    return {*marks, *store.readings.tags(), *(name for query in queries for (name,) in store.execute(query))}


def find_renames(
    kind: Kind, was: Mapping[str, str | None], stored: Collection[str], earlier: Mapping[str, str]
) -> Iterator[Rename]:
    """`was` has every name in the config, and `earlier` the new name of each one that has been renamed.

    Putting a config back undoes a rename. A sensor's name in another letter case is the same name, as its
    folder is on Windows.
    """
    unclaimed = set(stored) - was.keys() - set(was.values())
    by_case = {name.casefold(): name for name in unclaimed if kind == "sensors"}
    for name, old in was.items():
        if old in stored:
            yield Rename(kind, old or "", name)
        elif name not in stored and (old := earlier.get(name) or by_case.get(name.casefold())) in unclaimed:
            unclaimed.remove(old)
            yield Rename(kind, old or "", name)


def rename_tag(store: Store, old: str, new: str, undo: ExitStack) -> None:
    store.readings.rename(old, new)
    store.execute(
        "UPDATE marks SET subject = ? WHERE subject = ? AND kind IN (?, ?)", new, old, *MARKS["tags"]
    )
    for table, column in TAG_COLUMNS.items():
        store.execute(f"UPDATE {table} SET {column} = ? WHERE {column} = ?", new, old)
    if store.metadata(f"gauge:{old}"):
        store.execute("UPDATE OR IGNORE notes SET name = ? WHERE name = ?", f"gauge:{new}", f"gauge:{old}")
        _move_registers(store, old, new, undo)


def rename_sensor(store: Store, old: str, new: str, undo: ExitStack) -> None:
    """Folders move at once, and `undo` moves them back should the database not follow."""
    store.execute(
        "UPDATE marks SET subject = ? WHERE subject = ? AND kind IN (?, ?)", new, old, *MARKS["sensors"]
    )
    # Where both names have a forecast for one row, the later name's is the one that stood.
    for table in ("forecasts", "paths"):
        store.execute(f"UPDATE OR IGNORE {table} SET sensor = ? WHERE sensor = ?", new, old)
        store.execute(f"DELETE FROM {table} WHERE sensor = ?", old)
    store.execute(
        "UPDATE audit SET subject = ? WHERE subject = ? AND action IN ('training', 'write')", new, old
    )
    _move_registers(store, old, new, undo)
    if model_holder(store, old, new) == old:
        if new in _folders(store):
            supersede(store, new)
        _move(ModelFiles(store.folder, old).folder, ModelFiles(store.folder, new).folder, undo)
    elif old in _folders(store):
        supersede(store, old)
    for files in superseded(store.folder, old):
        _move(files.folder, store.folder / SUPERSEDED / new / files.folder.name, undo)


def model_holder(store: Store, old: str, new: str) -> str:
    """Say which name's models serve after a rename: the old one's, unless the new one's are pinned."""
    folders = _folders(store)
    return old if old in folders and not (new in folders and ModelFiles(store.folder, new).pinned()) else new


def _folders(store: Store) -> set[str]:
    """Names are listed, and not looked up, since a lookup on Windows ignores letter case."""
    return {path.name for path in store.folder.glob("sensors/*")}


def _move_registers(store: Store, old: str, new: str, undo: ExitStack) -> None:
    rename_owner(store.folder, old, new)
    undo.callback(rename_owner, store.folder, new, old)


def _move(source: Path, target: Path, undo: ExitStack) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    source.rename(target)
    undo.callback(target.rename, source)
