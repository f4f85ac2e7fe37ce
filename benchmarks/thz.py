"""Optical constants beside thzpy: from arrays, from files, and as a whole command.

The scans are a real 0.525 mm silicon wafer, a real 0.91 mm PLA disc, and a simulated 0.15 mm film whose
echoes softgauge models and thzpy ignores. Each copy in a batch has noise of its own.
"""

import os
import subprocess
import sys
import tempfile
import time
import warnings
from dataclasses import replace
from functools import partial
from pathlib import Path

import h5py
import numpy as np
import psutil
from pydotthz import DotthzFile
from thzpy.timedomain import common_window
from thzpy.transferfunctions import uniform_slab

from softgauge_connectors.spectrometer import read_scan
from softgauge_models.thz.constants import Slab, optical_constants
from tests.models.thz_slabs import through
from tests.support import DATA

BATCH = 200
THEIR_COMMAND = """
import sys, numpy as np
from thzpy.timedomain import common_window
from thzpy.transferfunctions import uniform_slab
reference = np.loadtxt(sys.argv[2])
pairs = (common_window([np.loadtxt(path), reference], 10) for path in sys.argv[3:])
tables = [uniform_slab(0.525, *pair, all_optical_constants=True) for pair in pairs]
keys = "frequency", "refractive_index", "extinction_coefficient", "absorption_coefficient"
rows = [[*(t[key].real for key in keys), t["dielectric_constant"].real, t["dielectric_constant"].imag]
        for t in tables]
np.savetxt(sys.argv[1], np.hstack(rows).T, "%.7f", ",")
"""


def cpu_seconds():
    children = psutil.Process().cpu_times()
    return time.process_time() + children.children_user + children.children_system


def race(title, our_way, their_way, repeats):
    """Take turns, and keep each side's least CPU time."""
    spent = np.zeros((repeats, 2))
    for turn in np.ndindex(spent.shape):
        start = cpu_seconds()
        (our_way, their_way)[turn[1]]()
        spent[turn] = cpu_seconds() - start
    mine, other = 1000 * spent.min(axis=0)
    print(f"{title:34} softgauge {mine:7.1f} ms   thzpy {other:7.1f} ms   {other / mine:5.1f} times as fast")


def ours(samples, reference, thickness):
    return [found.table for found in optical_constants([Slab(s, reference, thickness) for s in samples])]


def theirs(samples, reference, thickness):
    pairs = (common_window([sample, reference], 10) for sample in samples)
    return [uniform_slab(thickness, *pair, all_optical_constants=True) for pair in pairs]


def columns(scan):
    return np.column_stack([scan.time, scan.field])


def copies(scan):
    noise = np.random.default_rng(0).normal(0, 1e-5 * np.ptp(scan.field), (BATCH, len(scan.field)))
    return [replace(scan, field=scan.field + row) for row in noise]


def load_dotthz(path):
    with DotthzFile(path, "r") as file:
        return np.array(file["scan"].datasets["Sample"])


def save(folder, scans):
    for number, scan in enumerate(scans):
        np.savetxt(folder / f"{number}.txt", columns(scan), "%.8f", "\t")
        with h5py.File(folder / f"{number}.thz", "w") as file:
            file["scan/ds1"] = columns(scan)
            file["scan"].attrs["dsDescription"] = "Sample"


def from_files(solve, load, reference, paths):
    solve([load(path) for path in paths], load(reference), 0.525)


def main():
    warnings.simplefilter("ignore")
    air, silicon = (
        read_scan(DATA / "thz" / name) for name in ("Assignment1_1000sampling.txt", "Slab5_525u.txt")
    )
    pla = read_scan(f"{DATA}/thz/PLA_DR.thz::PLA_0.91mm")
    cases = {
        "silicon": (silicon, air, 0.525),
        "PLA": (pla, pla.reference, 0.91),
        "film": (through(pla.reference, 1.7, 10, 0.15), pla.reference, 0.15),
    }
    for count, repeats in ((1, 30), (BATCH, 3)):
        for name, (sample, reference, thickness) in cases.items():
            samples = copies(sample)[:count]
            our_way = partial(ours, samples, reference, thickness)
            their_way = partial(theirs, [columns(scan) for scan in samples], columns(reference), thickness)
            race(f"{count} of {name}, from arrays", our_way, their_way, repeats)

    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        # Both sides get compiled bytecode, as they have once installed.
        compiled = os.environ | {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": scratch}
        save(folder, [air, *copies(silicon)])
        for count, repeats in ((1, 10), (BATCH, 3)):
            for suffix, load in (("thz", load_dotthz), ("txt", np.loadtxt)):
                reference, *paths = (folder / f"{number}.{suffix}" for number in range(count + 1))
                our_way = partial(from_files, ours, read_scan, reference, paths)
                their_way = partial(from_files, theirs, load, reference, paths)
                race(f"{count} of silicon, from .{suffix} files", our_way, their_way, repeats)
            out = folder / "out.csv"
            options = ["--reference", reference, "--thickness-mm", "0.525", "--out", out]
            commands = (
                ["-m", "softgauge", "thz", "constants", *options],
                ["-c", THEIR_COMMAND, out, reference],
            )
            run = partial(subprocess.run, check=True, capture_output=True, env=compiled)
            ways = (partial(run, [sys.executable, *command, *paths]) for command in commands)
            race(f"{count} of silicon, command to CSV", *ways, repeats)


if __name__ == "__main__":
    main()
