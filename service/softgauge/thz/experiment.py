"""A set of labelled pellets on disk: read a real one, or write a simulated one."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from softgauge.thz.refusals import Refusals
from softgauge.thz.slabs import References, slab_of
from softgauge_connectors.errors import InputError
from softgauge_connectors.spectrometer import read_scan
from softgauge_connectors.spectrometer.table import TableRow, read_table, write_table
from softgauge_connectors.spectrometer.text import write_simulated
from softgauge_models.thz.constants import Constants, Slab
from softgauge_models.thz.echo import MOST_DISAGREEMENT, at_echo_thickness
from softgauge_models.thz.features import Scans
from softgauge_models.thz.pellets import Pellets
from softgauge_models.thz.simulation import CONTENTS, TIME, simulate


@dataclass(frozen=True)
class Experiment:
    pellets: Pellets
    constants: list[Constants]
    simulated: bool
    """Whether any scan is."""
    overruled: list[str]
    """A line for each scan whose echo is far from its stated thickness."""

    @property
    def references(self) -> int:
        return len({each.pair.reference.name for each in self.constants})


def read_experiment(table: Path, refusals: Refusals) -> Experiment:
    """Read the scans of a table. One that cannot be measured is left out, and noted in `refusals`."""
    references = References()

    def work(rows: Sequence[TableRow]) -> list[tuple[TableRow, Slab, Constants, Scans, bool]]:
        samples = [read_scan(row.scan) for row in rows]
        beams = [references.of(scan, row.reference) for scan, row in zip(samples, rows, strict=True)]
        slabs = list(map(slab_of, samples, beams, (row.thickness_mm for row in rows)))
        found = at_echo_thickness(slabs)[0]
        simulated = [scan.simulated or beam.simulated for scan, beam in zip(samples, beams, strict=True)]
        return list(zip(rows, slabs, found, (Scans.of([each]) for each in found), simulated, strict=True))

    rows, slabs, constants, scans, simulated = zip(*refusals.spare(work, read_table(table)), strict=True)
    # Laboratories often number the pellets of each content from 1.
    names = [f"{row.gangue_percent} {row.pellet.casefold()}" for row in rows]
    pellets = Pellets(
        **vars(Scans.joined(scans)),
        gangue=np.array([row.gangue_percent for row in rows]),
        pellet=np.unique(names, return_inverse=True)[1],
    )
    overruled = [
        f"{found.name}: its echo gives {found.pair.thickness_mm:.3f} mm, which is used, and not the stated "
        f"{slab.thickness_mm:g}; measure the pellet again"
        for slab, found in zip(slabs, constants, strict=True)
        if abs(found.pair.thickness_mm / slab.thickness_mm - 1) > MOST_DISAGREEMENT
    ]
    return Experiment(pellets, list(constants), any(simulated), overruled)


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
