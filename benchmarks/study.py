"""A quick study, less its searches and fine-tunes, of the real thickener and the simulated washery."""

import softgauge
from benchmarks.markdown import table
from softgauge.engine.training.trainer import Inline
from softgauge.library.exports import read_tags
from softgauge.library.moments import parse_time
from softgauge.study import variants
from softgauge.study.jobs import configured, evaluate
from softgauge.study.protocols import FilteredFirst, WholeSeries
from softgauge.study.rows import split_history
from softgauge.study.split import LAST_VALUE
from softgauge.study.tables import tabulate
from softgauge.study.variants import DE_LSTM, FILTERED, PAPERS_CHOICE, QUICK
from softgauge_connectors.history.options import Options
from tests.support import DATA

STARTS = {"thickener": "2019-01-01", "washery": "2026-03-11"}
SERIES = 12
PER_MODE, SHARED = "an LSTM for each mode", "one LSTM for all modes"
PROTOCOLS = {
    "ash_whole_series": (PAPERS_CHOICE, "decomposed whole (**leaking**)"),
    "ash_split_first": (PAPERS_CHOICE, "split first"),
    PER_MODE: (PAPERS_CHOICE, "from the whole history, an LSTM for each mode"),
    SHARED: (PAPERS_CHOICE, "as served"),
    "underflow_centred": (DE_LSTM, "centred filter (**leaking**)"),
    "underflow_trailing": (DE_LSTM, "trailing filter, scored on the filtered signal (**leaking**)"),
    "underflow_causal": (DE_LSTM, "trailing filter, scored on the readings"),
}


def study(plant):
    """Give the tables of the variants, and those of the protocols."""
    config = softgauge.load_config(DATA / plant / "plant.toml")
    readings = read_tags(config, [DATA / plant / "history.csv"], Options(), lambda line: None)
    start = parse_time(STARTS[plant], config.plant.timezone)
    split = split_history(config, next(iter(config.sensors)), readings, start, QUICK.origins)
    own = configured(split)
    three = ("LSTM", "EMD-LSTM", PAPERS_CHOICE)
    groups = {
        PER_MODE: {name: variants.per_mode(own, QUICK)[name] for name in three},
        SHARED: {name: variants.shared(own)[name] for name in three},
        "comparisons": variants.comparisons(own, QUICK),
        "ablations": {
            name: each for name, each in variants.ablations(own).items() if name not in variants.BATCHES
        },
    }
    done = {
        recipe: evaluate(split, recipe)
        for recipe in {each for group in groups.values() for each in group.values()}
    }
    given = {key: {name: done[recipe] for name, recipe in group.items()} for key, group in groups.items()}
    whole = WholeSeries(Inline().submit, split, groups[PER_MODE]["LSTM"], SERIES)
    filtered = FilteredFirst(Inline().submit, split, groups["ablations"][DE_LSTM])
    return (
        {key: tabulate(split, predictions) for key, predictions in given.items()},
        whole.tables({key: given[key] for key in (PER_MODE, SHARED)})
        | filtered.tables(given["ablations"][FILTERED]),
    )


def cells(scores, name):
    row, gap = scores.rows[name], scores.rows[name].against_reference
    change = "" if name == scores.reference else f"{gap.percent:+z.1f} ± {gap.upper - gap.percent:.1f}"
    return f"{row.mae:#.3g}", change, f"{100 * row.within_tolerance:.0f}"


def main():
    compared, protocols = zip(*map(study, STARTS), strict=True)
    for key, first in compared[0].items():
        table(
            [key, *(text for plant in STARTS for text in (f"{plant} MAE", "change, %", "within 0.25, %"))],
            [[name, *(cell for each in compared for cell in cells(each[key], name))] for name in first.rows],
        )
        print()
    table(
        ["protocol", *(text for plant in STARTS for text in (f"{plant} MAE", "last value"))],
        [
            [
                f"{model}, {how}",
                *(f"{each[key].rows[name].mae:#.3g}" for each in protocols for name in (model, LAST_VALUE)),
            ]
            for key, (model, how) in PROTOCOLS.items()
        ],
    )


if __name__ == "__main__":
    main()
