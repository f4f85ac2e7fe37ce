"""Which of a text file's columns is which, going by their titles."""

import re

import numpy as np
from numpy.typing import NDArray

from softgauge_connectors.errors import InputError

_SPECTRUM = re.compile(r"freq|wavenumber|^\W*(f\W+)?[tg]hz\W*$")
_TIME = re.compile(r"time|delay|zeit|^t\b|^ps$")
_UNIT = re.compile(r"(?<![a-z])(fs|ps|ns|[muµμ]m)(?![a-z])")
_PS_PER_UNIT = {"fs": 1e-3, "ps": 1.0, "ns": 1e3}


def read_titles(header: list[str], separator: str | None, width: int) -> list[str]:
    """Give each column's title in lower case, joined with a row of units where there is one."""
    titles = [""] * width
    for line in header[:-3:-1]:
        cells = re.split(re.escape(separator) if separator else r"\s+(?![\[(])", line.lower().strip("#% "))
        cells = [cell.strip() for cell in cells if cell.strip()]
        if len(cells) == width - 1 > 1:
            cells.insert(0, "")  # a data frame's index has no title
        if len(cells) != width:
            break
        titles = [f"{cell} {title}".strip() for cell, title in zip(cells, titles, strict=True)]
        if any(_TIME.search(title) or _SPECTRUM.search(title) for title in titles):
            break
    return titles


def pick_columns(
    name: str, titles: list[str], rows: NDArray[np.float64]
) -> tuple[NDArray[np.float64], NDArray[np.float64], NDArray[np.float64] | None]:
    """Pick the time, the signal, and the reference that a Toptica file carries."""
    if any(_SPECTRUM.search(title) for title in titles):
        raise InputError(f"{name} holds a spectrum, not a waveform; export the time trace instead")
    clock = next((place for place, title in enumerate(titles) if _TIME.search(title)), 0)
    others = [place for place in range(len(titles)) if place != clock]
    references = [place for place in others if titles[place].startswith("ref") and len(others) > 1]
    signals = [place for place in others if place not in references]
    if len(signals) > 1:
        signals = [place for place in signals if re.search("signal|sample|field|amplitude", titles[place])]
    if len(signals) != 1:
        raise InputError(f"{name} has {len(titles)} columns; title one 'Time' and one 'Signal', or keep two")
    unit = "steps of the stage" if re.search("position|stage", titles[clock]) else "ps"
    unit = match[1] if (match := _UNIT.search(titles[clock])) else unit
    if unit not in _PS_PER_UNIT:
        raise InputError(f"{name} gives the delay in {unit}; export it as a time in ps")
    reference = rows[:, references[0]] if references and rows[:, references[0]].any() else None
    return rows[:, clock] * _PS_PER_UNIT[unit], rows[:, signals[0]], reference
