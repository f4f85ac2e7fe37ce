"""The papers' claims, put as questions to a study's tables, and the best variant that can be served."""

import math
from dataclasses import dataclass

from softgauge.study.jobs import Recipe
from softgauge.study.run import CONFIGURED, FINE_TUNED, FROZEN, UNTUNED, Study
from softgauge.study.split import LAST_VALUE, MOVING_MEAN
from softgauge.study.tuning import RANDOM, SPARROW, best
from softgauge.study.variants import (
    DE_LSTM,
    FILTERED,
    NO_ATTENTION,
    NO_SHORTCUT,
    PAPERS_CHOICE,
    PEEPHOLE,
    SEARCHED_FILTERS,
    UNFILTERED,
)
from softgauge_models.scores import Change, change

QUESTIONS = (
    ("Does the configured network beat the last value?", "configured", CONFIGURED, LAST_VALUE),
    ("Does it beat the moving mean?", "configured", CONFIGURED, MOVING_MEAN),
    ("Does EMD without IMF1 help, with an LSTM for each mode?", "reconstructions", PAPERS_CHOICE, "LSTM"),
    ("Does it help with one LSTM for all modes?", "shared_reconstructions", PAPERS_CHOICE, "LSTM"),
    ("Does sparrow search improve the network?", "search", SPARROW, UNTUNED),
    ("Does it beat random search?", "search", SPARROW, RANDOM),
    ("Does attention help DE-LSTM?", "ablations", DE_LSTM, NO_ATTENTION),
    ("Does it help with no linear shortcut?", "comparisons", NO_SHORTCUT, "BiLSTM"),
    ("Do the paper's filters help?", "ablations", FILTERED, UNFILTERED),
    ("Does a search of filter lengths help?", "ablations", SEARCHED_FILTERS, DE_LSTM),
    ("Does the peephole cell help?", "ablations", PEEPHOLE, DE_LSTM),
    ("Does fine-tuning help?", "fine_tuning", FINE_TUNED, FROZEN),
)
ANSWERS = {"better": "Yes", "worse": "No, it is worse", "unclear": "No clear difference"}
ADVICE = {
    "better": "It is better on the later rows too.",
    "worse": "It is WORSE on the later rows, so keep the present settings.",
    "unclear": "It makes no clear difference on the later rows.",
}


@dataclass(frozen=True)
class Conclusion:
    question: str
    answer: str
    change: Change


@dataclass(frozen=True)
class Winner:
    table: str
    name: str
    recipe: Recipe
    mae: float
    against_configured: Change


def findings(study: Study) -> list[Conclusion]:
    found = []
    for question, key, variant, other in QUESTIONS:
        if (table := study.tables.get(key)) and {variant, other} <= table.paths.keys():
            gap = change(table.paths[variant], table.paths[other], table.truth, study.split.memory)
            answer = "Too little data" if math.isnan(gap.lower) else ANSWERS[gap.verdict]
            found.append(Conclusion(question, answer, gap))
    return found


def leak(study: Study) -> Change | None:
    """Give what decomposing the held-out points too does to the score of the ash paper's chosen model."""
    if (whole := study.tables.get("ash_whole_series")) is None:
        return None
    split_first = study.tables["ash_split_first"]
    return change(whole.paths[PAPERS_CHOICE], split_first.paths[PAPERS_CHOICE], whole.truth, memory=1)


def winner(study: Study) -> Winner:
    """Give the lowest MAE among the variants that a config can name. It is chosen on the scored rows."""
    own, seed = study.tables["configured"], study.split.sensor.seed
    mae, key, name, recipe = min(
        (
            (row.mae, key, name, row.recipe)
            for key, table in study.tables.items()
            for name, row in table.rows.items()
            if row.recipe and not row.recipe.baseline and row.recipe.seed == seed
        ),
        key=lambda entry: entry[0],
    )
    gap = change(study.tables[key].paths[name], own.paths[CONFIGURED], own.truth, study.split.memory)
    return Winner(key, name, recipe, mae, gap)


def tuning_summary(tuning: Study, sensor: str, planned: int) -> str:
    """Say what each search found, and end with config lines. The validation rows alone choose the winner."""
    table, done = tuning.tables["search"], len(tuning.trials[SPARROW])
    costs = {name: trial.cost for name, tried in tuning.trials.items() if (trial := best(tried))}
    lines = [f"Each search had {done} of its {planned} trials{'; run it again for more' * (done < planned)}."]
    lines.append(f"{'':15} {'rate':>7} {'units':>5} {'epochs':>6} {'cost':>7} {'MAE':>9}  against not tuned")
    for name, row in table.rows.items():
        plan = row.recipe and row.recipe.design
        choice = f"{plan.learning_rate:7} {plan.hidden_units:5} {plan.epochs:6}" if plan else ""
        cost = f"{costs[name]:7.4f}" if name in costs else ""
        gap = "" if name == table.reference else row.against_reference
        lines.append(f"{name:15} {choice:20} {cost:7} {row.mae:#9.4g}  {gap}".rstrip())
    lines += [f"{name} has no result: {why}" for name, why in table.failed.items()]
    lines.append("Cost is MAE over the last value's, on the validation rows. MAE is from later rows.")
    chosen = table.rows.get(min(costs, key=costs.__getitem__))
    if chosen and chosen.recipe:
        advice = f"{chosen.name} had the lowest cost. {ADVICE[chosen.against_reference.verdict]}"
        lines += ["", f"# {'No trial beat the present settings.' if chosen.name == UNTUNED else advice}"]
        lines.append(chosen.recipe.config_lines(sensor))
    return "\n".join(lines)
