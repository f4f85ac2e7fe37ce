"""The `[sensors.x.network]` table, and the presets that it overrides."""

from dataclasses import dataclass, replace
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

Kind = Literal["emd-lstm", "de-lstm"]
Preset = Literal["default", "published"]
Reconstruction = Literal[
    "lstm", "emd-lstm", "emd-imf1-lstm", "emd-imf2-lstm", "emd-imf3-lstm", "emd-imf1+2-lstm"
]
Decomposer = Literal["softgauge", "emd-signal"]
Loss = Literal["robust", "squared"]
Filters = Annotated[tuple[Annotated[int, Field(ge=1, le=240)], ...], Field(min_length=1)]

EMD_ROWS = 220
"""The length of the trailing window that is decomposed, as in the ash paper."""
METER_OUT = 20
"""The most rows for which a network must carry on without the target's meter."""
FEWEST_ROWS = METER_OUT + 10
"""However short the window, it leaves readings for a level while the meter is out."""


class NetworkSettings(BaseModel):
    """A preset, and whatever is to differ from it. Lengths are in periods."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    preset: Preset = Field("default", description="Sizes chosen by measurement, or those of the paper.")
    window: int | None = Field(None, ge=2, le=120, description="Steps that the LSTM reads.")
    reach: int | None = Field(
        None, ge=1, le=720, description="Periods that the steps cover, one each at least."
    )
    filters: Filters | None = Field(
        None, description="Moving-average lengths: the target's, then each input's. The last one repeats."
    )
    hidden_units: int | None = Field(None, ge=2, le=512, description="Units in each layer and direction.")
    layers: int | None = Field(None, ge=1, le=4, description="Stacked LSTM layers.")
    peephole: bool | None = Field(None, description="Let the gates see the cell state.")
    shortcut: bool | None = Field(None, description="Add a linear path from the window to the forecast.")
    attention: bool | None = Field(None, description="de-lstm: weigh every step, or read the last states.")
    reconstruction: Reconstruction | None = Field(None, description="emd-lstm: which modes are kept.")
    lstm_per_mode: bool | None = Field(None, description="emd-lstm: forecast each mode apart, then sum.")
    decomposer: Decomposer | None = Field(None, description="emd-lstm: whose EMD to use.")
    learning_rate: float | None = Field(None, gt=0, le=1, description="Adam's step size.")
    weight_decay: float | None = Field(None, ge=0, le=10, description="Decoupled weight decay.")
    sparsity: float | None = Field(None, ge=0, le=10, description="How hard weak features are pruned.")
    batch_size: int | None = Field(None, ge=1, le=4096, description="Windows in one training step.")
    epochs: int | None = Field(None, ge=1, le=30_000, description="The most epochs that training takes.")
    epoch_windows: int | None = Field(None, ge=1, le=100_000, description="The most windows in an epoch.")
    loss: Loss | None = Field(None, description="Absolute error, rounded near zero, or squared error.")


@dataclass(frozen=True)
class Design:
    """Every setting of one network, with the preset filled in. It is stored with the weights."""

    kind: Kind
    window: int
    hidden_units: int
    layers: int
    learning_rate: float
    weight_decay: float
    batch_size: int
    epochs: int
    epoch_windows: int = 4096
    reach: int = 1
    sparsity: float = 0.0
    filters: tuple[int, ...] = (1,)
    peephole: bool = False
    shortcut: bool = False
    attention: bool = False
    reconstruction: Reconstruction = "lstm"
    lstm_per_mode: bool = False
    decomposer: Decomposer = "softgauge"
    loss: Loss = "robust"
    context: bool = False
    """Whether it also reads levels and cycles, through a hidden dense layer, and solves for its shortcut."""

    @property
    def decomposes(self) -> bool:
        return self.reconstruction != "lstm"

    @property
    def lookback(self) -> int:
        filtered = max(self.reach, self.window) + max(self.filters) - 1
        return max(filtered, EMD_ROWS if self.decomposes else FEWEST_ROWS)


# fmt: off
PRESETS: dict[tuple[Kind, Preset], Design] = {
    ("emd-lstm", "default"): Design(
        "emd-lstm", window=12, reach=96, hidden_units=32, layers=1, shortcut=True, context=True,
        reconstruction="emd-imf1-lstm", learning_rate=0.006, weight_decay=0.5, batch_size=128, epochs=16,
    ),
    ("de-lstm", "default"): Design(
        "de-lstm", window=12, reach=96, hidden_units=16, layers=2, shortcut=True, context=True,
        attention=True, filters=(1, 2), learning_rate=0.008, weight_decay=0.5, batch_size=128, epochs=16,
    ),
    ("emd-lstm", "published"): Design(
        "emd-lstm", window=20, hidden_units=92, layers=1, lstm_per_mode=True,
        reconstruction="emd-imf1-lstm", learning_rate=0.013, weight_decay=0.0, batch_size=204, epochs=110,
        epoch_windows=204, loss="squared",
    ),
    ("de-lstm", "published"): Design(
        "de-lstm", window=10, hidden_units=256, layers=3, attention=True,
        filters=(20, 20, 40, 20, 10), learning_rate=0.001, weight_decay=0.01, batch_size=15, epochs=3000,
        epoch_windows=150, loss="squared",
    ),
}
# fmt: on

ONLY_FOR: dict[str, Kind] = {
    "attention": "de-lstm",
    "reconstruction": "emd-lstm",
    "lstm_per_mode": "emd-lstm",
    "decomposer": "emd-lstm",
}


def design(kind: Kind, settings: NetworkSettings) -> Design:
    """Fill in the preset. A setting that belongs to the other kind of network is a ValueError."""
    given = settings.model_dump(exclude={"preset"}, exclude_none=True)
    for key in given:
        if ONLY_FOR.get(key, kind) != kind:
            raise ValueError(f"{key} is a setting of {ONLY_FOR[key]}, and this model is {kind}; remove it")
    chosen = replace(PRESETS[kind, settings.preset], **given)
    return replace(chosen, context=False) if chosen.lstm_per_mode else chosen


def lookback(kind: Kind, settings: NetworkSettings) -> int:
    """Give how many rows one forecast reads, its origin included."""
    return design(kind, settings).lookback
