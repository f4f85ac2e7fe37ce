"""The package as a user gets it: built from the repository into a wheel, and run away from the checkout."""

import subprocess
import sys
import sysconfig
import venv
from contextlib import suppress
from pathlib import Path

import httpx
import pytest

from tests.support import ROOT, free_port, program, wait_for


@pytest.mark.full
@pytest.mark.timeout(600)
def test_the_demo_runs_from_an_installed_wheel(tmp_path):
    program("git")
    pip = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]
    build = ["wheel", "--no-deps", "--no-build-isolation", "--wheel-dir", tmp_path, f"git+{ROOT.as_uri()}"]
    subprocess.run([*pip, *build], check=True)
    venv.create(tmp_path / "env")
    paths = sysconfig.get_paths(vars={"base": tmp_path / "env"})
    scripts = Path(paths["scripts"])
    install = ["--python", scripts / "python", "install", "--no-deps", *tmp_path.glob("*.whl")]
    subprocess.run([*pip, *install], check=True)
    # The libraries are borrowed from this environment. Its links to the checkout are not.
    (Path(paths["purelib"]) / "libraries.pth").write_text(sysconfig.get_path("purelib"))
    url = f"http://127.0.0.1:{free_port()}"

    def trained():
        assert demo.poll() is None, (tmp_path / "log").read_text()
        with suppress(httpx.TransportError):
            sensors = httpx.get(f"{url}/v1/sensors").json()["sensors"]
            return [sensor["quality"] for sensor in sensors] == ["good"] * 3

    with (tmp_path / "log").open("w") as log:
        command = [scripts / "softgauge", "demo", "--listen", url.removeprefix("http://")]
        demo = subprocess.Popen(command, cwd=tmp_path, stdout=log, stderr=log)
    try:
        wait_for(trained, timeout=480)
        assert httpx.get(url).is_success
    finally:
        demo.terminate()
        assert demo.wait(60) == 0
    assert url in (tmp_path / "log").read_text()
