"""The two architectures. Each maps steps (batch, steps, channels) to paths (batch, parts, horizon).

A forecast is the sum of its parts. There is one part, or one for each mode that has an LSTM of its own.
"""

import math
from dataclasses import replace

import torch
from torch import Tensor, nn

from softgauge_models.networks import modes
from softgauge_models.networks.features import Layout
from softgauge_models.networks.settings import Design
from softgauge_models.networks.shortcut import Corrected

DENSE_UNITS = 64
DROPOUT = 0.25
CONTEXT_NOISE = 0.3
"""Levels drift slowly, so without noise a network would tell the date by them and learn its rows by heart."""


class PeepholeLayer(nn.Module):
    """One direction of one LSTM layer whose gates see the cell (the underflow paper, eq. 13 to 17)."""

    def __init__(self, width: int, units: int) -> None:
        super().__init__()
        self.from_input = nn.Linear(width, 4 * units)
        self.from_state = nn.Linear(units, 4 * units, bias=False)
        self.peeps = nn.Linear(units, 2 * units, bias=False)
        self.output_peep = nn.Linear(units, units, bias=False)

    def forward(self, steps: Tensor) -> Tensor:
        state = cell = steps.new_zeros(len(steps), self.from_state.in_features)
        states = []
        for driven in self.from_input(steps).unbind(1):
            admit, forget, news, show = (driven + self.from_state(state)).chunk(4, dim=1)
            admit_peep, forget_peep = self.peeps(cell).chunk(2, dim=1)
            cell = (forget + forget_peep).sigmoid() * cell + (admit + admit_peep).sigmoid() * news.tanh()
            state = (show + self.output_peep(cell)).sigmoid() * cell.tanh()
            states.append(state)
        return torch.stack(states, dim=1)


class PeepholeLstm(nn.Module):
    """Stacked peephole layers, called as `nn.LSTM` is. It gives no final state."""

    def __init__(self, width: int, units: int, layers: int, directions: int) -> None:
        super().__init__()
        widths = [width] + [units * directions] * (layers - 1)
        self.onward = nn.ModuleList(PeepholeLayer(each, units) for each in widths)
        self.backward = nn.ModuleList(PeepholeLayer(each, units) for each in widths if directions == 2)

    def forward(self, steps: Tensor) -> tuple[Tensor, None]:
        for depth, layer in enumerate(self.onward):
            states = [layer(steps)]
            if self.backward:
                states.append(self.backward[depth](steps.flip(1)).flip(1))
            steps = torch.cat(states, dim=2)
        return steps, None


class LstmHead(nn.Module):
    """An LSTM encoder and a dense head. DE-LSTM's encoder runs both ways, and attention pools it."""

    def __init__(self, design: Design, width: int, horizon: int) -> None:
        super().__init__()
        units, directions = design.hidden_units, 2 if design.kind == "de-lstm" else 1
        self.units = units
        self.encoder = (
            PeepholeLstm(width, units, design.layers, directions)
            if design.peephole
            else nn.LSTM(width, units, design.layers, batch_first=True, bidirectional=directions == 2)
        )
        self.attention = nn.Linear(units * directions, 1, bias=False) if design.attention else None
        self.head = nn.Linear(units * directions, horizon)
        self.shortcut = nn.Linear(design.window * width, horizon, bias=False) if design.shortcut else None

    def forward(self, steps: Tensor) -> Tensor:
        path: Tensor = self.head(self.summary(self.states(steps)))
        if self.shortcut is not None:
            path = path + self.shortcut(steps.flatten(1))
        return path.unsqueeze(1)

    def states(self, steps: Tensor) -> Tensor:
        states: Tensor = self.encoder(steps)[0]
        return states

    def summary(self, states: Tensor) -> Tensor:
        if self.attention is None:
            return torch.cat([states[:, -1, : self.units], states[:, 0, self.units :]], dim=1)
        # The underflow paper, eq. 8 to 10.
        pooled: Tensor = (self.attention(states.tanh()).softmax(dim=1) * states).sum(dim=1)
        return pooled


class ContextHead(LstmHead):
    """The same encoder, whose summary meets the levels and cycles in a hidden dense layer.

    Attention alone blurs the newest step, so that step's state is read beside it (Luong and others, 2015).
    """

    def __init__(self, layout: Layout, horizon: int) -> None:
        super().__init__(replace(layout.design, shortcut=False), layout.sequence, horizon)
        self._layout = layout
        summary = self.head.in_features * (2 if self.attention else 1)
        self.dense = nn.Linear(summary + layout.context_size, DENSE_UNITS)
        self.head = nn.Linear(DENSE_UNITS, horizon)
        self.noise: torch.Generator | None = None
        """The source of dropout and noise, in the copy that is learning."""

    def forward(self, steps: Tensor) -> Tensor:
        states, context = self.states(steps[..., : self._layout.sequence]), self._layout.context(steps)
        summary = torch.cat([self.summary(states), *([states[:, -1]] if self.attention else [])], dim=1)
        if self.noise:
            context = context + CONTEXT_NOISE * torch.randn(context.shape, generator=self.noise).to(context)
        hidden = self.dense(torch.cat([summary, context], dim=1)).relu()
        if self.noise:
            hidden = hidden * ((torch.rand(hidden.shape, generator=self.noise) > DROPOUT) / (1 - DROPOUT)).to(
                hidden
            )
        path: Tensor = self.head(hidden)
        return path.unsqueeze(1)


class ModeLstms(nn.Module):
    """An LSTM for each kept mode, as the ash paper has it. Each reads its own mode, and the inputs."""

    def __init__(self, design: Design, width: int, horizon: int) -> None:
        super().__init__()
        count = len(modes.kept(design))
        self.modes = nn.ModuleList(LstmHead(design, width - count + 1, horizon) for _ in range(count))

    def forward(self, steps: Tensor) -> Tensor:
        shared = steps[..., len(self.modes) :]
        paths = [
            forecaster(torch.cat([steps[..., mode : mode + 1], shared], dim=2))
            for mode, forecaster in enumerate(self.modes)
        ]
        return torch.cat(paths, dim=1)


def build(design: Design, signals: int, horizon: int) -> nn.Module:
    """Give the layers, with weights that are still to be initialised or loaded."""
    layout = Layout(design, signals)
    if not design.context:
        return (ModeLstms if design.lstm_per_mode else LstmHead)(design, layout.sequence, horizon)
    lstm = ContextHead(layout, horizon)
    return Corrected(lstm, layout, horizon) if design.shortcut else lstm


def readouts(module: nn.Module) -> list[nn.Parameter]:
    """Give the matrices that turn features into a path: those of every `head` and `shortcut`."""
    return [
        weights
        for name, weights in module.named_parameters()
        if weights.dim() == 2 and {"head", "shortcut"} & set(name.split("."))
    ]


def initialise(module: nn.Module, seed: int) -> None:
    """Draw any module's weights from `seed` alone. Readouts start at zero, which forecasts no change."""
    generator = torch.Generator().manual_seed(seed)
    for weights in module.parameters():
        bound = 1 / math.sqrt(weights.shape[1]) if weights.dim() > 1 else 0.0
        nn.init.uniform_(weights, -bound, bound, generator=generator)
    for weights in readouts(module):
        nn.init.zeros_(weights)
