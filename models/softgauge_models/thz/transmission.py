"""What a sample does to the beam at each frequency: windows, spectra, the usable band and the phase."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from softgauge_models.arrays import Bools, Floats
from softgauge_models.errors import DataError
from softgauge_models.thz.pulse import HALF_WIDTH_PS, Pulse
from softgauge_models.thz.slab import Complexes

LIGHT_MM_PER_PS = 0.299792458
GAIN_DRIFT, DELAY_DRIFT_PS = 0.013, 0.0027
"""From one scan to the next. Fitted to 50 scans of air from the Dodge group's thz-tds-mle data."""

_LEAD_PS = 8.0
_TAIL_PS = 30.0
LEAST_ECHO_PS = 4.5
"""An echo that follows sooner overlaps the pulse, so no window can part them."""
_PADDED_PS = 60.0
"""Traces are padded to this, or to three windows, so that a line is drawn by several points."""
_LOWEST_THZ = 0.2
"""Longer waves bend around a pellet's holder."""
_DEEPEST_FLOOR = 3e-5
"""Of a spectrum's peak. Below it a window's leakage rules, however quiet the trace."""
_TRACKED, _USABLE = 3.0, 10.0
"""Times the noise floor: the phase can be followed above the first; values are given above the second."""
BACKWARDS = "the weaker pulse comes first, so the delay axis seems to run backwards; negate the times"


@dataclass(frozen=True)
class Pair:
    """A sample and its reference on one time step, and the window that both get, in ps from each centre."""

    sample: Pulse
    reference: Pulse
    thickness_mm: float
    delay: float
    echo: float
    """The time of one round trip inside the sample."""
    lead: float
    tail: float


@dataclass(frozen=True)
class Transmission:
    """A batch of pairs. `traces` and `spectra` hold the windowed samples, then the references, on axis 0."""

    time: Floats
    frequency: Floats
    traces: Floats
    spectra: Complexes
    floor: Floats
    """The median amplitude of the noise in each of `spectra`."""
    usable: Bools
    phase: Floats
    """The sample's lag behind the reference, in radians, unwrapped and anchored at zero frequency."""
    echoes: Complexes
    """The share of each echo that the window lets through, shape (echoes, pairs, frequencies)."""


def pair_up(sample: Pulse, reference: Pulse, thickness_mm: float, window_ps: float | None) -> Pair:
    """Choose the window. It closes before the first echo where it can, as that needs no exact thickness."""
    delay = sample.arrival - reference.arrival
    if delay < -0.25:
        # A sample can only weaken the pulse, so the weaker of the two is the sample.
        cause = BACKWARDS if sample.height < reference.height else "sample and reference look swapped"
        raise DataError(
            f"{sample.name} arrives {-delay:.2f} ps before its reference {reference.name}; {cause}"
        )
    echo = 2 * (max(delay, 0) + thickness_mm / LIGHT_MM_PER_PS)
    wanted = window_ps or (min(echo - HALF_WIDTH_PS, _TAIL_PS) if echo >= LEAST_ECHO_PS else _TAIL_PS)
    short, long = sorted((sample, reference), key=lambda pulse: len(pulse.field))
    if (
        short.tail < wanted
        and abs(short.start - long.start) < 0.5
        and len(short.field) < 0.9 * len(long.field)
    ):
        raise DataError(
            f"{short.name} is truncated: it starts with {long.name}, but stops after "
            f"{len(short.field)} of {len(long.field)} points"
        )
    lead = min(_LEAD_PS, sample.lead, reference.lead)
    return Pair(sample, reference, thickness_mm, delay, echo, lead, min(wanted, sample.tail, reference.tail))


def _window(time: Floats, lead: Floats, tail: Floats, late: Floats | float) -> Floats:
    """Give a weight that is 1 around time 0 and falls smoothly over the outer half of each side.

    A pulse that is `late` meets the end of the window that much sooner. Single precision is
    ample, and twice as fast.
    """
    rise, fall = (2 + time * (2 / lead)).astype(np.float32), (time * (2 / tail)).astype(np.float32)
    ramp = np.minimum(rise, np.float32(2 - 2 * late / tail) - fall).clip(0, 1)
    return np.asarray(ramp * ramp * ramp * (10 + ramp * (6 * ramp - 15)))


def padded_length(pair: Pair) -> int:
    return 1 << int(max(_PADDED_PS, 3 * (pair.lead + pair.tail)) / pair.sample.step).bit_length()


def transmit(pairs: Sequence[Pair], echoes: int) -> Transmission:
    """Transform pairs that share a time step and a padded length, and whose windows hold `echoes`."""
    step, length = pairs[0].sample.step, padded_length(pairs[0])
    lead, tail, delay, echo = np.array([(p.lead, p.tail, p.delay, p.echo) for p in pairs]).T[..., None]
    before, after = int(lead.max() / step), int(tail.max() / step)
    traces = np.zeros((2, len(pairs), before + after + 1))
    for row, pair in enumerate(pairs):
        left, right = int(pair.lead / step), int(pair.tail / step) + 1
        for trace, pulse in zip(traces[:, row], (pair.sample, pair.reference), strict=True):
            trace[before - left : before + right] = pulse.field[pulse.centre - left : pulse.centre + right]
    time = np.arange(-before, after + 1, dtype=np.float64) * step
    # An echo is the reference again, with less of its ringing inside the window.
    late = np.arange(1, echoes + 1)[:, None, None] * echo
    repeats = np.multiply(traces[1], _window(time, lead, tail, late), dtype=np.float32)
    traces *= _window(time, lead, tail, 0)

    frequency = np.arange(length // 2 + 1, dtype=np.float64) / (length * step)
    spectra = np.fft.rfft(traces, length)
    level = np.abs(spectra)
    noise = np.sort(level[..., length // 4 :: 4])
    floor = np.maximum(noise[..., noise.shape[-1] // 2], _DEEPEST_FLOOR * level.max(axis=-1))
    margin = (level / floor[..., None]).min(axis=0) * (frequency >= np.maximum(_LOWEST_THZ, 1 / tail))
    tracked = _run_around_peak(margin, _TRACKED)
    usable = tracked & (margin >= _USABLE)
    for pair, width in zip(pairs, usable.sum(axis=1) * frequency[1], strict=True):
        if width < 0.1:
            raise DataError(
                f"{pair.sample.name}: no pulse stands clear of the noise at any frequency, in it or in "
                f"{pair.reference.name}; average more scans or use a thinner sample"
            )

    kept = slice(1, int(np.flatnonzero(usable.any(axis=0))[-1]) + 1)
    frequency, spectra, usable = frequency[kept], spectra[..., kept], usable[:, kept]
    weight = usable * level[0, :, kept] / frequency**2
    phase = _anchored_phase(pairs, frequency, spectra, weight) + 2 * np.pi * frequency * delay
    # The conjugate turns the transform's sign to that of n + ik.
    shares = np.conj(np.fft.rfft(repeats, length)[..., kept] * (1 / spectra[1]))
    return Transmission(time, frequency, traces, spectra, floor, usable, phase, shares)


def _run_around_peak(margin: Floats, least: float) -> Bools:
    run = np.cumsum(margin < least, axis=1)
    return np.asarray(run == np.take_along_axis(run, margin.argmax(axis=1)[:, None], axis=1))


def _anchored_phase(pairs: Sequence[Pair], frequency: Floats, spectra: Complexes, weight: Floats) -> Floats:
    """Unwrap what is left once the pulses are aligned, which turns slowly (Jepsen 2019).

    Noise below the band adds whole turns. A line through the strong low frequencies must meet zero, and
    so counts them.
    """
    phase = np.angle(spectra[1] * spectra[0].conj())
    phase[:, 1:] -= 2 * np.pi * np.cumsum(np.rint(np.diff(phase) / (2 * np.pi)), axis=1)
    weight = weight / weight.sum(axis=1, keepdims=True)
    middle = weight @ frequency
    offset = frequency - middle[:, None]
    slope = (weight * offset * phase).sum(axis=1) / (weight * offset**2).sum(axis=1)
    turns = ((weight * phase).sum(axis=1) - slope * middle) / (2 * np.pi)
    for pair, miss in zip(pairs, np.abs(turns - np.rint(turns)), strict=True):
        if miss > 0.35:
            raise DataError(
                f"{pair.sample.name}: the pulse is not a delayed copy of that in {pair.reference.name}; "
                "one is inverted or cut off, or they come from different set-ups"
            )
    return np.asarray(phase - 2 * np.pi * np.rint(turns)[:, None])
