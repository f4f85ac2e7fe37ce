"""The recurrent comparisons. Each maps steps (batch, steps, channels) to a path (batch, 1, horizon)."""

import torch
from torch import Tensor, nn


class Recurrent(nn.Module):
    """An RNN, LSTM or GRU whose last states feed a linear head."""

    def __init__(self, encoder: nn.RNNBase, horizon: int) -> None:
        super().__init__()
        self.encoder = encoder
        self.head = nn.Linear(encoder.hidden_size * (1 + encoder.bidirectional), horizon)

    def forward(self, steps: Tensor) -> Tensor:
        states, units = self.encoder(steps)[0], self.encoder.hidden_size
        path: Tensor = self.head(torch.cat([states[:, -1, :units], states[:, 0, units:]], dim=1))
        return path.unsqueeze(1)


class _Attention(nn.Module):
    """Weighs items by how well each fits an LSTM's state and cell."""

    def __init__(self, units: int, item_width: int) -> None:
        super().__init__()
        self.key = nn.Linear(item_width, item_width)
        self.query = nn.Linear(2 * units, item_width, bias=False)
        self.score = nn.Linear(item_width, 1, bias=False)

    def forward(self, keys: Tensor, memory: tuple[Tensor, Tensor]) -> Tensor:
        fit: Tensor = self.score((keys + self.query(torch.cat(memory, dim=1)).unsqueeze(1)).tanh())
        return fit.softmax(dim=1)


class DualAttention(nn.Module):
    """DA-RNN (Qin et al., 2017): the encoder attends to the channels, and the decoder to the steps."""

    def __init__(self, window: int, width: int, units: int, horizon: int) -> None:
        super().__init__()
        self.channel_attention, self.encoder = _Attention(units, window), nn.LSTMCell(width, units)
        self.step_attention, self.decoder = _Attention(units, units), nn.LSTMCell(1, units)
        self.merge = nn.Linear(units + 1, 1)
        self.head = nn.Linear(2 * units, horizon)

    def forward(self, steps: Tensor) -> Tensor:
        blank = steps.new_zeros(len(steps), self.encoder.hidden_size)
        keys, memory, encoded = self.channel_attention.key(steps.transpose(1, 2)), (blank, blank), []
        for step in steps.unbind(1):
            memory = self.encoder(self.channel_attention(keys, memory).squeeze(2) * step, memory)
            encoded.append(memory[0])
        states = torch.stack(encoded, dim=1)
        keys, memory = self.step_attention.key(states), (blank, blank)
        for target in steps[..., :1].unbind(1):
            context = (self.step_attention(keys, memory) * states).sum(dim=1)
            memory = self.decoder(self.merge(torch.cat([target, context], dim=1)), memory)
        path: Tensor = self.head(torch.cat([memory[0], context], dim=1))
        return path.unsqueeze(1)
