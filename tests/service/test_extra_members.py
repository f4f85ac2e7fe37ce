"""A member from another package, really installed, in the real service."""

import os
import shutil
import subprocess
import sys

import pytest
from safetensors.numpy import load_file

from softgauge.config import load_config
from softgauge_connectors.errors import InputError
from tests.service.harness import Served, rows, write_config
from tests.support import ROOT


def test_an_installed_member_is_blended_checkpointed_and_restored(trained, readings):
    source, site = shutil.copytree(ROOT / "tests/member_package", trained / "source"), trained / "site"
    install = ["install", "--no-index", "--no-deps", "--no-build-isolation", "--target", site, source]
    subprocess.run([sys.executable, "-m", "pip", *install], check=True, capture_output=True)
    env = {"PYTHONPATH": os.pathsep.join([str(site), *sys.path])}
    path = write_config(trained)
    service = Served(path, env)
    path.write_text(path.read_text() + 'extra_members = ["drift", "broken"]\n')
    checkpoint = trained / "state/sensors/ash/checkpoint.safetensors"

    with service:
        service.push(rows(readings, 1440, 1600))
        forecast = service.forecast()
        assert (forecast["quality"], forecast["members"]["broken"]) == ("good", {"value": None, "weight": 0})
        assert forecast["members"]["drift"]["weight"] > 0
        assert "no licence" in service.http.get("/v1/sensors/ash").json()["member_faults"]["broken"]
        assert 'softgauge_member_failing{sensor="ash",member="broken"} 1' in service.http.get("/metrics").text
        service.http.post("/v1/sensors/ash/models/pause").raise_for_status()
    assert service.log.read_text().count("this member sits out") == 1
    saved = load_file(checkpoint)["ensemble/members/drift/miss"]
    assert saved.all()

    service.http = type(service.http)(base_url=service.url, headers=service.http.headers, timeout=200)
    with service:
        service.http.post("/v1/sensors/ash/models/resume").raise_for_status()
        assert (load_file(checkpoint)["ensemble/members/drift/miss"] == saved).all()
        service.push(rows(readings, 1600, 1601))
        members = service.forecast()["members"]
    assert members["drift"]["value"] - members["smoother"]["value"] == pytest.approx(saved[-1], abs=2e-5)
    assert "trained again" not in service.log.read_text()


def test_a_member_that_is_not_installed_is_refused_with_the_config(tmp_path):
    with pytest.raises(InputError, match="extra_members: no installed package has a member 'os:system'"):
        load_config(write_config(tmp_path, more='extra_members = ["os:system"]'))
