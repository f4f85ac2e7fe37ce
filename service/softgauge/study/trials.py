"""Trials of a network's settings: run in parallel, and never twice."""

import hashlib
import json
import math
import time
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, Executor, wait
from pathlib import Path
from typing import NamedTuple

from softgauge.study.jobs import Recipe, evaluate, outcome
from softgauge.study.split import LAST_VALUE, Split
from softgauge_connectors.files import write_whole
from softgauge_models.scores import mae


class Choice(NamedTuple):
    learning_rate: float
    hidden_units: int
    epochs: int


class Filters(NamedTuple):
    filters: tuple[int, ...]


Setting = Choice | Filters


class Trials:
    """A trial's *cost* is its MAE on the validation rows over the last value's, or infinity if it failed."""

    def __init__(
        self,
        executor: Executor,
        validation: Split,
        base: Recipe,
        tick: Callable[[], None],
        folder: Path | None = None,
        deadline: float | None = None,
    ) -> None:
        """Costs are kept in `folder` as they come. `deadline` is on the monotonic clock."""
        self.failure = ""
        """Why the latest trial that failed did so."""
        self._executor, self._split, self._base = executor, validation, base
        self._tick, self._deadline = tick, deadline
        self._scale = mae(validation.baselines()[LAST_VALUE], validation.truth) or 1.0
        self._journal = folder and folder / f"trials-{self._fingerprint()}.json"
        self._costs: dict[Setting, float] = {}
        if self._journal and self._journal.exists():
            self._costs = {Choice(*choice): cost for *choice, cost in json.loads(self._journal.read_bytes())}
        self.resumed = len(self._costs)

    def recipe(self, choice: Setting) -> Recipe:
        return self._base.vary(**choice._asdict())

    def run(self, choices: Sequence[Setting]) -> list[float | None]:
        """Give each choice's cost, or None where the deadline came first."""
        new = [choice for choice in dict.fromkeys(choices) if choice not in self._costs]
        for _ in range(len(choices) - len(new)):
            self._tick()
        jobs = {
            self._executor.submit(evaluate, self._split, self.recipe(each)): each
            for each in new
            if self._left() != 0
        }
        while jobs and (done := wait(jobs, self._left(), FIRST_COMPLETED).done):
            for job in done:
                predictions = outcome(job)
                if isinstance(predictions, str):
                    self.failure = predictions
                cost = (
                    math.inf
                    if isinstance(predictions, str)
                    else mae(predictions.paths, self._split.truth) / self._scale
                )
                self._costs[jobs.pop(job)] = cost
                self._tick()
            self._save()
        for job in jobs:
            job.cancel()
        return [self._costs.get(choice) for choice in choices]

    def _left(self) -> float | None:
        return None if self._deadline is None else max(0.0, self._deadline - time.monotonic())

    def _fingerprint(self) -> str:
        """Digest all that a cost depends on, so that other data or settings never resume these trials."""
        split, history = self._split, self._split.history
        digest = hashlib.sha256(
            repr((self._base.design, self._base.seed, split.horizon, split.boundary)).encode()
        )
        for array in (history.rows, history.learnable, history.stamps, split.origins):
            digest.update(array.tobytes())
        return digest.hexdigest()[:12]

    def _save(self) -> None:
        """A failed trial is left out, so that a resumed search tries it again."""
        if self._journal:
            done = [[*choice, cost] for choice, cost in self._costs.items() if cost < math.inf]
            write_whole(self._journal, json.dumps(done).encode())
