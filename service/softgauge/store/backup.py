"""The state folder as one zip file, and back again."""

import os
import shutil
import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import closing, suppress
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

from softgauge.store.audit import Entry
from softgauge.store.database import check_whole
from softgauge.store.models import CHECKPOINT, ModelFiles
from softgauge.store.store import DATABASE, Store, claim
from softgauge.store.superseded import SUPERSEDED
from softgauge_connectors.errors import InputError
from softgauge_connectors.files import put_in_place
from softgauge_connectors.modbus.register_map import MAP_FILE
from softgauge_connectors.times import wall_clock

_SENSORS, _CERTIFICATES = "sensors", "certificates"
_TRIES = 100


def back_up(state_dir: Path, target: Path) -> Path:
    """Write the file, whole or not at all, and give its path. In a folder it is named by the time."""
    if target.is_dir():
        target /= f"softgauge-{_stamp()}.zip"
    if target.exists():
        raise InputError(f"{target} exists already; give a new name, or a folder")
    if not target.parent.is_dir():
        raise InputError(f"there is no folder {target.parent}; make it first")
    with Store(state_dir, write=False) as store, TemporaryDirectory(dir=target.parent) as scratch:
        draft, database = Path(scratch, "backup.zip"), Path(scratch, DATABASE)
        draft.touch(0o600)  # it will hold the private key
        with ZipFile(draft, "w", ZIP_DEFLATED, compresslevel=1) as archive:
            # Models come first: a sensor catches up with later readings, as it does after any stop.
            for path, content in _files(state_dir):
                archive.writestr(path.relative_to(state_dir).as_posix(), content)
            try:
                store.copy_database(database)
            except sqlite3.OperationalError as error:
                raise InputError(f"cannot copy the database to {target.parent}: {error}") from None
            archive.write(database, DATABASE)
        put_in_place(draft, target)
    return target


def restore(state_dir: Path, source: Path, who: str) -> Path | None:
    """Check the whole backup, and only then put it in place. Give the folder of what it displaced, if any."""
    # The state folder may be a mount point, which cannot be renamed, so all of this happens inside it.
    with claim(state_dir), TemporaryDirectory(prefix="restoring-", dir=state_dir) as scratch:
        unpacked = Path(scratch)
        _unpack(source, unpacked)
        _vet(source, unpacked, who)
        parts = [
            part for part in (_CERTIFICATES, _SENSORS, SUPERSEDED, DATABASE) if (unpacked / part).exists()
        ]
        if (unpacked / MAP_FILE).exists() and not (state_dir / MAP_FILE).exists():
            parts.append(MAP_FILE)  # the present one is no older, and the PLCs are wired to it
        # With no certificates in the backup the present ones stay, since the plant trusts them.
        names = {*parts, _SENSORS, SUPERSEDED, f"{DATABASE}-wal", f"{DATABASE}-shm"}
        aside = _set_aside(state_dir, [name for name in sorted(names) if (state_dir / name).exists()])
        for part in parts:
            (unpacked / part).rename(state_dir / part)
    return aside


def _files(state_dir: Path) -> Iterator[tuple[Path, bytes]]:
    # A reload may move a folder either way meanwhile, so the superseded ones are looked for twice.
    seen: set[Path] = set()
    for folders in (f"{SUPERSEDED}/*/*", f"{_SENSORS}/*", f"{SUPERSEDED}/*/*"):
        for checkpoint in sorted(set(state_dir.glob(f"{folders}/{CHECKPOINT}")) - seen):
            seen.add(checkpoint)
            yield from _models(ModelFiles.at(checkpoint.parent)).items()
    for path in (*sorted((state_dir / _CERTIFICATES).rglob("*")), state_dir / MAP_FILE):
        with suppress(FileNotFoundError):  # refused certificates come and go
            if path.is_file() and path.suffix != ".lock":
                yield path, path.read_bytes()


def _models(files: ModelFiles) -> dict[Path, bytes]:
    """A network is deleted only after a newer checkpoint, so an unchanged one still has all of its own."""
    checkpoint = files.folder / CHECKPOINT
    for _ in range(_TRIES):
        if not checkpoint.exists():
            return {}
        with suppress(FileNotFoundError):
            read = {checkpoint: checkpoint.read_bytes()}
            read |= {path: path.read_bytes() for path in map(files.network, files.versions())}
            if checkpoint.read_bytes() == read[checkpoint]:
                return read
    raise InputError(f"{files.folder} changes faster than it can be read; stop the service for this backup")


def _unpack(source: Path, folder: Path) -> None:
    try:
        with ZipFile(source) as archive:
            if DATABASE not in archive.namelist():
                raise InputError(f"{source} is not a softgauge backup: it holds no {DATABASE}")
            size = sum(member.file_size for member in archive.infolist())
            if size > shutil.disk_usage(folder).free:
                raise InputError(f"{source} needs {size / 1e6:,.0f} MB in {folder.parent}; make room first")
            archive.extractall(folder)
    except (BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise InputError(f"{source} is damaged, or is not a backup ({error}); nothing was changed") from None
    for path in filter(Path.is_file, folder.rglob("*")):
        path.chmod(0o600)
        _sync(path)


def _vet(source: Path, folder: Path, who: str) -> None:
    """Refuse a database that is damaged or too new, and note the restore in one that is neither."""
    database = folder / DATABASE
    if not database.stat().st_size:
        raise InputError(f"the database in {source} is empty")
    try:
        check_whole(database)
        with Store(folder, write=False):
            pass
    except InputError as error:
        fault = str(error).replace(str(database), f"the database in {source}").partition(";")[0]
        raise InputError(f"{fault}; nothing was changed") from None
    with closing(sqlite3.connect(database)) as connection:
        connection.execute("PRAGMA journal_mode = WAL")  # a copy comes out without it
    with Store(folder) as store:
        store.audit.add(Entry(wall_clock(), who, "restore", "", {"backup": source.name}))


def _set_aside(state_dir: Path, names: list[str]) -> Path | None:
    if not names:
        return None
    aside = Path(mkdtemp(prefix=f"replaced-{_stamp()}-", dir=state_dir))
    for name in names:
        (state_dir / name).rename(aside / name)
    return aside


def _sync(path: Path) -> None:
    with path.open("r+b") as file:
        os.fsync(file.fileno())


def _stamp() -> str:
    return f"{datetime.now(UTC):%Y%m%dT%H%M%SZ}"
