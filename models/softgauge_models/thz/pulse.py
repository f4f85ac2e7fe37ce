"""Find the main pulse of a waveform, or say why it has none."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from softgauge_models.arrays import Floats
from softgauge_models.errors import DataError

HALF_WIDTH_PS = 1.5
"""A pulse's lobes lie within this of its centre."""
_LEAST_LEAD_PS, _LEAST_TAIL_PS = 2.5, 3.0
_STEPS_PS = (0.001, 0.4)
_LEAST_CONTRAST = 6.0
"""The peak over the trace's spread. Noise, hum and drift stay under 5."""


class Waveform(Protocol):
    """The electric field, in any unit, at rising times in ps."""

    @property
    def name(self) -> str: ...
    @property
    def time(self) -> Floats: ...
    @property
    def field(self) -> Floats: ...


@dataclass(frozen=True)
class Pulse:
    """An evenly sampled trace, less its offset, and the index of its main pulse's centre."""

    name: str
    start: float
    step: float
    field: Floats
    centre: int

    @property
    def lead(self) -> float:
        """The ps recorded before the centre."""
        return self.centre * self.step

    @property
    def tail(self) -> float:
        """The ps recorded after the centre."""
        return (len(self.field) - 1 - self.centre) * self.step

    @property
    def arrival(self) -> float:
        return self.start + self.lead

    @property
    def height(self) -> float:
        return float(np.ptp(self.field))


def find_pulse(waveform: Waveform, step: float | None = None) -> Pulse:
    """Locate the pulse on an even axis of `step` ps, by default the waveform's own.

    The centre is that of the energy near the peak. The peak itself hops between lobes of like height.
    """
    name, start = waveform.name, float(waveform.time[0])
    step, field = _evenly_sampled(waveform, step)
    some = np.sort(field[:: len(field) // 256 + 1])
    field = field - some[len(some) // 2]
    spread = (some[3 * len(some) // 4] - some[len(some) // 4]) / 1.349
    height = np.abs(field)
    peak = int(height.argmax())

    if 0 <= start < 0.2 and field.argmax() * step < 2 and field.sum() > 0.5 * height.sum():
        raise DataError(f"{name} looks like a spectrum, not a waveform; export the time trace instead")
    if height[peak] <= _LEAST_CONTRAST * spread:
        raise DataError(f"{name} has no pulse above its noise; check the beam and the delay range")
    top = field[peak : peak + max(3, round(0.1 / step))]
    if len(top) > 2 and top[0] == top[-1] == top[1]:
        raise DataError(f"{name}: the pulse is clipped flat; lower the detector's gain and scan again")

    reach = round(HALF_WIDTH_PS / step)
    first = max(peak - reach, 0)
    energy = np.square(field[first : peak + reach + 1] / height[peak])
    pulse = Pulse(name, start, step, field, first + round(energy @ np.arange(len(energy)) / energy.sum()))
    if pulse.lead < _LEAST_LEAD_PS or pulse.tail < _LEAST_TAIL_PS:
        raise DataError(
            f"{name}: the pulse is cut off, or the file truncated: it has {pulse.lead:.1f} ps before the "
            f"pulse and {pulse.tail:.1f} ps after, and needs {_LEAST_LEAD_PS:g} and {_LEAST_TAIL_PS:g}"
        )
    return pulse


def _evenly_sampled(waveform: Waveform, step: float | None) -> tuple[float, Floats]:
    time, field = waveform.time, waveform.field
    span = float(time[-1] - time[0])
    own = span / (len(time) - 1)
    if not _STEPS_PS[0] <= own <= _STEPS_PS[1]:
        raise DataError(
            f"{waveform.name}: a step of {own:.3g} is not that of a terahertz waveform in ps; "
            "if it is not a spectrum, name the unit in the header, as in 'Time [fs]'"
        )
    step = step or own
    # Printed times are rounded, so a twentieth of a step off the even axis is still on it.
    if np.abs(time - (time[0] + step * np.arange(len(time)))).max() < 0.05 * step:
        return step, field

    gaps = np.diff(time)
    if gaps.max() > 3.5 * np.median(gaps):
        raise DataError(f"{waveform.name}: rows are missing after {time[gaps.argmax()]:g} ps")
    from scipy.interpolate import make_interp_spline  # slow to import, and seldom needed

    return step, make_interp_spline(time, field, k=5)(time[0] + step * np.arange(int(span / step) + 1))
