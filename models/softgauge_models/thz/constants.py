"""Optical constants of slabs from their scans, many at a time."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from softgauge_models.arrays import Floats
from softgauge_models.thz.plausibility import MOST_INDEX, check_delay, check_loss, check_thickness
from softgauge_models.thz.pulse import Pulse, Waveform, find_pulse
from softgauge_models.thz.slab import Complexes, single_pass_index, solve_index
from softgauge_models.thz.transmission import (
    LIGHT_MM_PER_PS,
    Pair,
    padded_length,
    pair_up,
    transmit,
)

_BATCH = 24
"""Scans transformed together: enough to spread NumPy's overhead, and few enough to stay in the cache."""


@dataclass(frozen=True)
class Slab:
    """A scan through a sample, the scan of the empty beam, and the sample's thickness."""

    sample: Waveform
    reference: Waveform
    thickness_mm: float


@dataclass(frozen=True)
class Constants:
    """One slab at its usable frequencies. `traces` and `amplitudes` hold the sample, then the reference."""

    pair: Pair
    frequency: Floats
    index: Complexes
    time: Floats
    """Of the sample's trace, in ps after the reference's pulse."""
    traces: Floats
    amplitudes: Floats
    delay: float
    """The phase delay in ps, weighted to the strong part of the band."""

    @property
    def name(self) -> str:
        return self.pair.sample.name

    @property
    def index_of_delay(self) -> float:
        """One n for the whole band."""
        return 1 + self.delay * LIGHT_MM_PER_PS / self.pair.thickness_mm

    @property
    def alpha_per_cm(self) -> Floats:
        """The absorption coefficient of power."""
        return 40 * np.pi * self.frequency * self.index.imag / LIGHT_MM_PER_PS

    @property
    def permittivity(self) -> Complexes:
        return self.index**2

    @property
    def table(self) -> Floats:
        """A row for each frequency: it, n, k, alpha, and the real and imaginary permittivity."""
        index, permittivity = self.index, self.permittivity
        return np.column_stack(
            [self.frequency, index.real, index.imag, self.alpha_per_cm, permittivity.real, permittivity.imag]
        )


def optical_constants(
    slabs: Sequence[Slab], *, window_ps: float | None = None, published: bool = False
) -> list[Constants]:
    """Give each slab's constants, in order. A result does not depend on the rest of the batch.

    `window_ps` is how much to keep after the pulse; echoes inside it are modelled. `published` uses the
    paper's formulas, which allow for neither reflection nor echoes.
    """
    pairs = list(_pairs(slabs, window_ps))
    alike = defaultdict(list)
    for place, pair in enumerate(pairs):
        alike[pair.sample.step, padded_length(pair), _echoes_seen(pair)].append(place)
    found: dict[int, Constants] = {}
    for places in alike.values():
        for first in range(0, len(places), _BATCH):
            batch = places[first : first + _BATCH]
            found.update(zip(batch, _solve([pairs[place] for place in batch], published), strict=True))
    return [found[place] for place in range(len(pairs))]


def _pairs(slabs: Sequence[Slab], window_ps: float | None) -> Iterator[Pair]:
    references: dict[int, Pulse] = {}
    for slab in slabs:
        check_thickness(slab.sample.name, slab.thickness_mm)
        if id(slab.reference) not in references:
            references[id(slab.reference)] = find_pulse(slab.reference)
        reference = references[id(slab.reference)]
        yield pair_up(find_pulse(slab.sample, reference.step), reference, slab.thickness_mm, window_ps)


def _echoes_seen(pair: Pair) -> int:
    """Count the echoes inside the window that are above about a thousandth of the pulse."""
    index = min(max(pair.echo * LIGHT_MM_PER_PS / (2 * pair.thickness_mm), 1.5), MOST_INDEX)
    return int(min(pair.tail / pair.echo, 1 - 3.45 / np.log((index - 1) / (index + 1))))


def _solve(pairs: Sequence[Pair], published: bool) -> Iterator[Constants]:
    seen = transmit(pairs, _echoes_seen(pairs[0]))
    thickness = np.array([pair.thickness_mm for pair in pairs])
    rows, columns = np.nonzero(seen.usable)
    frequency, phase = seen.frequency[columns], seen.phase[seen.usable]
    amplitudes = np.abs(seen.spectra[:, rows, columns])
    depth = 2 * np.pi * frequency * thickness[rows] / LIGHT_MM_PER_PS
    plain = single_pass_index(np.log(amplitudes[1] / amplitudes[0]), phase, depth)
    index = solve_index(plain, depth, seen.echoes[:, rows, columns])

    ends = np.cumsum(seen.usable.sum(axis=1))
    for row, pair in enumerate(pairs):
        own = slice(ends[row - 1] if row else 0, ends[row])
        weight = amplitudes[0, own] ** 2 * frequency[own]
        delay = float(weight @ phase[own] / (2 * np.pi * weight @ frequency[own]))
        check_delay(pair, delay)
        check_loss(pair, frequency[own], index[own].imag * depth[own], amplitudes[:, own])
        kept = own.start + np.flatnonzero(np.isfinite(index[own]))
        yield Constants(
            pair,
            frequency[kept],
            (plain if published else index)[kept],
            seen.time + pair.delay,
            seen.traces[:, row],
            amplitudes[:, kept],
            delay,
        )
