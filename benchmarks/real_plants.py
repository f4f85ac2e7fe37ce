"""Backtest the real plants of the test data, and score them as its `bench/plants.py` does.

A backtest is kept under `build/`, by a checksum of the code, so that several tables can share it.
"""

import importlib
import pickle
import sys
import time
import zlib
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

from softgauge.backtest.run import backtest_sensors
from softgauge.cli.files import Files, read_files
from softgauge.config import load_config
from softgauge.library.moments import parse_time
from softgauge_connectors.history.options import Options
from tests.support import DATA

ROOT = Path(__file__).parents[1]
PLANTS = sorted(path.parent.name for path in DATA.glob("plants/*/plant.toml"))


def scorer(name):
    sys.path.append(str(DATA.parent / "bench"))
    return importlib.import_module(name)


@cache
def _checksum():
    sources = sorted([*ROOT.glob("models/**/*.py"), *ROOT.glob("service/softgauge/engine/**/*.py")])
    return zlib.crc32(b"".join(path.read_bytes() for path in sources))


def replay(folder, start):
    """Give the backtest of a folder's one sensor, and its CPU seconds."""
    config = load_config(folder / "plant.toml")
    readings = read_files(config, Files([folder / "history.csv"], Options()))
    start, began = parse_time(start, config.plant.timezone), time.process_time()
    return backtest_sensors(config, list(config.sensors), readings, start)[0], time.process_time() - began


@dataclass
class Scored:
    """One backtest, with the scorer's origins and their raw readings."""

    result: object
    seconds: float
    truth: pd.DataFrame
    last: np.ndarray
    peers: pd.DataFrame

    @classmethod
    def of(cls, plant):
        kept = ROOT / "build" / f"{_checksum():08x}-{plant}.pickle"
        if not kept.exists():
            kept.parent.mkdir(exist_ok=True)
            folder = DATA / "plants" / plant
            kept.write_bytes(pickle.dumps(replay(folder, (folder / "start.txt").read_text().strip())))
        raw = scorer("plants").load(DATA / "plants" / plant)
        peers = pd.read_csv(DATA / "plants" / plant / "peers.csv", index_col=["peer", "step"])[
            "mae"
        ].unstack()
        truth = raw.scored()
        return cls(*pickle.loads(kept.read_bytes()), truth, raw.target[truth.index].to_numpy(), peers)

    @property
    def best_peer(self):
        return np.log(self.peers).mean(axis=1).idxmin()

    def at_origins(self, values):
        return pd.DataFrame(values, pd.to_datetime(self.result.times, unit="ms")).reindex(self.truth.index)

    def ratio(self, paths, peer=None):
        """Give the MAE over a peer's, as a geometric mean over the steps. Silence is the last value."""
        said = self.at_origins(paths[:, self.truth.columns - 1]).to_numpy()
        errors = np.abs(np.where(np.isnan(said), self.last[:, None], said) - self.truth.to_numpy())
        return geometric_mean(errors.mean(axis=0) / self.peers.loc[peer or self.best_peer])

    def good_and_coverage(self):
        result = self.result
        good = self.at_origins(result.quality)[0] == "good"
        bounds = (self.at_origins(each[:, -1])[0] for each in (result.lower, result.upper))
        return good.mean(), self.truth.iloc[:, -1].between(*bounds)[good].mean()


def geometric_mean(values):
    return float(np.exp(np.log(np.asarray(values, float)).mean()))


def with_mean(rows):
    """Add a row with the geometric mean of each column of ratios."""
    table = pd.DataFrame(rows).T.infer_objects().select_dtypes(float)
    return rows | {"**geometric mean**": {column: geometric_mean(table[column]) for column in table}}


def markdown(rows, corner=""):
    """Print a table from a mapping of each row's title to its cells, by column."""
    columns = list(dict.fromkeys(column for cells in rows.values() for column in cells))
    lines = [[corner, *columns], ["---"] * (1 + len(columns))]
    lines += [[title, *(cells.get(column, "") for column in columns)] for title, cells in rows.items()]
    for line in lines:
        print("|", " | ".join(f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in line), "|")
