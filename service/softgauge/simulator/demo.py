"""The plants with a past, running beside the service that forecasts them."""

import asyncio
import csv
import json
import logging
import threading
from collections.abc import Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from importlib.resources import files
from pathlib import Path
from typing import Any

from softgauge.config import Config, load_config
from softgauge.examples.follow_advice import follow
from softgauge.simulator import Fault, Thickener, Washery, as_series, operate
from softgauge.simulator.sampled import SampledWashery
from softgauge.simulator.server import serve_plants
from softgauge.store import Store
from softgauge_connectors.errors import InputError
from softgauge_connectors.reading import Series
from softgauge_connectors.settings import suggest
from softgauge_connectors.times import iso, wall_clock

PERIOD = 1000
PAST = 4 * 1440 + 180
"""Minutes of history. It ends three hours after the washery's daily stop."""


class Simulation:
    """The plants on an OPC UA server, in a thread that ends with the process."""

    def __init__(self, url: str, period: int, seed: int, faults: Sequence[str] = ()) -> None:
        """Each of `faults`, such as `clean_ash=step -1`, begins where the past ends."""
        self._url, self._period = url, period
        self._plants = Washery(seed), Thickener(seed), SampledWashery(seed + 1)
        prefixes = dict(zip(self._plants, ("", "", "line2_"), strict=True))
        past = {
            prefixes[plant] + tag: values
            for plant in prefixes
            for tag, values in operate(plant, PAST).items()
        }
        instruments = {prefixes[plant] + tag: (plant, tag) for plant in prefixes for tag in plant.noise}
        for name, _, text in (fault.partition("=") for fault in faults):
            if name not in instruments:
                raise InputError(f"--fault: there is no instrument {name!r}; {suggest(name, instruments)}")
            plant, tag = instruments[name]
            plant.faults[tag] = Fault.parse(text)
        self._loop = asyncio.new_event_loop()
        threading.Thread(target=self._loop.run_forever, name="simulator", daemon=True).start()
        logging.getLogger("asyncua").setLevel(logging.ERROR)
        started: Future[int] = Future()
        serving = serve_plants(self._plants, url, period, lambda: started.set_result(wall_clock()))
        self.running = asyncio.run_coroutine_threadsafe(serving, self._loop)
        either: list[Future[Any]] = [started, self.running]
        if self.running in wait(either, return_when=FIRST_COMPLETED).done:
            raise InputError(f"{url}: {self.running.exception()}")
        self.history: dict[str, Series] = as_series(past, started.result() // period * period, period)

    def write_history(self, path: Path) -> None:
        times = map(iso, next(iter(self.history.values())).time.tolist())
        with path.open("w", newline="", encoding="utf-8") as file:
            writer = csv.writer(file)
            writer.writerow(["time", *self.history])
            writer.writerows(
                zip(times, *(s.value.round(5).tolist() for s in self.history.values()), strict=True)
            )

    def store_history(self, config: Config) -> None:
        """Give a state folder its past, unless it has one from an earlier run."""
        with Store(config.service.state_dir) as store:
            if not store.readings.tags():
                for tag in config.tags.keys() & self.history.keys():
                    store.readings.merge(tag, self.history[tag])

    def close_loops(self, config: Config, service_url: str) -> None:
        """Run the example client for each plant."""
        for plant, name in zip(self._plants, config.sensors, strict=True):
            forecast = f"{service_url}/v1/sensors/{name}/forecast"
            node = f"ns=2;s={plant.name}.{plant.input}_remote"
            client = follow(forecast, self._url, node, self._period / 5000)
            asyncio.run_coroutine_threadsafe(client, self._loop)


def write_config(folder: Path, listen: str, url: str) -> Config:
    text = files("softgauge.simulator").joinpath("demo.toml").read_text(encoding="utf-8")
    for default, chosen in (("127.0.0.1:8000", listen), ("opc.tcp://127.0.0.1:4840", url)):
        text = text.replace(json.dumps(default), json.dumps(chosen))
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "demo.toml").write_text(text, encoding="utf-8")
    return load_config(folder / "demo.toml")
