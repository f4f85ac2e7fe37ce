"""The dense network and the deep belief network, which read a window as one flat vector."""

import torch
from torch import Tensor, nn

PRETRAINING_STEPS = 300
PRETRAINING_BATCH = 128
PRETRAINING_RATE = 0.01


class Dense(nn.Module):
    def __init__(self, width: int, units: int, horizon: int, activation: nn.Module) -> None:
        super().__init__()
        self.first, self.second = nn.Linear(width, units), nn.Linear(units, units)
        self.activation = activation
        self.head = nn.Linear(units, horizon)

    def forward(self, steps: Tensor) -> Tensor:
        path: Tensor = self.head(self.activation(self.second(self.activation(self.first(steps.flatten(1))))))
        return path.unsqueeze(1)


@torch.no_grad()
def pretrain(network: Dense, steps: Tensor, seed: int) -> None:
    """Make a sigmoid network a deep belief network: train each layer as a restricted Boltzmann machine.

    The rule is one-step contrastive divergence (Hinton et al., 2006). The first machine's visible units
    are Gaussian, and the second's are binary.
    """
    generator = torch.Generator().manual_seed(seed)
    visible = steps.flatten(1)
    for layer, rebuild in ((network.first, nn.Identity()), (network.second, nn.Sigmoid())):
        offset = torch.zeros(layer.in_features)
        for _ in range(PRETRAINING_STEPS):
            seen = visible[torch.randint(len(visible), (PRETRAINING_BATCH,), generator=generator)]
            hidden = layer(seen).sigmoid()
            dreamt = rebuild(hidden.bernoulli(generator=generator) @ layer.weight + offset)
            echo = layer(dreamt).sigmoid()
            layer.weight.add_(PRETRAINING_RATE * (hidden.T @ seen - echo.T @ dreamt) / PRETRAINING_BATCH)
            layer.bias.add_(PRETRAINING_RATE * (hidden - echo).mean(dim=0))
            offset += PRETRAINING_RATE * (seen - dreamt).mean(dim=0)
        visible = layer(visible).sigmoid()
