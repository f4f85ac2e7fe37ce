"""A live plant in this process, fed with the simulated washery."""

from contextlib import contextmanager

from softgauge.config import load_config
from softgauge.engine.training.trainer import in_process
from softgauge.live.plant import Plant
from softgauge.store import Store
from softgauge_connectors.reading import Reading
from tests.service.harness import MINUTE, START, TAGS, washery


@contextmanager
def running(path):
    config = load_config(path)
    with Store(config.service.state_dir) as store:
        yield Plant(config, store, in_process(config))


def feed(plant, first, last, shift=0, keep_up=True, names=TAGS, leap=False):
    """Push minutes one at a time, and give the forecasts. `names` are what the config calls the tags."""
    forecasts, values = [], washery(2880)
    for minute in range(first, last):
        time = START + minute * MINUTE + shift
        plant.push(
            [Reading(name, time, values[tag][minute % 2880]) for name, tag in zip(names, TAGS, strict=True)],
            leap=leap,
        )
        forecasts += plant.cycle()
        if keep_up:
            plant.keep_up()
    return forecasts


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))
    return load_config(path)
