"""The training loop. It suits any module that maps steps to paths (batch, parts, horizon)."""

import copy
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.optim.adamw import adamw

from softgauge_models.errors import DataError
from softgauge_models.networks.layers import ContextHead, readouts
from softgauge_models.networks.samples import CHUNK, Samples
from softgauge_models.networks.settings import Design, Loss

Progress = Callable[[float], None]

ROUNDING = 0.2
"""Within this many target scales of zero the robust loss is quadratic."""
CHECKS = 12
WORTHWHILE = 0.004
"""Later weights must be this much better on the held-out examples: small gains there do not last."""
PATIENCE = 5
"""Training stops when this many checks in a row have brought nothing."""
WILD = 3
"""A network has diverged if it errs this many times as much as a forecast of no change."""
DIVERGED = "the network diverged in training; lower learning_rate"


@dataclass(frozen=True)
class Optimisation:
    steps: int
    batch_size: int
    learning_rate: float
    weight_decay: float
    loss: Loss
    penalty: float = 0.0
    """The weight of a group lasso on the `head` and `shortcut`: each feature must earn its whole path."""

    @classmethod
    def of(cls, design: Design, steps: int, origins: int, horizon: int) -> "Optimisation":
        """Errors overlap for a horizon, so chance patterns shrink as the root of origins / horizon."""
        penalty = design.sparsity * math.sqrt(horizon / origins)
        return cls(steps, design.batch_size, design.learning_rate, design.weight_decay, design.loss, penalty)


def errors(module: nn.Module, examples: Samples) -> Tensor:
    """Give each example's absolute error at each step, in target scales. NaN marks an unknown truth."""
    with torch.no_grad():
        paths = torch.cat([module(steps).sum(dim=1) for steps in examples.steps.split(CHUNK)])
    if not paths.isfinite().all():
        raise DataError(DIVERGED)
    return (paths - examples.truth.sum(dim=1)).abs()


def _loss(paths: Tensor, truth: Tensor, kind: Loss) -> Tensor:
    truth = torch.where(truth.isnan(), paths.detach(), truth)
    if kind == "squared":
        return nn.functional.mse_loss(paths, truth)
    return nn.functional.smooth_l1_loss(paths, truth, beta=ROUNDING)


class _AdamW:
    """Torch's AdamW, called as a function: its class imports the compiler, which costs each worker 80 MB."""

    def __init__(self, weights: list[nn.Parameter], schedule: Optimisation) -> None:
        self._weights: list[Tensor] = [each for each in weights if each.requires_grad]
        self._schedule = schedule
        self._gradients, *self._moments = ([torch.zeros_like(w) for w in self._weights] for _ in range(3))
        self._counts = [each.new_zeros(()) for each in self._weights]

    def step(self, loss: Tensor) -> None:
        for weights, gradient in zip(self._weights, self._gradients, strict=True):
            weights.grad = gradient.zero_()
        loss.backward()
        nn.utils.clip_grad_norm_(self._weights, 1.0, foreach=True)
        first, second = self._moments
        with torch.no_grad():
            adamw(
                self._weights, self._gradients, first, second, [], self._counts,
                lr=self._schedule.learning_rate, weight_decay=self._schedule.weight_decay,
                beta1=0.9, beta2=0.999, eps=1e-8, amsgrad=False, maximize=False, fused=True,
            )  # fmt: skip


def _descend(module: nn.Module, examples: Samples, schedule: Optimisation, seed: int) -> Iterator[nn.Module]:
    """Take one step of Adam after another, and give the moving average of the weights that it has visited.

    The average, over about the last fifth of the steps, takes out the noise of the last few batches.
    """
    average = copy.deepcopy(module)
    weights, means = list(module.parameters()), [each.data for each in average.parameters()]
    optimiser = _AdamW(weights, schedule)
    pruned = readouts(module) if schedule.penalty else []
    generator = torch.Generator().manual_seed(seed)
    if isinstance(module, ContextHead):
        module.noise = generator
    for step in range(schedule.steps):
        batch = examples[torch.randint(len(examples), (schedule.batch_size,), generator=generator)]
        loss = _loss(module(batch.steps), batch.truth, schedule.loss)
        for readout in pruned:
            loss = loss + schedule.penalty * (readout.square().mean(dim=0) + 1e-8).sqrt().sum()
        optimiser.step(loss)
        torch._foreach_lerp_(means, [each.data for each in weights], 5 / (step + 5))
        yield average


def fit(
    module: nn.Module,
    examples: Samples,
    schedule: Optimisation,
    *,
    seed: int,
    held_out: Samples | None = None,
    device: str = "cpu",
    progress: Progress | None = None,
) -> nn.Module:
    """Give a trained copy of the module, on the CPU: the last one, or the best on the held-out examples."""
    try:
        learner, examples = copy.deepcopy(module).to(device), examples.to(device)
    except (RuntimeError, AssertionError, ImportError) as error:
        raise DataError(f'PyTorch cannot train on the device {device!r} here; use "cpu"') from error
    held_out = held_out.to(device) if held_out else None
    interval = min(math.ceil(schedule.steps / CHECKS), 200)
    best, least, waited = learner, math.inf, 0
    for step, average in enumerate(_descend(learner, examples, schedule, seed), 1):
        if step % interval and step < schedule.steps:
            continue
        if not held_out:
            best = average
        elif (missed := float(errors(average, held_out).nanmean())) < (1 - WORTHWHILE) * least:
            best, least, waited = copy.deepcopy(average), missed, 0
        elif (waited := waited + 1) == PATIENCE:
            break
        if progress:
            progress(step / schedule.steps)
    tried = held_out or examples[: schedule.batch_size]
    no_change = float(tried.truth.sum(dim=1).abs().nanmean())
    if errors(best, tried).nanmean() > WILD * max(no_change, 1):
        raise DataError(DIVERGED)
    return best.cpu()
