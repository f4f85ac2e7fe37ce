"""Optical constants of slabs from their scans, many at a time."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from softgauge_models.arrays import Bools, Floats
from softgauge_models.thz.plausibility import MOST_INDEX, check_delay, check_loss, check_thickness
from softgauge_models.thz.pulse import Pulse, Waveform, find_pulse
from softgauge_models.thz.slab import Complexes, single_pass_index, solve_index
from softgauge_models.thz.transmission import (
    DELAY_DRIFT_PS,
    GAIN_DRIFT,
    LIGHT_MM_PER_PS,
    Pair,
    padded_length,
    pair_up,
    transmit,
)

_BATCH = 24
"""Scans transformed together: enough to spread NumPy's overhead, and few enough to stay in the cache."""
_ALPHA_OF_K = 40 * np.pi / LIGHT_MM_PER_PS
"""In /cm, at 1 THz."""
_MOST_GAIN = 2.0
"""How many standard deviations below zero an absorption may come out, and still be noise about zero."""


@dataclass(frozen=True)
class Slab:
    """A scan through a sample, the scan of the empty beam, and the sample's thickness."""

    sample: Waveform
    reference: Waveform
    thickness_mm: float


@dataclass(frozen=True)
class Constants:
    """One slab, where it is above the noise. `traces` and `amplitudes` hold sample, then reference."""

    pair: Pair
    frequency: Floats
    index: Complexes
    uncertainty: Floats
    """The standard deviations of n, and of k, from noise and drift. The thickness is taken to be exact."""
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
    def resolution(self) -> float:
        """The step between frequencies, in THz."""
        return 1 / (padded_length(self.pair) * self.pair.sample.step)

    @cached_property
    def physical(self) -> Bools:
        """Where the slab does not seem to amplify. A shifted focus or a drifting laser can do that."""
        return np.asarray(self.index.imag >= -_MOST_GAIN * self.uncertainty[1])

    @cached_property
    def mean_index(self) -> tuple[float, float]:
        """One n for the whole band, weighted to where it is surest, and its standard deviation."""
        weight = (self.amplitudes[0] * self.frequency) ** 2
        weight /= weight.sum()
        return float(weight @ self.index.real), float(weight @ self.uncertainty[0])

    @property
    def alpha_per_cm(self) -> Floats:
        """The absorption coefficient of power."""
        return _ALPHA_OF_K * self.frequency * self.index.imag

    @property
    def permittivity(self) -> Complexes:
        return self.index**2

    @property
    def table(self) -> Floats:
        """A row for each physical frequency: it, n, k, alpha, the permittivity, and the sd of n and alpha.

        A k that is below zero by no more than its noise is given as 0.
        """
        n, k, to_alpha = self.index.real, np.maximum(self.index.imag, 0), _ALPHA_OF_K * self.frequency
        values = (self.frequency, n, k, to_alpha * k, n * n - k * k, 2 * n * k)
        return np.array([*values, self.uncertainty[0], to_alpha * self.uncertainty[1]]).T.compress(
            self.physical, 0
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
    index, slope = solve_index(plain, depth, seen.echoes[:, rows, columns])
    uncertainty = _uncertainty(seen.floor.take(rows, axis=1) / amplitudes, frequency, slope)

    ends = np.cumsum(seen.usable.sum(axis=1))
    for row, pair in enumerate(pairs):
        own = slice(ends[row - 1] if row else 0, ends[row])
        weight = amplitudes[0, own] ** 2 * frequency[own]
        delay = float(weight @ phase[own] / (2 * np.pi * weight @ frequency[own]))
        check_delay(pair, delay)
        check_loss(pair, frequency[own], index[own].imag * depth[own], amplitudes[:, own])
        solved = np.isfinite(index[own])
        kept = own if solved.all() else own.start + np.flatnonzero(solved)
        yield Constants(
            pair,
            frequency[kept],
            (plain if published else index)[kept],
            uncertainty[:, kept],
            seen.time + pair.delay,
            seen.traces[:, row],
            amplitudes[:, kept],
            delay,
        )


def _uncertainty(noise: Floats, frequency: Floats, slope: Complexes) -> Floats:
    """Carry the errors of the transmission's loss and phase to n and k. Both scans have noise, and drift."""
    variance = (noise[0] ** 2 + noise[1] ** 2) / np.log(4)  # from the median of a Rayleigh distribution
    loss, phase = variance + 2 * GAIN_DRIFT**2, variance + 2 * (2 * np.pi * DELAY_DRIFT_PS * frequency) ** 2
    real, imaginary = slope.real**2, slope.imag**2
    return np.asarray(
        np.sqrt([loss * real + phase * imaginary, loss * imaginary + phase * real]) / (real + imaginary)
    )
