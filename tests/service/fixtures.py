"""Simulated readings and a trained state, for the service's tests and the end-to-end ones."""

import shutil

import pytest

from softgauge.config import load_config
from softgauge.engine.training.trainer import in_process
from softgauge.live.commands import train_now
from softgauge.live.plant import Plant
from softgauge.store import Store
from tests.service.harness import rows, store_history, timed, washery, write_config


@pytest.fixture(scope="session")
def readings():
    """Two simulated days. The `trained` state holds the first of them, minutes 0 to 1439."""
    return timed(washery(2880))


@pytest.fixture(scope="session")
def trained_state(tmp_path_factory, readings):
    path = write_config(tmp_path_factory.mktemp("trained"))
    store_history(path, rows(readings, 0, 1440))
    config = load_config(path)
    with Store(config.service.state_dir) as store:
        train_now(Plant(config, store, in_process(config)), "ash")
    return config.service.state_dir


@pytest.fixture
def trained(tmp_path, trained_state):
    """A folder with a trained state of its own. Add a config with `write_config(trained)`."""
    shutil.copytree(trained_state, tmp_path / "state")
    return tmp_path
