"""Which variants a study trains, and how much it spends on them."""

from dataclasses import dataclass, replace
from typing import get_args

from softgauge.study.jobs import Recipe
from softgauge_models.comparisons.baselines import Baseline
from softgauge_models.networks.settings import PRESETS, Kind, NetworkSettings, Reconstruction

RECONSTRUCTIONS: dict[Reconstruction, str] = {
    name: name.replace("emd", "EMD").replace("lstm", "LSTM") for name in get_args(Reconstruction)
}
PAPERS_CHOICE = RECONSTRUCTIONS["emd-imf1-lstm"]
DE_LSTM, NO_SHORTCUT = "DE-LSTM", "DE-LSTM, no linear shortcut"
UNFILTERED, FILTERED, NO_ATTENTION, PEEPHOLE = (
    "No filter",
    "The paper's filters",
    "No attention",
    "Peephole cell",
)
SEARCHED_FILTERS = "Searched filters"
MOST_FILTERS = 6
"""The signals whose filters are searched one by one. Any further ones share the last length."""
MIDDLE_UNITS = 48
"""Of each reconstruction's grid, whose top is then the 120 that the ash paper's grid chose."""
WINDOWS = {f"Window of {rows} rows": rows for rows in (5, 10, 20)}
BATCHES = {f"Batch of {size}": size for size in (10, 15, 20, 25)}
PAPER_FILTERS = PRESETS["de-lstm", "published"].filters


@dataclass(frozen=True)
class Effort:
    name: str
    origins: int
    mode_units: int | None
    """Hidden units of each mode's LSTM, if not the ash paper's."""
    published_epochs: int | None
    """Epochs of DE-LSTM at its published size, if not the underflow paper's."""
    search_epochs: float
    """The middle of the searched epochs, as a share of the usual."""
    flock: int
    rounds: int
    series: int
    """How many 220-point series go through the ash paper's protocol."""
    fine_tunes: int
    tunes_reconstructions: bool = False


QUICK = Effort("quick", 2400, 16, 10, 1 / 6, flock=6, rounds=3, series=16, fine_tunes=48)
FULL = Effort(
    "full",
    20_000,
    None,
    None,
    1.0,
    flock=10,
    rounds=8,
    series=100,
    fine_tunes=400,
    tunes_reconstructions=True,
)


def starting_point(own: Recipe, kind: Kind) -> Recipe:
    """Give the network that a paper's variants depart from: the sensor's own, unless it is published."""
    if (own.kind, own.settings.preset) == (kind, "default"):
        return own
    return Recipe(kind, NetworkSettings(), own.seed)


def per_mode(own: Recipe, effort: Effort) -> dict[str, Recipe]:
    published = Recipe(
        "emd-lstm", NetworkSettings(preset="published", hidden_units=effort.mode_units), own.seed
    )
    return {label: published.vary(reconstruction=name) for name, label in RECONSTRUCTIONS.items()}


def shared(own: Recipe) -> dict[str, Recipe]:
    base = starting_point(own, "emd-lstm").vary(lstm_per_mode=False)
    return {label: base.vary(reconstruction=name) for name, label in RECONSTRUCTIONS.items()}


def comparisons(own: Recipe, effort: Effort) -> dict[str, Recipe]:
    base = starting_point(own, "de-lstm")
    published = Recipe(
        "de-lstm", NetworkSettings(preset="published", epochs=effort.published_epochs), own.seed
    )
    recipes = {DE_LSTM: base, NO_SHORTCUT: base.vary(shortcut=False), "DE-LSTM, published": published}
    if effort.published_epochs is None:
        recipes["DE-LSTM, published, peephole"] = published.vary(peephole=True)
    return recipes | {baseline: replace(base, baseline=baseline) for baseline in get_args(Baseline)}


def ablations(own: Recipe) -> dict[str, Recipe]:
    base = starting_point(own, "de-lstm")
    plan = base.design
    recipes = {
        DE_LSTM: base,
        "Another seed": replace(base, seed=base.seed + 1),
        UNFILTERED: base.vary(filters=(1,)),
        FILTERED: base.vary(filters=PAPER_FILTERS),
        NO_ATTENTION: base.vary(attention=False),
        PEEPHOLE: base.vary(peephole=True),
    }
    recipes |= {name: base.vary(window=rows, reach=rows) for name, rows in WINDOWS.items()}
    # An epoch shrinks with the batch, so that each size takes the same number of steps.
    for name, size in BATCHES.items():
        windows = max(1, plan.epoch_windows * size // plan.batch_size)
        recipes[name] = base.vary(batch_size=size, epoch_windows=windows)
    return recipes
