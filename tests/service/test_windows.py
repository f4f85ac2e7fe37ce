"""What differs on Windows, as far as it can be emulated."""

import asyncio
import os
import subprocess
import sys
from pathlib import PureWindowsPath
from types import SimpleNamespace

import psutil
import pytest

from softgauge.api import listener
from softgauge.commissioning.check_config import sections
from softgauge.config import load_config
from softgauge.store import Store
from softgauge.store.local_disk import network_kind
from softgauge_connectors.errors import InputError
from tests.peers.broker import Broker
from tests.service.harness import write_config


@pytest.mark.full
def test_check_reaches_a_broker_where_the_default_loop_cannot_watch_a_socket(tmp_path, monkeypatch):
    class Proactor(asyncio.SelectorEventLoop):
        def add_reader(self, *_):
            raise NotImplementedError

    monkeypatch.setattr(asyncio.events, "new_event_loop", Proactor)
    with Broker(tmp_path) as broker:
        config = load_config(
            write_config(tmp_path, more=f'[outputs.bus]\nkind = "mqtt"\nurl = "{broker.url}"')
        )
        findings = next(found for table, found in sections(config) if table == "outputs.bus")
    assert {finding.verdict for finding in findings} == {"ok"}


def test_a_command_writes_chinese_to_a_pipe_with_a_western_code_page():
    """`browse` prints the server's names as this does."""
    script = "from softgauge import cli; cli.app = lambda: print('精煤灰分'); cli.main()"
    done = subprocess.run(
        [sys.executable, "-c", script],
        capture_output=True,
        env=os.environ | {"PYTHONIOENCODING": "cp1252"},
        check=True,
    )
    assert done.stdout.decode().strip() == "精煤灰分"


def test_the_connections_fit_in_the_selector_loop(monkeypatch):
    monkeypatch.setattr(listener, "sys", SimpleNamespace(platform="win32"))
    assert listener.connection_limit() <= 512 - 100


def test_a_state_folder_on_a_share_is_refused_and_nothing_is_made_there(tmp_path, monkeypatch):
    mounts = [
        SimpleNamespace(mountpoint=str(tmp_path), fstype="cifs"),
        SimpleNamespace(mountpoint=str(tmp_path / "disk"), fstype="ext4"),
    ]
    monkeypatch.setattr(psutil, "disk_partitions", lambda all: mounts)
    with pytest.raises(InputError, match=r"is on a network share \(cifs\)"):
        Store(tmp_path / "state")
    assert not (tmp_path / "state").exists()
    assert [
        found[0].verdict for table, found in sections(load_config(write_config(tmp_path))) if table == "state"
    ] == ["fail"]
    with Store(tmp_path / "disk" / "state"):
        pass


@pytest.mark.parametrize(
    ("path", "kind"),
    [
        (r"\\server\share\state", "SMB"),
        (r"\\?\UNC\server\share\state", "SMB"),
        (r"\\?\C:\state", None),
        (r"C:\state", None),
    ],
)
def test_a_windows_share_is_known_by_its_path(path, kind):
    assert network_kind(PureWindowsPath(path)) == kind
