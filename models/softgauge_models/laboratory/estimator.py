"""A bank that has learned a list of samples in order, however they came, changed or were withdrawn."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass, replace

from softgauge_models.arrays import Floats
from softgauge_models.laboratory.bank import Bank, Control
from softgauge_models.laboratory.delays import Delays

_SAVE_EVERY = 32
_ERA = 1024
"""As each era begins, the bank starts afresh from the one before. That bounds a correction's cost."""
REMEMBERED = 2 * _ERA


@dataclass(frozen=True, eq=False)
class Sample:
    time: float
    """Its middle, in rows."""
    features: Floats
    value: float


class Estimator:
    def __init__(self, delays: Delays, control: Control | None) -> None:
        self.bank: Bank | None = None
        self.control = control
        """A new era starts with the last one's response, since a loop's own data seldom tells it."""
        self._delays, self._era = delays, 0
        self._samples: Sequence[Sample] = []
        self._saved: list[Bank] = []

    def learn(self, samples: Sequence[Sample]) -> None:
        """Bring the bank to these samples, from the last saved copy that precedes every change."""
        era, bank = max(len(samples) // _ERA - 1, 0), self.bank
        if era > self._era and bank and self.control:
            self.control = replace(self.control, found=bank.found)
        samples, self._era = samples[era * _ERA :], era
        if samples[: len(self._samples)] != self._samples:
            self._saved = [
                each for each in self._saved if samples[: each.count] == self._samples[: each.count]
            ]
            bank = self._copy(self._saved[-1]) if self._saved else None
        for sample in samples[bank.count if bank else 0 :]:
            if bank is None:
                bank = Bank(self._delays, self.control, sample.time, sample.features, sample.value)
                continue
            bank.learn(sample.time, sample.features, sample.value)
            if bank.count % _SAVE_EVERY == 0 and len(samples) - bank.count < 2 * _SAVE_EVERY:
                self._saved = [*self._saved[-1:], self._copy(bank)]
        self.bank, self._samples = bank, samples

    def _copy(self, bank: Bank) -> Bank:
        return copy.deepcopy(bank, {id(shared): shared for shared in (self._delays, self.control)})
