"""A quick study of the real thickener and of the simulated washery, as `softgauge study` runs it."""

import softgauge
from benchmarks.markdown import table
from softgauge.engine.training.trainer import Inline
from softgauge.library.exports import read_tags
from softgauge.library.moments import parse_time
from softgauge.study import rows, run
from softgauge.study.findings import leak
from softgauge.study.split import LAST_VALUE, MOVING_MEAN
from softgauge.study.variants import DE_LSTM, PAPERS_CHOICE, QUICK
from softgauge_connectors.history.options import Options
from tests.support import DATA

STARTS = {"thickener": "2019-01-01", "washery": "2026-03-11"}
TABLES = {
    "configured": "the default network",
    "reconstructions": "an LSTM for each mode",
    "shared_reconstructions": "one LSTM for all modes",
    "search": "the best of each search",
    "comparisons": "the underflow paper's comparisons",
    "ablations": "ablations",
    "fine_tuning": f"the first {QUICK.fine_tunes} fine-tunes",
}
PROTOCOLS = {
    "ash_whole_series": (PAPERS_CHOICE, "decomposed whole (**leaking**)"),
    "ash_split_first": (PAPERS_CHOICE, "split first"),
    "ash_causal": (PAPERS_CHOICE, "from the whole history, an LSTM for each mode"),
    "ash_served": (PAPERS_CHOICE, "as served"),
    "underflow_centred": (DE_LSTM, "centred filter (**leaking**)"),
    "underflow_trailing": (DE_LSTM, "trailing filter, scored on the filtered signal (**leaking**)"),
    "underflow_causal": (DE_LSTM, "trailing filter, scored on the readings"),
}


def study(plant):
    config = softgauge.load_config(DATA / plant / "plant.toml")
    readings = read_tags(config, [DATA / plant / "history.csv"], Options(), lambda line: None)
    start = parse_time(STARTS[plant], config.plant.timezone)
    split = rows.split_history(config, next(iter(config.sensors)), readings, start, QUICK.origins)
    return run.study(Inline(), split, QUICK, lambda done: None)


def cells(scores, name):
    row, gap = scores.rows[name], scores.rows[name].against_reference
    change = "" if name == scores.reference else f"{gap.percent:+z.1f} ± {gap.upper - gap.percent:.1f}"
    return f"{row.mae:#.3g}", change, f"{100 * row.within_tolerance:.0f}"


def main():
    studies = [study(plant) for plant in STARTS]
    for key, title in TABLES.items():
        both = [each.tables[key] for each in studies]
        hidden = () if key in ("configured", "fine_tuning") else (LAST_VALUE, MOVING_MEAN)
        table(
            [title, *(text for plant in STARTS for text in (f"{plant} MAE", "change, %", "within 0.25, %"))],
            [
                [name, *(cell for scores in both for cell in cells(scores, name))]
                for name in both[0].rows
                if name not in hidden
            ],
        )
        print()
    table(
        ["protocol", *(text for plant in STARTS for text in (f"{plant} MAE", "last value"))],
        [
            [
                f"{model}, {how}",
                *(
                    f"{each.tables[key].rows[name].mae:#.3g}"
                    for each in studies
                    for name in (model, LAST_VALUE)
                ),
            ]
            for key, (model, how) in PROTOCOLS.items()
        ],
    )
    thickener, washery = map(leak, studies)
    print(f"\nThe ash paper's leak alone changes the MAE by {thickener} and {washery}.")


if __name__ == "__main__":
    main()
