"""The gangue models on simulated pellets: `accuracy`, `interval` or `paper`.

The models were designed on seeds under 1000.
"""

import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.markdown import table
from softgauge.thz.experiment import read_experiment, write_experiment
from softgauge.thz.measure import measure, observe
from softgauge.thz.refusals import Refusals
from softgauge_connectors.spectrometer import Scan
from softgauge_models.thz.calibrating import calibrate
from softgauge_models.thz.evaluation import PUBLISHED, SPECTRUM_PLS, cross_validate, evaluate, spelled_out
from softgauge_models.thz.fitting import fit
from softgauge_models.thz.mixing import Physics
from softgauge_models.thz.pellets import Pellets
from softgauge_models.thz.regressors import predict
from softgauge_models.thz.simulation import CONTENTS, TIME, simulate
from tests.models.thz_damp import simulate_damp
from tests.models.thz_pressed import pressed

SEEDS = range(1001, 1011)
PHYSICS = Physics()


def beyond(model, known, rich):
    """Give the RMSE on richer pellets than the model was trained on."""
    both = Pellets(*map(np.concatenate, zip(vars(known).values(), vars(rich).values(), strict=True)))
    model, both, physics = spelled_out(model, both, PHYSICS)
    new = np.arange(len(both.gangue)) >= len(known.gangue)
    found = predict(model, fit(model, both[~new], physics, 0), both[new])
    return np.sqrt(np.mean((found.clip(0, 100) - rich.gangue) ** 2))


def errors(model, seed):
    dry, damp = pressed(seed, 5, 5), pressed(seed, 5, 5, laboratory=simulate_damp)
    rich = pressed(seed + 1000, 4, 2, (40, 45, 50, 55, 60))
    first, second = (cross_validate(model, each, PHYSICS, 0) for each in (dry, damp))
    return {
        "five folds by pellet": first.rmse,
        "the same, from a pellet's five scans": first.averaged.rmse,
        "seven training pellets": cross_validate(model, dry, PHYSICS, 0, 7).rmse,
        "trained on 0 to 30 %, tested on 40 to 60 %": beyond(model, dry, rich),
        "the same, with no pure gangue": beyond(model, dry.mixtures, rich),
        "damp pellets, five folds by pellet": second.rmse,
        "the same, from five scans": second.averaged.rmse,
    }


def accuracy():
    models = ("emt-pinn", "mixing-law", SPECTRUM_PLS, "pls", PUBLISHED)
    found = [[errors(model, seed) for seed in SEEDS] for model in models]

    def cell(runs, case):
        values = [run[case] for run in runs]
        return f"{np.mean(values):.2f} ± {np.std(values, ddof=1) / np.sqrt(len(values)):.2f}"

    table(["RMSE, points", *models], [[case, *(cell(runs, case) for runs in found)] for case in found[0][0]])


def interval():
    """Each calibration measures new pellets as `predict` does. `cut` ends the scans before their echo."""
    mixed, rich = CONTENTS[:-1], (35, 40, 45, 50, 55, 60)
    cases = {
        "0 to 30 %, one scan": {"pellets": 10},
        "the mean of five scans": {"scans": 5},
        "damp pellets, one scan": {"laboratory": simulate_damp, "pellets": 5},
        "35 to 60 %": {"contents": rich, "pellets": 5},
        "thickness stated 4 % high": {"stated": 1.04},
        "10 % high": {"stated": 1.1},
        "25 % high, out of the echo's reach": {"stated": 1.25},
        "no echo": {"cut": True},
        "no echo, 2 % low": {"cut": True, "stated": 0.98},
        "no echo, 5 % high": {"cut": True, "stated": 1.05},
    }
    calibrations = {
        (laboratory, seed): calibrate(
            "emt-pinn", pressed(seed, 5, 5, laboratory=laboratory), PHYSICS, 0, simulated=False
        )
        for laboratory in (simulate, simulate_damp)
        for seed in SEEDS
    }

    def results(seed, laboratory=simulate, contents=mixed, pellets=3, scans=1, stated=1.0, cut=False):
        kept = slice(870 if cut else None)
        for pellet in laboratory(contents, pellets, scans, seed + 1000):
            air = Scan("air", TIME[kept], pellet.reference[kept])
            seen = [
                observe(replace(air, field=field[kept]), air, stated * pellet.thickness_mm)
                for field in pellet.scans
            ]
            found = measure(calibrations[laboratory, seed], seen)
            inside, good = found.lower <= pellet.gangue <= found.upper, found.quality == "good"
            yield found.value - pellet.gangue, found.upper - found.lower, inside, good, good and not inside

    rows = []
    for case, options in cases.items():
        found = np.array([result for seed in SEEDS for result in results(seed, **options)])
        bias, width, *shares = found.mean(axis=0)
        rows.append(
            [
                case,
                str(len(found)),
                f"{bias:+z.1f}",
                f"{width:.1f}",
                *(f"{100 * share:.1f}" for share in shares),
            ]
        )
    table(
        [
            "pellets",
            "count",
            "mean error",
            "interval's width",
            "inside it, %",
            "good, %",
            "good and outside, %",
        ],
        rows,
    )


def paper():
    """What `thz evaluate` gives for `thz simulate`, both with their defaults."""
    with tempfile.TemporaryDirectory() as folder:
        pellets = read_experiment(write_experiment(Path(folder), 5, 5, 0), Refusals()).pellets
    found = evaluate(pellets, PHYSICS, 0, lambda done: None)
    rows = []
    for name, run in found.models.items():
        leaking = [f"{found.by_scan[name].scores()['rmse'].mean():.2f}" if name in found.by_scan else ""]
        rows.append(
            [
                name,
                *(f"{folds.mean():.2f} ± {folds.std(ddof=1):.2f}" for folds in run.scores().values()),
                *leaking,
            ]
        )
    table(["model", "R²", "MAE, %", "RMSE, %", "RMSE with folds by scan (**leaking**)"], rows)


if __name__ == "__main__":
    {"accuracy": accuracy, "interval": interval, "paper": paper}[sys.argv[1]]()
