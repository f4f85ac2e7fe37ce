"""A small washery config, its simulated readings, and a real `softgauge serve` process."""

import os
import subprocess
import sys
from functools import cache

import httpx

from softgauge.config import load_config
from softgauge.simulator import Washery, as_series, operate
from softgauge.store import Store
from softgauge_connectors.times import iso
from tests.support import free_port, wait_for

MINUTE, HOUR, DAY = 60_000, 3_600_000, 86_400_000
START = 1_772_323_200_000  # 2026-03-01T00:00Z
TOKEN = "a-token-for-tests"
TAGS = ("clean_ash", "density", "raw_ash", "feed_rate")

CONFIG = """
[plant]
timezone = "Europe/Berlin"

[service]
listen = "127.0.0.1:{port}"
clock = "{clock}"
{service}

[tags]
clean_ash = {{ unit = "%", range = [4, 20] }}
density = {{ unit = "g/cm3", range = [1.2, 1.8] }}
raw_ash = {{ unit = "%", range = [5, 70] }}
feed_rate = {{ unit = "t/h" }}

[sensors.ash]
model = "emd-lstm"
target = "clean_ash"
inputs = ["density", "raw_ash"]
period = "{period}ms"
horizon = "{horizon}ms"
running = {{ tag = "feed_rate", above = 100 }}
network = {{ epochs = 6 }}
{more}
"""

KNOWN_LOOP = """
[sensors.ash.control]
input = "density"
direction = "raises"
setpoint = 10.9
limits = [1.36, 1.54]
max_move = 0.005
gain = 28
dead_time = "16min"
lag = "1min"
"""


def write_config(folder, *, clock="data", period=MINUTE, service="", more=""):
    """`service` adds lines to `[service]`; `more` adds lines to the sensor, and then any other tables."""
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / "plant.toml"
    fields = {"clock": clock, "period": period, "horizon": 16 * period, "service": service, "more": more}
    path.write_text(CONFIG.format(port=free_port(), **fields), encoding="utf-8")
    return path


@cache
def washery(minutes, seed=1):
    """Simulated values for each tag, one for each minute, with no stop. Copy them before changing them."""
    values = operate(Washery(seed, daily_stop=False), minutes)
    return {tag: values[tag] for tag in TAGS}


def timed(values, start=START, period=MINUTE):
    """Give values as series, with the first at `start`."""
    return as_series(values, start + (len(next(iter(values.values()))) - 1) * period, period)


def rows(readings, first, last):
    """Cut series down to the minutes from `first` up to `last`, counted from `START`."""
    span = (START + first * MINUTE - 1, START + last * MINUTE - 1)
    return {tag: series.between(*span) for tag, series in readings.items()}


def store_history(config, readings):
    with Store(load_config(config).service.state_dir) as store:
        for tag, series in readings.items():
            store.readings.merge(tag, series)


def softgauge(*arguments, env=None):
    command = [sys.executable, "-m", "softgauge", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, env=os.environ | (env or {}), check=False)


class Served:
    """Runs `softgauge serve` inside a `with` block. `http` sends the token that may do everything."""

    def __init__(self, config, env=None):
        self.config, self.log = config, config.with_name("serve.log")
        self.url = f"http://{load_config(config).service.listen}"
        self.http = httpx.Client(base_url=self.url, headers={"Authorization": f"Bearer {TOKEN}"}, timeout=200)
        self._env = os.environ | {"SOFTGAUGE_TOKEN": TOKEN} | (env or {})

    def __enter__(self):
        command = [sys.executable, "-m", "softgauge", "serve", str(self.config)]
        with self.log.open("a") as log:
            self.process = subprocess.Popen(command, stdout=log, stderr=log, env=self._env)
        try:
            wait_for(self._up, timeout=200)
        except BaseException:
            self.process.kill()
            raise
        return self

    def __exit__(self, *_):
        self.process.terminate()
        try:
            self.process.wait(60)
        finally:
            self.process.kill()
            self.http.close()

    def push(self, readings):
        """Push series, and give the response."""
        listed = [
            {"tag": tag, "time": iso(time), "value": value if good else None}
            for tag, series in readings.items()
            for time, value, good in zip(
                series.time.tolist(), series.value.tolist(), series.good, strict=True
            )
        ]
        return self.http.post("/v1/readings", json={"readings": listed})

    def forecast(self, sensor="ash"):
        return self.http.get(f"/v1/sensors/{sensor}/forecast").json()

    def _up(self):
        assert self.process.poll() is None, self.log.read_text()
        try:
            return self.http.get("/healthz").is_success
        except httpx.TransportError:
            return False
