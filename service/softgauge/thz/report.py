"""What `thz evaluate` writes: the scores, and the report around them."""

from pathlib import Path

import numpy as np
import orjson

from softgauge.reports.page import write_report
from softgauge.thz import plots
from softgauge.thz.experiment import Experiment
from softgauge_models.arrays import Floats
from softgauge_models.thz.evaluation import Ablation, Evaluation
from softgauge_models.thz.features import FEATURES
from softgauge_models.thz.mixing import Physics


def score_lines(evaluation: Evaluation) -> list[str]:
    """Give the cross-validation table as plain text."""
    rows = [["model", "R2", "MAE, %", "RMSE, %", "averaged, %"], *_score_rows(evaluation, "+/-")]
    return [row[0].ljust(20) + "".join(cell.rjust(15) for cell in row[1:]) for row in rows]


def write_thz_report(
    folder: Path,
    table: str,
    experiment: Experiment,
    physics: Physics,
    evaluation: Evaluation,
    refused: list[str],
) -> None:
    rmse = {name: found.scores()["rmse"].mean() for name, found in evaluation.models.items()}
    best = min(rmse, key=rmse.__getitem__)
    mixtures = experiment.pellets.mixtures
    write_report(
        folder / "report.html",
        "thz/report.html",
        table=table,
        simulated=experiment.simulated,
        physics=physics,
        refused=refused,
        overruled=experiment.overruled,
        mixtures=mixtures,
        best=best,
        rmse=rmse,
        scores=_score_rows(evaluation, "±"),
        leak=[
            [name, *(_spread(each.scores()["rmse"], "±") for each in (found, evaluation.models[name]))]
            for name, found in evaluation.by_scan.items()
        ],
        ablation=[_ablation_row(step) for step in evaluation.ablation],
        features=FEATURES,
        parity_plot=plots.parity(evaluation),
        ablation_plot=plots.ablation(evaluation),
        correlation_plot=plots.correlation(evaluation),
        scan_plots=plots.scans(experiment),
    )
    scores = {
        "simulated": experiment.simulated,
        "models": {name: found.scores() for name, found in evaluation.models.items()},
        "averaged": {name: found.averaged.scores() for name, found in evaluation.models.items()},
        "leaking_folds_by_scan": {name: found.scores() for name, found in evaluation.by_scan.items()},
        "refused": refused,
        "ablation": [
            {
                "pellets": step.pellets,
                "with_physics": step.with_physics.scores(),
                "without": step.without.scores(),
                "law_alone": step.law_alone.scores(),
            }
            for step in evaluation.ablation
        ],
    }
    options = orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_INDENT_2
    (folder / "scores.json").write_bytes(orjson.dumps(scores, option=options))


def _score_rows(evaluation: Evaluation, sign: str) -> list[list[str]]:
    return [
        [
            name,
            *(_spread(folds, sign) for folds in (*found.scores().values(), found.averaged.scores()["rmse"])),
        ]
        for name, found in evaluation.models.items()
    ]


def _ablation_row(step: Ablation) -> list[str]:
    guided, plain, law = (run.scores()["rmse"] for run in (step.with_physics, step.without, step.law_alone))
    better = f"{np.sum(guided < plain)} of {len(plain)}"
    return [str(step.pellets), *(_spread(folds, "±") for folds in (guided, plain, law)), better]


def _spread(folds: Floats, sign: str) -> str:
    return f"{folds.mean():z.2f} {sign} {folds.std(ddof=1):.2f}"
