"""The two shared histories, read and checked as the service would, for the accuracy test and benchmark."""

import numpy as np

from softgauge.cli.files import Files, read_files
from softgauge.config import load_config
from softgauge.engine.intake.running import STOPPED
from softgauge.engine.replay import checked_rows
from softgauge.library.moments import parse_time
from softgauge_connectors.history.options import Options
from tests.support import DATA

STARTS = {"thickener": "2019-01-01", "washery": "2026-03-11"}


def load(plant):
    """Give the config, its sensor's name, the readings, and the time from which forecasts are scored."""
    config = load_config(DATA / plant / "plant.toml")
    readings = read_files(config, Files([DATA / plant / "history.csv"], Options()))
    return config, next(iter(config.sensors)), readings, parse_time(STARTS[plant], config.plant.timezone)


def member_rows(plant):
    """Give the rows as members see them, which are learnable, which are scored, and the horizon."""
    config, name, readings, start = load(plant)
    settings, (_, block) = config.sensors[name], checked_rows(config, name, readings)
    rows = block.table[:, : 1 + len(settings.inputs)].copy()
    rows[block.state == STOPPED] = np.nan
    return rows, block.learnable, block.stamps * settings.period >= start, settings.steps
