"""Ways in which an instrument lies while its status stays good."""

import math
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Literal, Self, get_args

import numpy as np

from softgauge_connectors.errors import InputError

Kind = Literal["stuck", "deaf", "step", "slide", "scale", "noise", "delay"]
KINDS: tuple[Kind, ...] = get_args(Kind)

LONGEST_DELAY = 240
RAMP = 480
"""Minutes in which a slide, or growing noise, reaches its size. A slide goes on at that rate."""


@dataclass
class Fault:
    """One instrument's fault, from the minute in which it is switched on. `size` is in the tag's unit.

    | kind | the reading |
    | stuck | stays exactly at its first value plus `size` |
    | deaf | stays there too, but keeps its usual noise |
    | step | is `size` too high |
    | slide | gains `size` every `RAMP` minutes |
    | scale | is too high by the share `size` |
    | noise | gains noise that grows to a standard deviation of `size` |
    | delay | is `size` minutes old |
    """

    kind: Kind
    size: float = 0.0
    _minutes: int = field(default=0, init=False)
    _level: float = field(default=math.nan, init=False)
    _past: deque[float] = field(default_factory=lambda: deque(maxlen=LONGEST_DELAY + 1), init=False)
    _random: np.random.Generator = field(default_factory=lambda: np.random.default_rng(0), init=False)

    def __str__(self) -> str:
        return f"{self.kind} {self.size:g}"

    @classmethod
    def parse(cls, text: str) -> Self:
        """Read `step -1`, or a kind alone for a size of 0."""
        with suppress(ValueError):
            kind, size = (*text.split(), "0")[:2]
            if kind in KINDS and math.isfinite(float(size)) and len(text.split()) <= 2:
                return cls(kind, float(size))
        raise InputError(
            f'{text!r} is no fault; write a kind and a size, as "step -1", with one of {", ".join(KINDS)}'
        )

    def read(self, sound: float, noise: float) -> float:
        """Give the next minute's reading, from a sound instrument's and the size of that one's noise."""
        self._minutes += 1
        self._past.append(sound)
        if math.isnan(self._level):
            self._level = sound + self.size
        match self.kind:
            case "stuck":
                return self._level
            case "deaf":
                return self._level + noise * self._random.standard_normal()
            case "step":
                return sound + self.size
            case "slide":
                return sound + self.size * self._minutes / RAMP
            case "scale":
                return sound * (1 + self.size)
            case "noise":
                return sound + self.size * min(self._minutes / RAMP, 1) * self._random.standard_normal()
            case "delay":  # it falls behind at half speed, since standing still would be another fault
                return self._past[-1 - min(round(abs(self.size)), self._minutes // 2, LONGEST_DELAY)]
