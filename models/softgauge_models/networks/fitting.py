"""The training loop. It suits any module that maps steps to paths (batch, parts, horizon)."""

import copy
import math
from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from softgauge_models.errors import DataError
from softgauge_models.networks.examples import CHUNK, Examples
from softgauge_models.networks.settings import Loss

Progress = Callable[[float], None]

ROUNDING = 0.2
"""Within this many target scales of zero the robust loss is quadratic."""
CHECKS = 16
PATIENCE = 5
"""Training stops when this many checks in a row have brought nothing."""


@dataclass(frozen=True)
class Schedule:
    steps: int
    batch_size: int
    learning_rate: float
    weight_decay: float
    loss: Loss


def errors(module: nn.Module, examples: Examples) -> Tensor:
    """Give each example's absolute error at each step, in target scales. NaN marks an unknown truth."""
    with torch.no_grad():
        paths = torch.cat([module(steps).sum(dim=1) for steps in examples.steps.split(CHUNK)])
    if not paths.isfinite().all():
        raise DataError("the network diverged in training; lower learning_rate")
    return (paths - examples.truth.sum(dim=1)).abs()


def _loss(paths: Tensor, truth: Tensor, kind: Loss) -> Tensor:
    truth = torch.where(truth.isnan(), paths.detach(), truth)
    if kind == "squared":
        return nn.functional.mse_loss(paths, truth)
    return nn.functional.smooth_l1_loss(paths, truth, beta=ROUNDING)


def fit(
    module: nn.Module,
    examples: Examples,
    schedule: Schedule,
    *,
    seed: int,
    held_out: Examples | None = None,
    device: str = "cpu",
    progress: Progress | None = None,
) -> nn.Module:
    """Give a trained copy of the module, on the CPU.

    Its weights are a moving average of those that Adam visits, which takes the noise of the last few
    batches out. With examples held out, they are the average that did best on those.
    """
    learner, average = copy.deepcopy(module).to(device), copy.deepcopy(module).to(device)
    weights, averages = list(learner.parameters()), [each.data for each in average.parameters()]
    examples, held_out = examples.to(device), held_out and held_out.to(device)
    optimiser = torch.optim.AdamW(
        weights, schedule.learning_rate, weight_decay=schedule.weight_decay, fused=True
    )
    generator = torch.Generator().manual_seed(seed)
    interval = min(math.ceil(schedule.steps / CHECKS), 200)
    best, least, waited = average, math.inf, 0
    for step in range(1, schedule.steps + 1):
        batch = examples[torch.randint(len(examples), (schedule.batch_size,), generator=generator)]
        optimiser.zero_grad()
        _loss(learner(batch.steps), batch.truth, schedule.loss).backward()
        nn.utils.clip_grad_norm_(weights, 1.0, foreach=True)
        optimiser.step()
        for mean, each in zip(averages, weights, strict=True):
            mean.lerp_(each.data, 5 / (step + 4))
        if step % interval and step < schedule.steps:
            continue
        if held_out:
            error = float(errors(average, held_out).nanmean())
            best, least, waited = (
                (copy.deepcopy(average), error, 0) if error < least else (best, least, waited + 1)
            )
            if waited == PATIENCE:
                break
        if progress:
            progress(step / schedule.steps)
    errors(best, examples[: schedule.batch_size])
    return best.cpu()
