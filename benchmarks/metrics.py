"""`/metrics` against the client library's own gauges, which are given their values for free."""

import asyncio
import tempfile
import time
from pathlib import Path

from prometheus_client import CollectorRegistry, Gauge, generate_latest
from prometheus_client.parser import text_string_to_metric_families

from softgauge.api.exposition import exposition
from softgauge.api.metrics import collect
from softgauge.config import load_config
from softgauge.engine.training.trainer import in_process
from softgauge.live.service import Service
from softgauge.store import Store
from softgauge_connectors.reading import Reading
from tests.service.harness import timed, washery, write_config

SENSOR = """
[sensors.ash-{}]
model = "emd-lstm"
target = "clean_ash"
inputs = ["density", "raw_ash", "feed_rate"]
horizon = "16min"
spec = [10.5, 11.3]
"""


def least_seconds(work):
    spent = []
    for _ in range(7):
        start = time.process_time()
        work()
        spent.append(time.process_time() - start)
    return min(spent)


def plain_registry(text):
    registry = CollectorRegistry()
    for family in text_string_to_metric_families(text):
        gauge = Gauge(family.name, family.documentation, list(family.samples[0].labels), registry=registry)
        for sample in family.samples:
            (gauge.labels(**sample.labels) if sample.labels else gauge).set(sample.value)
    return registry


async def compare(sensors, folder):
    config = load_config(write_config(folder, more="".join(map(SENSOR.format, range(1, sensors)))))
    readings = [
        Reading(tag, at, value, True)
        for tag, series in timed(washery(80)).items()
        for at, value in zip(series.time.tolist(), series.value.tolist(), strict=True)
    ]
    with Store(config.service.state_dir) as store:
        service = Service(config, store, in_process(config))
        await service.start()
        await service.push(readings)
        await service.stop()
        text = exposition(collect(service)).decode()
        registry = plain_registry(text)
        ours = least_seconds(lambda: exposition(collect(service)))
        plain = least_seconds(lambda: generate_latest(registry))
    series = sum(not line.startswith("#") for line in text.splitlines())
    print(
        f"/metrics, {sensors} sensors, {series:,} series: {ours * 1000:.2f} ms against "
        f"{plain * 1000:.2f} ms for prometheus-client, {plain / ours:.1f} times faster"
    )


if __name__ == "__main__":
    for count in (2, 50, 500):
        with tempfile.TemporaryDirectory() as scratch:
            asyncio.run(compare(count, Path(scratch)))
