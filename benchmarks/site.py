"""500 simulated sensors at one minute on the wall clock, with the OPC UA server on.

python -m benchmarks.site [MINUTES [SENSORS]]

Each has a full buffer of two weeks. All of their fine-tunes fall due in the first minute, which is the worst
case: in normal running they are spread over the hour.
"""

import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import psutil

from benchmarks.plants import prepare, site_readings, write_site
from softgauge.store import Store
from softgauge.store.models import ModelFiles
from softgauge_connectors.times import wall_clock
from tests.service.harness import MINUTE, Served
from tests.support import free_port

STORED = 20_160


def timed_call(served, path):
    started = time.perf_counter()
    response = served.http.get(path).raise_for_status()
    return time.perf_counter() - started, response


def make_due(config):
    for name in config.sensors:
        files = ModelFiles(config.service.state_dir, name)
        state, facts = files.load()
        files.save(
            {},
            state,
            facts | {"schedule": {"slot": None, "truth": 0, "rebuild": False}},
            facts["versions"]["kept"],
        )


def main(minutes=10, count=500):
    url = f"opc.tcp://127.0.0.1:{free_port()}"
    server = f'[outputs.scada]\nkind = "opcua-server"\nurl = "{url}"\nsecurity = "none"'
    total = STORED + minutes + 30
    with tempfile.TemporaryDirectory() as folder:
        path = write_site(Path(folder), count, clock="wall", more=server)
        start = (wall_clock() // MINUTE - STORED + 1) * MINUTE
        config = prepare(path, STORED, total, start)
        make_due(config)
        started = time.perf_counter()
        with Served(path) as served:
            print(f"{count} sensors: started in {time.perf_counter() - started:.0f} s")
            process, peak, cycles = psutil.Process(served.process.pid), 0, []
            first = (wall_clock() - start) // MINUTE + 1
            for minute in range(first, first + minutes):
                served.push(
                    site_readings(config.sensors, minute, minute + 1, total, start)
                ).raise_for_status()
                while wall_clock() < start + minute * MINUTE + 20_000:
                    peak = max(peak, sum(each.memory_info().rss for each in (process, *process.children())))
                    time.sleep(1)
                seconds, metrics = timed_call(served, "/metrics")
                cycles += [
                    float(line.split()[-1])
                    for line in metrics.text.splitlines()
                    if line.startswith("softgauge_cycle")
                ]
            listing = timed_call(served, "/v1/sensors")[0]
            print(f"/metrics: {seconds * 1000:.0f} ms; /v1/sensors: {listing * 1000:.0f} ms")
            worked = sum(sum(child.cpu_times()[:2]) for child in process.children())
        with Store(config.service.state_dir, write=False) as store:
            span = (start + (first - 1) * MINUTE, start + (first + minutes - 1) * MINUTE)
            qualities = Counter(
                each.quality for name in config.sensors for each in store.forecasts.between(name, *span)
            )
            jobs = store.audit.entries(action="training", limit=10**6)
    print(f"{count * minutes - qualities.total()} cycles missed in {minutes} minutes: {dict(qualities)}")
    print(f"longest cycle over all sensors: {max(cycles):.2f} s; peak memory {peak / 1e9:.2f} GB, target 2.5")
    jobs = [job for job in jobs if job.detail["outcome"] != "trained"]
    firsts = {job.subject: job.time for job in jobs}  # newest first, so each sensor's oldest stays
    took, outcomes = (
        (max(firsts.values()) - span[0]) // MINUTE,
        Counter(job.detail["outcome"] for job in jobs),
    )
    print(f"{len(firsts)} of {count} sensors fine-tuned within {took} minutes: {dict(outcomes)}")
    print(f"the workers took {worked:.0f} CPU s")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
