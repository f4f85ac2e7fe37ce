"""Time the sift beside EMD-signal on 220-point windows, on one core, and count how often they agree."""

import csv
import time

import numpy as np

from softgauge_models.emd import decompose, split
from softgauge_models.emd.library import library_modes
from tests.support import DATA

SIZE = 220


def random_windows(count):
    noise = np.random.default_rng(0).normal(size=(count, SIZE))
    return {"noise": noise, "walk": noise.cumsum(axis=1), "quantised": np.round(0.3 * noise.cumsum(axis=1))}


def real_windows(count):
    """Give windows of each history's target, stops and dropouts included. The washery is simulated."""
    windows = {}
    for path in sorted(DATA.glob("*/history.csv")):
        _, *rows = csv.reader(path.read_text().splitlines())
        target = np.array([float(row[1]) for row in rows if row[1]])
        starts = np.random.default_rng(0).integers(len(target) - SIZE, size=count)
        windows[path.parent.name] = target[starts[:, None] + np.arange(SIZE)]
    return windows


def agrees(ours, theirs):
    return ours.shape == theirs.shape and np.abs(ours - theirs).max() <= 1e-6


def timed(function, *arguments):
    start = time.process_time()
    return function(*arguments), time.process_time() - start


def main(count=300):
    sets = real_windows(count) | random_windows(count)
    print(f"first call: {timed(decompose, sets['noise'][0])[1]:.1f} s, with the compile unless it is cached")
    library_modes(sets["noise"][0])
    split(sets["noise"], 3)
    print(f"{'windows':10} {'agree':>7} {'EMD-signal':>11} {'decompose':>10} {'ratio':>6} {'3 modes':>8}")
    for name, windows in sets.items():
        theirs, slow = timed(list, map(library_modes, windows))
        ours, fast = timed(list, map(decompose, windows))
        _, early = timed(split, windows, 3)
        print(
            f"{name:10} {np.mean(list(map(agrees, ours, theirs))):7.1%} {slow / count * 1e3:8.1f} ms"
            f" {fast / count * 1e6:7.0f} us {slow / fast:6.0f} {early / count * 1e6:5.0f} us"
        )


if __name__ == "__main__":
    main()
