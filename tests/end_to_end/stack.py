"""What deploy/compose.yml starts, as processes on loopback: its own commands and files, with no engine."""

import json
import os
import subprocess
import sys
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from types import SimpleNamespace

import httpx

from tests.support import ROOT, free_port, program, wait_for

DEPLOY = ROOT / "deploy"
SECRETS = {"SOFTGAUGE_TOKEN": "writer", "SOFTGAUGE_READ_TOKEN": "reader", "GRAFANA_PASSWORD": "admin"}


def compose_config(secrets):
    command = [program("docker-compose"), "-f", DEPLOY / "compose.yml", "--env-file", os.devnull]
    environment = {name: value for name, value in os.environ.items() if name not in SECRETS} | secrets
    return subprocess.run(
        [*command, "config", "--format", "json"], env=environment, capture_output=True, text=True, check=False
    )


def replaced(text, changes):
    for old, new in changes.items():
        text = text.replace(old, str(new))
    return text


def prometheus_config(folder, address="127.0.0.1:8000"):
    (folder / "token").write_text(SECRETS["SOFTGAUGE_READ_TOKEN"])
    changes = {
        "softgauge:8000": address,
        "/run/secrets/read_token": folder / "token",
        "alerts.yml": DEPLOY / "prometheus" / "alerts.yml",
    }
    path = folder / "prometheus.yml"
    path.write_text(replaced((DEPLOY / "prometheus" / "prometheus.yml").read_text(), changes))
    return path


def answers(url):
    with suppress(httpx.TransportError):
        return httpx.get(url).is_success


@contextmanager
def running(command, **options):
    with subprocess.Popen(command, **options) as process:
        try:
            yield process
        finally:
            process.terminate()


@contextmanager
def stack(folder):
    services = json.loads(compose_config(SECRETS).stdout)["services"]
    service, prometheus, plant, output = (f"127.0.0.1:{free_port()}" for _ in range(4))
    changes = {
        "/var/lib/softgauge": folder,
        "/etc/softgauge": folder,
        "/past/": f"{folder}/",
        "0.0.0.0:8000": service,
        "simulator:4840": plant,
        "softgauge:4841": output,
        "fine_tune_every": "network = { epochs = 2 }\nfine_tune_every",
    }
    (folder / "plant.toml").write_text(replaced((DEPLOY / "plant.toml").read_text(), changes))
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"

    def start(name):
        settings = services[name]
        command = [*(settings["entrypoint"] or ["softgauge"]), *settings["command"]]
        environment = os.environ | settings.get("environment", {}) | {"PATH": path}
        return started.enter_context(running([replaced(part, changes) for part in command], env=environment))

    with ExitStack() as started:
        start("simulator")
        healthy = [replaced(part, changes) for part in services["simulator"]["healthcheck"]["test"][1:]]
        wait_for(lambda: subprocess.run(healthy, check=False).returncode == 0)
        process = start("softgauge")
        options = [
            f"--config.file={prometheus_config(folder, service)}",
            f"--storage.tsdb.path={folder / 'metrics'}",
            f"--web.listen-address={prometheus}",
        ]
        started.enter_context(running([program("prometheus"), *options]))
        wait_for(lambda: process.poll() is not None or answers(f"http://{service}/readyz"), timeout=500)
        assert process.poll() is None
        yield SimpleNamespace(url=f"http://{service}", prometheus=f"http://{prometheus}", folder=folder)
