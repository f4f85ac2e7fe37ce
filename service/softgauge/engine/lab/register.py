"""The results that stand, in order of sampling, as columns that every new result can be judged beside."""

import bisect
from dataclasses import dataclass

import numpy as np

from softgauge.engine.lab.conditions import Conditions
from softgauge.engine.lab.results import LabResult, Span
from softgauge_models.laboratory.estimator import Sample

_COLUMNS = np.dtype(
    [
        *((name, np.int64) for name in ("sampled_at", "sampled_until", "known_at")),
        *((name, np.float64) for name in ("value", "meter")),
        *((name, np.bool_) for name in ("confirmed", "has_inputs")),
    ]
)


@dataclass
class Register:
    period: int

    def __post_init__(self) -> None:
        self.results: list[LabResult] = []
        self.samples: list[Sample] = []
        """One for each result. It has no features where `has_inputs` is false."""
        self.table = np.empty(0, _COLUMNS)

    def find(self, span: Span) -> int | None:
        at = self._place(span)
        return at if at < len(self.results) and self.results[at].span == span else None

    def put(self, result: LabResult, conditions: Conditions) -> None:
        """Add a result, or let it replace or withdraw the one for its span."""
        at, old = self._place(result.span), self.find(result.span) is not None
        results, samples, rows = [], [], []
        if result.value is not None:
            meter, features = conditions.meter if result.meter is None else result.meter, conditions.features
            results = [result]
            samples = [Sample(sum(result.span) / 2 / self.period, np.asarray(features), result.value)]
            rows = [
                (*result.span, result.known_at, result.value, meter, result.confirmed, features is not None)
            ]
        self.results[at : at + old], self.samples[at : at + old] = results, samples
        # Joined as bytes, since NumPy copies a table field by field.
        parts = self.table[:at], np.array(rows, _COLUMNS), self.table[at + old :]
        self.table = np.frombuffer(b"".join(part.data for part in parts), _COLUMNS)

    def _place(self, span: Span) -> int:
        return bisect.bisect_left(self.results, span[::-1], key=lambda result: result.span[::-1])
