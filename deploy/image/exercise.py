"""Take the demo through training, a fine-tune, its calls, SIGTERM and a restart. It fills Numba's cache.

Usage: exercise.py SOFTGAUGE [HEALTHCHECK]
"""

import json
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any
from urllib.request import ProxyHandler, Request, build_opener

PATIENCE = 1200
SENSORS = ("ash", "underflow")

with socket.create_server(("127.0.0.1", 0)) as probe:
    ADDRESS = f"127.0.0.1:{probe.getsockname()[1]}"


def call(path: str, body: object = None) -> Any:
    data = None if body is None else json.dumps(body).encode()
    request = Request(f"http://{ADDRESS}/v1/sensors/{path}", data, {"Content-Type": "application/json"})
    with build_opener(ProxyHandler({})).open(request, timeout=60) as response:
        return json.load(response)


@contextmanager
def demo(state: str) -> Iterator[Callable[[Callable[[str], Any]], None]]:
    """Yield a function that waits until a condition has held for each sensor."""
    command = [sys.argv[1], "demo", "--listen", ADDRESS, "--state", state]
    process, deadline = subprocess.Popen(command, stdout=subprocess.DEVNULL), time.monotonic() + PATIENCE

    def wait(condition: Callable[[str], Any]) -> None:
        waiting = list(SENSORS)
        while waiting:
            if process.poll() is not None or time.monotonic() > deadline:
                sys.exit(f"the demo ended, or {waiting[0]} was not ready in {PATIENCE} s")
            with suppress(OSError):
                if condition(waiting[0]):
                    waiting.pop(0)
            time.sleep(0.3)

    try:
        yield wait
    finally:
        process.terminate()
    if process.wait(30):
        sys.exit(f"SIGTERM ended the demo with status {process.returncode}")


def what_if(sensor: str) -> Any:
    control = call(sensor)["control"]
    return call(f"{sensor}/what-if", {"input": control["input"], "values": control["limits"]})["path"]


def advises(sensor: str) -> bool:
    forecast = call(f"{sensor}/forecast")
    if forecast["advice"]:
        print({key: forecast[key] for key in ("sensor", "quality", "value", "lower", "upper", "advice")})
    return bool(forecast["advice"])


with tempfile.TemporaryDirectory() as folder:
    with demo(folder) as wait_until:
        wait_until(lambda sensor: len(call(f"{sensor}/models")["jobs"]) > 1)
        wait_until(lambda sensor: call(f"{sensor}/history")["rows"])
        wait_until(what_if)
    with demo(folder) as wait_until:
        wait_until(advises)
        for healthcheck in sys.argv[2:]:
            subprocess.run([healthcheck, f"{folder}/demo.toml"], check=True)
