"""schemathesis over the OpenAPI document of a trained service with a control loop."""

import subprocess
import sys

import pytest

from tests.service.harness import KNOWN_LOOP, TOKEN, Served, write_config

REAL_NAMES = '[parameters]\n"path.name" = "ash"\n"path.tag" = "clean_ash"\n'


@pytest.mark.full
def test_no_request_gets_a_500(trained):
    (trained / "schemathesis.toml").write_text(
        REAL_NAMES + '[checks.not_a_server_error]\nexpected-statuses = ["2xx", "4xx", 503]\n'
    )
    with Served(write_config(trained, more=KNOWN_LOOP)) as served:
        command = [sys.executable, "-c", "from schemathesis.cli import schemathesis; schemathesis()"]
        command += ["run", f"{served.url}/openapi.json", "--checks", "not_a_server_error", "--seed", "1"]
        command += ["--header", f"Authorization: Bearer {TOKEN}", "--exclude-path", "/v1/stream"]
        command += ["--max-examples", "30", "--phases", "coverage,fuzzing", "--request-timeout", "200"]
        done = subprocess.run(command, cwd=trained, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    log = served.log.read_text()
    assert "Traceback" not in log
    assert TOKEN not in log + done.stdout
