"""Poll the forecast with wrk and 16 connections: beside a plain handler, and while the service trains."""

import multiprocessing
import re
import subprocess
import tempfile
import threading
from pathlib import Path
from statistics import median

import httpx
import uvicorn

from benchmarks.plants import prepare, site_readings, write_site
from tests.service.harness import Served
from tests.support import free_port, wait_for

STORED, MINUTES, ROUNDS = 20_000, 21_000, 5
_MILLISECONDS = {"us": 0.001, "ms": 1, "s": 1000}


def wrk(url):
    """Give requests a second, and the 99th percentile in milliseconds."""
    command = ["wrk", "--threads", "1", "--connections", "16", "--duration", "3s", "--latency", url]
    report = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert "Non-2xx" not in report, report
    p99 = re.search(r"99%\s+([\d.]+)(\w+)", report)
    return float(re.search(r"Requests/sec:\s+([\d.]+)", report)[1]), float(p99[1]) * _MILLISECONDS[p99[2]]


def serve_plain(bodies, port):
    from benchmarks.plain import plain_app

    uvicorn.run(plain_app(bodies), port=port, access_log=False, log_level="error")


def answers(url):
    try:
        return httpx.get(url).is_success
    except httpx.TransportError:
        return False


def while_training(served, url, rounds):
    """Keep a worker busy with one rebuild after another."""
    done = threading.Event()

    def train():
        for minute in range(STORED, MINUTES):
            served.http.post("/v1/sensors/underflow0/models/rebuild").raise_for_status()
            served.push(site_readings(["ash0", "underflow0"], minute, minute + 1, MINUTES)).raise_for_status()
            warm.set()
            if done.is_set():
                return

    warm, trainer = threading.Event(), threading.Thread(target=train)
    trainer.start()
    warm.wait()
    runs = [wrk(url) for _ in range(rounds)]
    done.set()
    trainer.join()
    return runs


def main():
    with tempfile.TemporaryDirectory() as folder:
        path, port = write_site(Path(folder), 2), free_port()
        config = prepare(path, STORED, MINUTES)
        with Served(path) as served:
            bodies = {name: served.forecast(name) for name in config.sensors}
            plain = multiprocessing.get_context("spawn").Process(
                target=serve_plain, args=(bodies, port), daemon=True
            )
            plain.start()
            wait_for(lambda: answers(f"http://127.0.0.1:{port}/openapi.json"))
            for name in config.sensors:
                urls = [
                    f"{base}/v1/sensors/{name}/forecast" for base in (served.url, f"http://127.0.0.1:{port}")
                ]
                rest, theirs = zip(*([wrk(url) for url in urls] for _ in range(ROUNDS)), strict=True)
                ours, other = (median(rate for rate, _ in runs) for runs in (rest, theirs))
                print(f"{name}: {ours:,.0f} requests/s, plain {other:,.0f}: {ours / other:.1f}x, target 2x")
            plain.terminate()
            busy = while_training(served, urls[0], ROUNDS)
    calm, loaded = (median(p99 for _, p99 in runs) for runs in (rest, busy))
    print(
        f"p99: {calm:.2f} ms at rest, {loaded:.2f} ms while training: {loaded / calm:.1f}x, target at most 2x"
    )


if __name__ == "__main__":
    main()
