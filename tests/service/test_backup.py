import sqlite3
import stat
import sys
from contextlib import closing
from pathlib import Path
from zipfile import ZipFile

import numpy as np
import pytest

from softgauge.store import Store
from softgauge.store.backup import back_up, restore
from softgauge.store.models import ModelFiles
from softgauge.store.store import DATABASE
from softgauge_connectors.errors import InputError
from softgauge_connectors.reading import Reading
from tests.service.harness import Served, rows, softgauge, write_config


def save_model(folder, version):
    ModelFiles(folder, "ash").save(
        {version: b"%d" % version}, {"x": np.zeros(1)}, {"kept": version}, [version]
    )


def make_state(folder, value, key=None):
    with Store(folder) as store:
        store.readings.add([Reading("ash", 1000, value, True)])
    save_model(folder, int(value))
    if key:
        (folder / "certificates").mkdir()
        (folder / "certificates" / "softgauge.key").write_text(key)
    return folder


def stored(folder):
    with Store(folder, write=False) as store:
        return store.readings.series("ash").value.tolist(), ModelFiles(folder, "ash").versions()


def rewritten(backup, name, content):
    changed = backup.with_name("changed.zip")
    with ZipFile(backup) as old, ZipFile(changed, "w") as new:
        for each in old.namelist():
            if each != name or content is not None:
                new.writestr(each, content if each == name else old.read(each))
    return changed


@pytest.fixture
def backup(tmp_path):
    return back_up(make_state(tmp_path / "old", 1.0, "old key"), tmp_path)


def test_a_restore_brings_everything_back_and_keeps_what_it_displaces(tmp_path, backup):
    state = make_state(tmp_path / "new", 2.0, "new key")
    aside = restore(state, backup, "someone")
    assert stored(state) == ([1.0], [1])
    assert stored(aside) == ([2.0], [2])
    assert (state / "certificates" / "softgauge.key").read_text() == "old key"
    assert (aside / "certificates" / "softgauge.key").read_text() == "new key"
    with Store(state) as store:
        assert [(entry.who, entry.action) for entry in store.audit.entries()] == [("someone", "restore")]
    with closing(sqlite3.connect(state / DATABASE)) as database:
        assert database.execute("PRAGMA journal_mode").fetchone() == ("wal",)


def test_a_backup_with_no_certificate_leaves_the_present_one(tmp_path):
    backup = back_up(make_state(tmp_path / "old", 1.0), tmp_path / "b.zip")
    state = make_state(tmp_path / "new", 2.0, "new key")
    restore(state, backup, "someone")
    assert (state / "certificates" / "softgauge.key").read_text() == "new key"


def test_only_the_owner_can_read_the_private_key(tmp_path, backup):
    assert restore(tmp_path / "new", backup, "someone") is None
    for path in (backup, tmp_path / "new" / "certificates" / "softgauge.key"):
        assert sys.platform == "win32" or stat.S_IMODE(path.stat().st_mode) == 0o600


def test_a_backup_holds_what_is_committed_while_a_writer_is_at_work(tmp_path):
    with Store(make_state(tmp_path / "old", 1.0)) as store:
        store.readings.add([Reading("ash", 2000, 2.0, True)])
        with store.transaction():
            store.readings.add([Reading("ash", 3000, 3.0, True)])
            backup = back_up(store.folder, tmp_path)
    restore(tmp_path / "new", backup, "someone")
    assert stored(tmp_path / "new")[0] == [1.0, 2.0]


@pytest.mark.parametrize("reads_before", [1, 2])
def test_a_promotion_during_a_backup_leaves_a_checkpoint_with_its_network(
    tmp_path, monkeypatch, reads_before
):
    state, reads, read = make_state(tmp_path / "old", 1.0), [], Path.read_bytes

    def promote_meanwhile(path):
        reads.append(content := read(path))
        if len(reads) == reads_before:
            save_model(state, 2)
        return content

    with monkeypatch.context() as patch:
        patch.setattr(Path, "read_bytes", promote_meanwhile)
        backup = back_up(state, tmp_path)
    restore(tmp_path / "new", backup, "someone")
    files = ModelFiles(tmp_path / "new", "ash")
    assert files.versions() == [files.load()[1]["kept"]] == [2]


def test_a_backup_overwrites_nothing_and_leaves_nothing_when_it_fails(tmp_path, backup):
    before = sorted(tmp_path.iterdir())
    with pytest.raises(InputError, match="exists already"):
        back_up(tmp_path / "old", backup)
    with pytest.raises(InputError, match="there is no folder"):
        back_up(tmp_path / "old", tmp_path / "missing" / "b.zip")
    with pytest.raises(InputError, match="nothing is stored"):
        back_up(tmp_path / "empty", tmp_path / "b.zip")
    assert sorted(tmp_path.iterdir()) == before


def cut_short(backup):
    backup.write_bytes(backup.read_bytes()[:-200])
    return backup


def flipped(backup):
    content = bytearray(backup.read_bytes())
    content[len(content) // 2] ^= 0xFF
    backup.write_bytes(content)
    return backup


def from_a_newer_release(backup):
    with ZipFile(backup) as archive:
        content = bytearray(archive.read(DATABASE))
    content[60:64] = (99).to_bytes(4)  # SQLite's user_version
    return rewritten(backup, DATABASE, bytes(content))


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (cut_short, "is damaged"),
        (flipped, "is damaged"),
        (from_a_newer_release, "the database in .*changed.zip was written by a newer softgauge"),
        (lambda backup: rewritten(backup, DATABASE, None), "is not a softgauge backup"),
        (lambda backup: rewritten(backup, DATABASE, b"text" * 500), "the database in .* is damaged"),
        (lambda backup: rewritten(backup, DATABASE, b""), "the database in .* is empty"),
    ],
)
def test_a_bad_backup_changes_nothing(tmp_path, backup, spoil, message):
    state = make_state(tmp_path / "new", 2.0)
    with pytest.raises(InputError, match=message):
        restore(state, spoil(backup), "someone")
    assert stored(state) == ([2.0], [2])
    assert [path.name for path in state.iterdir() if path.is_dir()] == ["sensors"]


@pytest.mark.full
def test_a_service_restored_from_a_live_backup_forecasts_as_the_first_does(trained, readings):
    first, second = write_config(trained), write_config(trained / "elsewhere")
    with Served(first) as served:
        served.push(rows(readings, 1440, 1445)).raise_for_status()
        assert softgauge("backup", first, trained / "b.zip").returncode == 0
        assert "in use by another softgauge process" in softgauge("restore", first, trained / "b.zip").stderr
        served.push(rows(readings, 1445, 1450)).raise_for_status()
        expected = served.forecast()
    assert softgauge("restore", second, trained / "b.zip").returncode == 0
    with Served(second) as served:
        served.push(rows(readings, 1445, 1450)).raise_for_status()
        assert expected["quality"] == "good"
        assert served.forecast() == expected
