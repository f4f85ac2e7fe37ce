"""Open the SQLite file, and refuse one that this release must not touch."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from softgauge.store.migrations import DATABASE_STEPS, FORMAT
from softgauge_connectors.errors import InputError

_APPLICATION = 0x53474155
_FORMAT_1 = f"""
PRAGMA journal_mode = WAL;
BEGIN;
CREATE TABLE tags (id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE);
CREATE TABLE journal (
    time INTEGER, tag INTEGER, value REAL, good INTEGER NOT NULL, PRIMARY KEY (time, tag)
) WITHOUT ROWID;
CREATE TABLE chunks (
    tag INTEGER NOT NULL, first INTEGER NOT NULL, last INTEGER NOT NULL, readings BLOB NOT NULL
);
CREATE UNIQUE INDEX chunks_by_time ON chunks (tag, last, first);
CREATE TABLE forecasts (
    sensor TEXT NOT NULL, issued_at INTEGER NOT NULL, period INTEGER NOT NULL, steps INTEGER NOT NULL,
    quality TEXT NOT NULL, value REAL, lower REAL, upper REAL, advice REAL, measured REAL,
    model_version INTEGER NOT NULL, facts BLOB NOT NULL
);
CREATE UNIQUE INDEX forecasts_by_time ON forecasts (sensor, issued_at);
CREATE TABLE paths (
    issued_at INTEGER NOT NULL, sensor TEXT NOT NULL, path BLOB NOT NULL, members BLOB NOT NULL
);
CREATE UNIQUE INDEX paths_by_time ON paths (issued_at, sensor);
CREATE TABLE lab (
    tag TEXT, sampled_at INTEGER, sampled_until INTEGER NOT NULL, value REAL NOT NULL, meter REAL NOT NULL,
    PRIMARY KEY (tag, sampled_at)
) WITHOUT ROWID;
CREATE TABLE marks (
    id INTEGER PRIMARY KEY AUTOINCREMENT, kind TEXT NOT NULL, subject TEXT NOT NULL, start INTEGER NOT NULL,
    until INTEGER NOT NULL
);
CREATE TABLE audit (
    time INTEGER NOT NULL, who TEXT NOT NULL, action TEXT NOT NULL, subject TEXT NOT NULL,
    detail BLOB NOT NULL
);
CREATE INDEX audit_by_time ON audit (time);
CREATE INDEX audit_by_subject ON audit (action, subject, time);
CREATE TABLE notes (name TEXT PRIMARY KEY, note BLOB NOT NULL) WITHOUT ROWID;
PRAGMA application_id = {_APPLICATION};
PRAGMA user_version = 1;
COMMIT;
"""


def connect(path: Path, *, write: bool) -> sqlite3.Connection:
    """Open the database, making or upgrading it first if need be.

    It is vetted through a connection that cannot write. A reader of an older format gets an upgraded copy.
    """
    try:
        version = _vet(path) if path.exists() else 0
        if not version and not write:
            raise InputError(
                f"{path.parent}: nothing is stored here yet; run softgauge import or serve first"
            )
        database = _open(path, "rwc" if write else "ro")
        if not version:
            database.executescript(_FORMAT_1)
        elif version < FORMAT and not write:
            with closing(database) as original:
                original.backup(
                    database := sqlite3.connect("", isolation_level=None, check_same_thread=False)
                )
        for target in range(max(version, 1) + 1, FORMAT + 1):
            database.executescript(f"BEGIN; {DATABASE_STEPS[target]} PRAGMA user_version = {target}; COMMIT;")
        database.execute("PRAGMA synchronous = FULL")
        database.execute("PRAGMA journal_size_limit = 67108864")
    except sqlite3.DatabaseError as error:
        raise error_for(path, error) from None
    return database


def error_for(path: Path, error: sqlite3.DatabaseError) -> InputError:
    if isinstance(error, sqlite3.OperationalError):
        return InputError(f"{path}: {error}; check the disk's free space and the folder's permissions")
    return InputError(f"{path} is damaged ({error}) and was left as it is; restore a backup, or move it away")


def check_whole(path: Path) -> None:
    """Read every page, and refuse a database that is damaged anywhere."""
    database = _open(path, "ro")
    try:
        (verdict,) = database.execute("PRAGMA quick_check(1)").fetchone()
        if verdict != "ok":
            raise sqlite3.DatabaseError(verdict.splitlines()[-1])
    except sqlite3.DatabaseError as error:
        raise error_for(path, error) from None
    finally:
        database.close()


@contextmanager
def transaction(database: sqlite3.Connection) -> Iterator[None]:
    """Commit all or nothing. Inside another transaction, it joins that one."""
    if database.in_transaction:
        yield
        return
    database.execute("BEGIN")
    try:
        yield
        database.commit()
    except BaseException:
        database.rollback()
        raise


def _open(path: Path, mode: str) -> sqlite3.Connection:
    uri = f"{path.resolve().as_uri()}?mode={mode}"
    return sqlite3.connect(uri, uri=True, isolation_level=None, check_same_thread=False)


def _vet(path: Path) -> int:
    """Give the format of the file's tables, or 0 if it has none."""
    database = _open(path, "ro")
    try:
        (application,) = database.execute("PRAGMA application_id").fetchone()
        (version,) = database.execute("PRAGMA user_version").fetchone()
        (tables,) = database.execute("SELECT count(*) FROM sqlite_master").fetchone()
    finally:
        database.close()
    if tables and application != _APPLICATION:
        raise InputError(f"{path} is not a softgauge database; point service.state_dir at another folder")
    if version > FORMAT:
        raise InputError(f"{path} was written by a newer softgauge (format {version}); upgrade to open it")
    return int(version) if tables else 0
