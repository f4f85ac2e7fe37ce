"""A live cycle, a month's replay and a fine-tune beside the plain stack, in CPU time on one core.

The data is simulated. The two sides take turns, so that both meet the same machine.
"""

import tempfile
import time
from pathlib import Path

import numpy as np
import torch

from benchmarks.plain import AshStack, DeLstm
from benchmarks.plants import prepare, simulated, site_readings, write_site
from softgauge.engine.training.trainer import in_process
from softgauge.store import Store
from softgauge.store.checkpoints import load_sensor
from softgauge_connectors.reading import Reading
from softgauge_models.networks.fine_tuning.gate import fine_tune
from tests.service.harness import MINUTE, START

STORED, LIVE, MONTH = 4320, 1200, 43_200
MINUTES = STORED + LIVE + MONTH


def cpu(work, *arguments):
    started = time.process_time()
    work(*arguments)
    return time.process_time() - started


def cycle(sensor, readings):
    """From a row's readings to the bytes that a poll returns."""
    for reading in readings:
        sensor.add(reading)
    for issued in sensor.advance(readings[0].time, learn=False):
        assert issued.forecast(0).record("%", 0).value is not None
    sensor.status()


def live(sensor, plain):
    """Give the mean seconds of our cycle, refits included, and of the plain one."""
    columns = site_readings([sensor.name], STORED, STORED + LIVE, MINUTES)
    rows = [
        [Reading(tag, int(s.time[i]), float(s.value[i])) for tag, s in columns.items()] for i in range(LIVE)
    ]
    ours, theirs = [], []
    for first in range(0, LIVE, 60):
        ours += [cpu(cycle, sensor, row) for row in rows[first : first + 60]]
        theirs += [cpu(plain, STORED + row) for row in range(first, first + 60, 6)]
    return np.mean(ours[60:]), np.mean(theirs[10:])


def month(sensor):
    sensor.add_series(site_readings([sensor.name], STORED + LIVE, MINUTES, MINUTES))
    for hour in range(STORED + LIVE + 59, MINUTES, 60):
        for _ in sensor.advance(START + hour * MINUTE, learn=False):
            pass


def tune(sensor, hours_ago):
    network, history = sensor.network, sensor.history()[: -60 * hours_ago]
    assert fine_tune(network, history, previous=None, promoted_at=None, seed=hours_ago).outcome != "skipped"


def show(what, ours, theirs, target):
    print(
        f"{what:<34}{ours * 1000:>11.2f} ms{theirs * 1000:>12.1f} ms{theirs / ours:>8.1f}x   target {target}x"
    )


def main():
    with tempfile.TemporaryDirectory() as folder:
        config = prepare(write_site(Path(folder), 2), STORED, MINUTES)
        with Store(config.service.state_dir) as store:
            now = START + (STORED - 1) * MINUTE
            ash, underflow = (
                load_sensor(config, name, store, in_process(config), now) for name in config.sensors
            )
    for sensor in (ash, underflow):
        list(sensor.advance(now, learn=False))
    stack, published, signal = AshStack(), DeLstm(), simulated("ash", MINUTES)["clean_ash"]
    print(f"{'':<34}{'softgauge':>14}{'plain':>15}")
    ours, plain_ash = live(ash, lambda row: stack.forecast(signal[row - 219 : row + 1]))
    show("ash cycle", ours, plain_ash, 10)
    forward = torch.inference_mode()(lambda _: published(torch.randn(1, 10, 5)))
    show("underflow cycle", *live(underflow, forward), 2)
    one_pass = cpu(published.one_pass, torch.randn(1440, 10, 5), torch.randn(1440, 60))
    for sensor in (ash, underflow):
        show(
            f"fine-tune, {sensor.settings.model}",
            np.mean([cpu(tune, sensor, k) for k in range(1, 8)][1:]),
            one_pass,
            5,
        )
    show("a month of ash, hour by hour", cpu(month, ash), plain_ash * MONTH, 50)
    print("The plain month is its mean cycle times 43,200.")


if __name__ == "__main__":
    main()
