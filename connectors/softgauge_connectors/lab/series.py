"""Which cells of a laboratory's table hold one target's results.

A series is named as in a history file: `Ash` for a column of its own, or `Clean coal.Ash` where columns such
as the sample point and the analysis tell the rows apart.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from softgauge_connectors.errors import InputError
from softgauge_connectors.history.files.table import Mask, Table
from softgauge_connectors.history.patterns import fold
from softgauge_connectors.history.report import quote

_GENERIC = re.compile(
    r"((lab|final|reported|numeric) )?(value|result|entry)|wert|ergebnis|valor|结果|数值|化验值"
)
_LABEL = re.compile(
    r"((sampl\w+ )?(point|location)|analy(sis|te)|parameter|component|test|property|stream|tag|sensor|target)"
    r"( name)?|采样点|取样点|项目|煤样|煤种"
)
_APART = 5
"""Rows whose levels differ by this many times their own scatter are of several series."""


def plain(name: str) -> str:
    """Set aside letter case, underscores and a unit in brackets."""
    return fold(re.sub(r"[(\[][^)\]]*[)\]]\s*$|\s%$", "", fold(name)).replace("_", " "))


def is_generic(heading: str) -> bool:
    """Say whether a heading, such as `Result`, leaves open what its numbers are."""
    return bool(_GENERIC.fullmatch(plain(heading)))


@dataclass(frozen=True)
class Columns:
    """A table's columns other than its times: the headings, and for each of text its cells."""

    table: Table
    names: dict[int, str]
    texts: dict[int, list[str]]

    def find(self, wanted: Sequence[str], unnamed: bool) -> tuple[str, int, Mask, set[int]] | None:
        """Give the first of these series that is here: its name, column and rows, and the columns that chose
        those rows. With `unnamed`, a lone column headed `value` will do."""
        numbers = {plain(name): c for c, name in self.names.items() if c not in self.texts}
        generic = next((c for name, c in numbers.items() if is_generic(name)), None)
        cells = {c: np.array([plain(cell) for cell in column]) for c, column in self.texts.items()}
        spellings = [(name, parts) for name in wanted for parts in ([name], name.split("."))]
        for name, written in spellings:
            parts = [*map(plain, written)]
            column = numbers[parts.pop()] if parts[-1] in numbers else generic
            chosen = [next((c for c in cells if part in cells[c]), None) for part in parts]
            if column is not None and None not in chosen:
                rows = np.all(
                    [cells[c] == part for c, part in zip(chosen, parts, strict=True) if c is not None], 0
                )
                return name, column, rows, {c for c in chosen if c is not None}
        labelled = any(_LABEL.fullmatch(plain(self.names[c])) and any(self.texts[c]) for c in cells)
        return (
            (self.names[generic], generic, np.array(True), set())
            if unnamed and generic is not None and not labelled
            else None
        )

    def require_one_series(
        self, rows: Mask, chosen: set[int], values: NDArray[np.float64], name: str
    ) -> None:
        """Refuse rows that another column tells apart, by its heading or by the level of their values."""
        for column in self.texts.keys() - chosen:
            frame = pd.DataFrame({"label": self.texts[column], "value": values})[rows & np.isfinite(values)]
            groups = frame.groupby("label")["value"]
            levels = groups.median()[groups.size() >= 3]
            scatter = (
                (frame["value"] - groups.transform("median")).abs()[groups.transform("size") >= 3].mean()
            )
            apart = len(levels) > 1 and levels.max() - levels.min() > _APART * scatter
            if groups.ngroups > 1 and (apart or _LABEL.fullmatch(plain(self.names[column]))):
                first, second = list(groups.groups)[:2]
                raise InputError(
                    f"{self.table.name}: the column {quote(self.names[column])} has several series, as "
                    f"{quote(str(first))} and {quote(str(second))}; set lab.column to one, as in "
                    f"{quote(f'{first}.{name}')}"
                )

    def examples(self) -> list[str]:
        """Name the series that are here."""
        labels = [cells for c, cells in self.texts.items() if _LABEL.fullmatch(plain(self.names[c]))]
        heads = dict.fromkeys(zip(*labels, strict=True)) or {(): None}
        numbers = [name for c, name in self.names.items() if c not in self.texts]
        return [
            ".".join((*head, *([] if head and is_generic(name) else [name])))
            for head in heads
            for name in numbers
        ]
