"""Simulated pellets on disk, and calibrations made from them."""

from dataclasses import replace
from functools import cache

from softgauge.thz.experiment import read_experiment, write_experiment
from softgauge.thz.measure import save_calibration
from softgauge.thz.refusals import Refusals
from softgauge_models.thz.calibrating import calibrate
from softgauge_models.thz.mixing import Physics


@cache
def laboratory(root):
    """Give a folder of scans with `simulated.cal`, and with `real.cal` and `air.txt`, which pass for real."""
    folder = root / "laboratory"
    pellets = read_experiment(write_experiment(folder, pellets=4, scans=2, seed=1), Refusals()).pellets
    made = calibrate("mixing-law", pellets, Physics(), 0, simulated=True)
    save_calibration(folder / "simulated.cal", made)
    save_calibration(folder / "real.cal", replace(made, facts=replace(made.facts, simulated=False)))
    (folder / "air.txt").write_bytes(unmarked(folder / "references" / "g015_p1.txt"))
    return folder


def unmarked(path):
    """Give a simulated file without the line that says so."""
    return path.read_bytes().partition(b"\n")[2]
