"""A set of labelled pellets on disk: read a real one, or write a simulated one."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from softgauge.thz.slabs import References, slab_of
from softgauge_connectors.errors import InputError
from softgauge_connectors.spectrometer import read_scan
from softgauge_connectors.spectrometer.table import TableRow, read_table, write_table
from softgauge_connectors.spectrometer.text import write_simulated
from softgauge_models.thz.constants import Constants
from softgauge_models.thz.echo import at_echo_thickness
from softgauge_models.thz.features import features_of
from softgauge_models.thz.pellets import Pellets
from softgauge_models.thz.simulation import CONTENTS, TIME, simulate


@dataclass(frozen=True)
class Experiment:
    pellets: Pellets
    constants: list[Constants]
    simulated: bool
    """Whether any scan is."""


def read_experiment(table: Path) -> Experiment:
    rows, references = read_table(table), References()
    slabs, simulated = [], False
    for row in rows:
        sample = read_scan(row.scan)
        reference = references.of(sample, row.reference)
        simulated |= sample.simulated or reference.simulated
        slabs.append(slab_of(sample, reference, row.thickness_mm))
    constants, _ = at_echo_thickness(slabs)
    # Laboratories often number the pellets of each content from 1.
    names = [f"{row.gangue_percent} {row.pellet.casefold()}" for row in rows]
    pellets = Pellets(
        np.array([features_of(scan) for scan in constants]),
        np.array([row.gangue_percent for row in rows]),
        np.unique(names, return_inverse=True)[1],
    )
    return Experiment(pellets, constants, simulated)


def write_experiment(folder: Path, pellets: int, scans: int, seed: int) -> Path:
    """Simulate the paper's contents into a new or empty folder, and give the table's path."""
    if folder.exists() and any(folder.iterdir()):
        raise InputError(f"{folder} is not empty; simulate into a new folder, so that no real scan is lost")
    for part in ("scans", "references"):
        (folder / part).mkdir(parents=True)
    rows, pressed = [], Counter[float]()
    for pellet in simulate(CONTENTS, pellets, scans, seed):
        pressed[pellet.gangue] += 1
        name = f"g{pellet.gangue:03}_p{pressed[pellet.gangue]}"
        reference = f"references/{name}.txt"
        write_simulated(folder / reference, TIME, pellet.reference)
        for number, field in enumerate(pellet.scans, start=1):
            rows.append(
                TableRow(f"scans/{name}_s{number}.txt", reference, name, pellet.thickness_mm, pellet.gangue)
            )
            write_simulated(folder / rows[-1].scan, TIME, field, pellet.thickness_mm)
    write_table(folder / "pellets.csv", rows)
    return folder / "pellets.csv"
