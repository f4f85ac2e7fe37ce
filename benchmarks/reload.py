"""Reload a site of simulated sensors on the wall clock, and count the cycles that the others miss.

python -m benchmarks.reload [SENSORS [SECONDS]]

A row closes every SECONDS, far oftener than in a plant, so that a delay shows. Each reload is sent just
before a row closes. One edit drops an input, so that a model is trained while the old one serves.
"""

import sys
import tempfile
import threading
import time
from collections import defaultdict
from pathlib import Path

import orjson

from benchmarks.plants import prepare, sensor_names, site_readings, write_site
from softgauge import Client
from softgauge.store.models import ModelFiles
from softgauge_connectors.times import iso, wall_clock
from tests.service.harness import TOKEN, Served

STORED, ROWS = 2880, 16
EDITS = {
    "nothing": ("", ""),
    "one sensor's `spec`": ("[sensors.ash0]\n", "[sensors.ash0]\nspec = [10, 12]\n"),
    "one sensor's inputs": (", 'ash0_density_setpoint']", "]"),
    "one sensor's name": ("[sensors.underflow0]\n", '[sensors.paste]\nwas = "underflow0"\n'),
}
EDITED = {"ash0", "underflow0", "paste"}


def pause(config):
    """Copied sensors would all fine-tune at the start, which `benchmarks.site` measures."""
    for name in config.sensors:
        files = ModelFiles(config.service.state_dir, name)
        state, metadata = files.load()
        metadata["versions"]["paused"] = True
        files.save({}, state, metadata, metadata["versions"]["kept"])


def listen(served, heard):
    """Note when each forecast arrives, and its quality."""
    with served.http.stream("GET", "/v1/stream") as stream:
        for line in stream.iter_lines():
            if line.startswith("data: "):
                event = orjson.loads(line[6:])
                heard[event["issued_at"]][event["sensor"]] = (wall_clock(), event["quality"])


def main(count=500, seconds=5):
    period, names = seconds * 1000, sensor_names(count)
    with tempfile.TemporaryDirectory() as folder:
        path = write_site(Path(folder), count, clock="wall", period=period)
        start = (wall_clock() // period - STORED) * period
        pause(prepare(path, STORED, STORED + 500, start))
        heard, took = defaultdict(dict), {}
        with Served(path) as served, Client(served.url, TOKEN) as client:
            pushed, first = STORED, (wall_clock() - start) // period + 3
            threading.Thread(target=listen, args=(served, heard), daemon=True).start()
            for row in range(first, first + ROWS):
                served.push(
                    site_readings(names, pushed, row + 1, STORED + 500, start, period)
                ).raise_for_status()
                pushed, closes = row + 1, start + row * period + period // 10
                time.sleep(max(0, closes - 200 - wall_clock()) / 1000)
                if edit := dict(zip(range(first + 4, first + ROWS, 3), EDITS, strict=True)).get(row):
                    path.write_text(path.read_text().replace(*EDITS[edit]))
                    began = time.perf_counter()
                    client.reload()
                    took[edit] = (row, time.perf_counter() - began)
            time.sleep(seconds)
            serving = client.models("ash0").serving
    others = set(names) - EDITED
    print("| the edit | the reload took | cycles of the others that were missed | their latest forecast |")
    print("| --- | --- | --- | --- |")
    for edit, (row, spent) in {"no reload": (first + 1, None), **took}.items():
        times = [start + each * period for each in range(row, row + 3)]
        missed = sum(heard[iso(at)].get(name, (0, "bad"))[1] == "bad" for at in times for name in others)
        late = max(
            when - at - period // 10
            for at in times
            for name, (when, _) in heard[iso(at)].items()
            if name in others
        )
        cells = (
            edit,
            f"{spent:.2f} s" if spent else "",
            f"{missed} of {3 * len(others):,}",
            f"{late / 1000:.2f} s",
        )
        print(f"| {' | '.join(cells)} |")
    own = [
        heard[iso(start + row * period)].get("ash0", (0, "missed"))[1]
        for row in range(first + 1, first + ROWS)
    ]
    print(f"\n{count} simulated sensors, with a row every {seconds} s and fine-tuning paused.")
    print("A forecast is timed from the close of its row, and a bad one counts as missed.")
    good = f"good in {own.count('good')} of {len(own)} rows"
    print(f"The sensor whose inputs changed was {good}, and went from version 1 to version {serving}.")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
