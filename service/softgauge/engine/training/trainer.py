"""Where a sensor sends its training jobs."""

from collections.abc import Callable
from concurrent.futures import Executor, Future
from dataclasses import dataclass
from typing import ParamSpec, TypeVar

from softgauge.config import Config

P = ParamSpec("P")
T = TypeVar("T")


@dataclass(frozen=True)
class Trainer:
    executor: Executor
    device: str
    wait: bool
    """Whether the engine waits for a job that is due, as it does on the data clock."""


class Inline(Executor):
    """Runs each job at once, in the caller's thread."""

    def submit(self, fn: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> Future[T]:
        future: Future[T] = Future()
        try:
            future.set_result(fn(*args, **kwargs))
        except Exception as error:
            future.set_exception(error)
        return future


def in_process(config: Config) -> Trainer:
    return Trainer(Inline(), config.training.device, wait=True)
