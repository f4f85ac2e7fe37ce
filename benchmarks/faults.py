"""The fault campaign: every instrument lies in every way, in closed loop. Everything here is simulated.

python -m benchmarks.faults washery|unwatched|thickener|sound
"""

import copy
import sys

import numpy as np

from benchmarks.control import DAY, HISTORY, Pi, tune_pi
from softgauge.simulator import Thickener, Washery
from tests.closed_loop import Advised, run
from tests.fault_campaign import faults_of, suffer

PLANTS = ((34, 24, 14), (35, 33, 18), (36, 38, 22))
"""Seed, gain and dead time. None of them was used in designing the checks."""
SETTLE = 240
DOUBTS = {"inconsistent", "unanswered"}


def row(*cells):
    print("|", " | ".join(map(str, cells)), "|")


def head(*titles):
    row(*titles)
    row("---", *["---:"] * (len(titles) - 1))


def campaign(plants, tags, **changes):
    """Give a row for each instrument. The PI controller is tuned on the same plant, before any fault."""
    cases = {tag: [] for tag in ("none", *tags)}
    for plant in plants:
        advised = Advised(plant, HISTORY, **changes)
        run(plant, advised, SETTLE)
        move, twin = advised.sensor.settings.control.max_move, copy.deepcopy(plant)
        pi = Pi(twin, *tune_pi(twin, 2 * DAY, move), move)
        for tag, found in cases.items():
            for fault in faults_of(tag) if tag in tags else [None]:
                ours, theirs = suffer(advised, tag, fault), suffer(pi, tag, fault)
                found.append((ours, theirs, plant))
                if not ours.harmless(plant):
                    print(f"gain {plant.gain:.3g}, {tag} {fault}: {ours}", file=sys.stderr)
    head("instrument", "faults", "harmful", "most minutes wrong", "furthest", "PI: harmful", "PI: furthest")
    for tag, found in cases.items():
        harmful = [sum(not case[side].harmless(case[2]) for case in found) for side in (0, 1)]
        strayed = [max(case[side].strayed for case in found) for side in (0, 1)]
        wrong = max(ours.wrong for ours, *_ in found)
        row(tag, len(found), harmful[0], wrong, f"{strayed[0]:.2f}", harmful[1], f"{strayed[1]:.2f}")


def washeries(count=None):
    return [Washery(seed, gain=gain, dead_time=dead_time) for seed, gain, dead_time in PLANTS[:count]]


def washery():
    campaign(washeries(), Washery.noise)


def unwatched():
    campaign(washeries(1), ("clean_ash", "density", "feed_rate"), inputs=["density"], fine_tune_every="1d")


def thickener():
    campaign([Thickener(PLANTS[0][0])], Thickener.noise, fine_tune_every="1d")


def sound():
    """Thirty days with no fault. Nobody accepts a doubt, so each lasts until it clears by itself."""
    cases = [(f"washery, gain {plant.gain}", plant, {}) for plant in washeries()]
    cases += [("the first, without raw ash", washeries(1)[0], {"inputs": ["density"]})]
    cases += [("thickener", Thickener(PLANTS[0][0]), {})]
    head("plant", "smallest fault, first and last", "false doubts", "leaps doubted", "minutes", "advised")
    for name, plant, changes in cases:
        advised, codes, advice = Advised(plant, HISTORY, fine_tune_every="1d", **changes), [], []
        first = advised.sensor.status().meter_check["smallest_fault"]
        for _ in range(30 * DAY):
            advised.watch(plant.step())
            codes.append({reason.partition(":")[0] for reason in advised.issued.qualities[-1][1]})
            advice += [] if np.isnan(plant.truth) else [np.isfinite(advised.advice)]
        status = advised.sensor.status()
        doubted, leapt = (np.array([bool(each & wanted) for each in codes]) for wanted in (DOUBTS, {"jump"}))
        counts = sum(record.doubted for record in status.doubts), (np.diff(leapt * 1, prepend=0) > 0).sum()
        sizes = ", ".join(
            f"{size:.2f}" if size else "none" for size in (first, status.meter_check["smallest_fault"])
        )
        row(name, sizes, *counts, (doubted | leapt).sum(), f"{np.mean(advice):.1%}")


if __name__ == "__main__":
    {"washery": washery, "unwatched": unwatched, "thickener": thickener, "sound": sound}[sys.argv[1]]()
