"""The paper's network, with hidden layers of 20 and 10. NumPy trains it sooner than PyTorch loads."""

from collections.abc import Callable
from itertools import pairwise

import numpy as np

from softgauge_models.arrays import Bools, Floats, Ints

Layers = list[Floats]
"""A matrix for each layer, whose last row is the bias."""
Slope = Callable[[Floats, Ints], Floats]
"""Given a batch's outputs and its rows, the derivative of each row's loss by its output."""

_HIDDEN = (20, 10)
_EPOCHS, _BATCH, _RATE = 500, 16, 0.001
_PATIENCE, _ZERO_PATIENCE = 50, 10
_CLEARLY_BETTER = 0.85
"""Of the squared error of putting out nothing. A smaller gain on a few pellets is mostly luck."""


def forward(layers: Layers, inputs: Floats, relu: bool) -> list[Floats]:
    """Give the inputs, then what each layer puts out."""
    signals = [inputs]
    for layer in layers:
        total = signals[-1] @ layer[:-1] + layer[-1]
        signals.append(total if layer is layers[-1] else np.maximum(total, 0) if relu else np.tanh(total))
    return signals


def backward(layers: Layers, signals: list[Floats], slope: Floats, relu: bool, gradients: Layers) -> None:
    """Fill `gradients` with those of the batch's mean loss."""
    delta = slope[:, None] / len(slope)
    for layer, signal, gradient in zip(layers[::-1], signals[-2::-1], gradients[::-1], strict=True):
        gradient[:-1], gradient[-1] = signal.T @ delta, delta.sum(axis=0)
        if layer is not layers[0]:
            delta = delta @ layer[:-1].T * (signal > 0 if relu else 1 - signal * signal)


def train(
    inputs: Floats, targets: Floats, held: Bools, slope: Slope, relu: bool, seed: int, from_zero: bool = False
) -> Layers:
    """Run Adam until the error on the `held` rows no longer falls, and give the best epoch's layers.

    A network that starts `from_zero` puts out nothing, and stays so unless an epoch is clearly better.
    """
    random = np.random.default_rng(seed)
    shapes = [(fan_in + 1, fan_out) for fan_in, fan_out in pairwise((inputs.shape[1], *_HIDDEN, 1))]
    weights, gradient, mean, square = np.zeros((4, sum(rows * columns for rows, columns in shapes)))
    layers, gradients = _views(weights, shapes), _views(gradient, shapes)
    for layer in layers[:-1] if from_zero else layers:
        layer[:-1] = random.uniform(-1, 1, layer[:-1].shape) * np.sqrt(6 / sum(layer[:-1].shape))

    idle = float(np.mean(targets[held] ** 2)) if from_zero else np.inf
    best, least, stale, step = weights.copy(), idle, 0, 0
    for _ in range(_EPOCHS):
        order = random.permutation(np.flatnonzero(~held))
        for first in range(0, len(order), _BATCH):
            rows = order[first : first + _BATCH]
            signals = forward(layers, inputs[rows], relu)
            backward(layers, signals, slope(signals[-1][:, 0], rows), relu, gradients)
            step += 1
            mean += 0.1 * (gradient - mean)
            square += 0.001 * (gradient * gradient - square)
            weights -= _RATE * (1 - 0.999**step) ** 0.5 / (1 - 0.9**step) * mean / (np.sqrt(square) + 1e-8)
        error = float(np.mean((forward(layers, inputs[held], relu)[-1][:, 0] - targets[held]) ** 2))
        best, least, stale = (weights.copy(), error, 0) if error < least else (best, least, stale + 1)
        if stale == (_ZERO_PATIENCE if from_zero else _PATIENCE):
            break
    return _views(best if least < _CLEARLY_BETTER * idle else np.zeros_like(best), shapes)


def _views(flat: Floats, shapes: list[tuple[int, int]]) -> Layers:
    ends = np.cumsum([rows * columns for rows, columns in shapes])
    return [part.reshape(shape) for part, shape in zip(np.split(flat, ends[:-1]), shapes, strict=True)]
