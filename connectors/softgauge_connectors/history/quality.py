"""Quality columns: which they are, what they speak for, and their codes, which differ between historians."""

import re
from bisect import bisect
from collections.abc import Callable

import numpy as np
import pyarrow as pa

from softgauge_connectors.errors import InputError
from softgauge_connectors.history import patterns
from softgauge_connectors.history.files.table import Columns, Mask, Table, as_text
from softgauge_connectors.history.options import Options
from softgauge_connectors.history.patterns import Kind, fold, kind_of
from softgauge_connectors.history.report import quote

_GOOD = re.compile(r"(?i)(opc_quality_)?good.*|ok|g|valid|normal|gut|buen[ao]|bo[nma]|bonne|良?好|正常|有效")
_OPC_DA_GOOD = range(192, 220)


def _is_verdict(cell: str) -> bool:
    return bool(_GOOD.fullmatch(cell) or patterns.FAULT.fullmatch(cell) or cell.lower() in ("b", "u"))


def _code(cell: str) -> int | None:
    if re.fullmatch(r"(?i)0x[0-9a-f]{1,8}", cell):
        return int(cell, 16)
    match = re.fullmatch(r"(-?\d{1,10})([.,]0*)?", cell)
    return int(match[1]) & 0xFFFF_FFFF if match else {"true": 1, "false": 0}.get(cell.lower())


def stems_of(names: list[str], columns: list[int]) -> dict[str, int]:
    """Index columns so that `Ash.Quality` finds `Ash` or `Ash.Value`."""
    return {fold(stem): c for c in columns for stem in (patterns.VALUE_SUFFIX.sub("", names[c]), names[c])}


def is_quality(name: str, cells: list[str], kind: Kind, stems: dict[str, int]) -> str | None:
    """Give "quality", or "status" for what may be one. A pump's status or a product's quality is a tag."""
    good = sum(cell.casefold().startswith("good") for cell in cells) if kind is Kind.TEXT else 0
    telling = good > 0 or {"ok", "bad"} <= set(map(str.casefold, cells))
    if 2 * good > len(cells) or (telling and all(map(_is_verdict, cells))):
        return "quality"
    if not ((bare := patterns.QUALITY_NAME.fullmatch(name)) or patterns.QUALITY_SUFFIX.search(name)):
        return None
    texts = {cell for cell in cells if _code(cell) is None}
    if len(set(cells) - texts) > 12 or Kind.NUMBER in map(kind_of, texts) or len(stems) < 2:
        return None
    coded = not texts or any(map(_is_verdict, texts)) or not re.search("(?i)status|状态", name)
    return "quality" if coded and (bare or patterns.QUALITY_SUFFIX.sub("", fold(name)) in stems) else "status"


def judges_of(names: list[str], values: list[int], qualities: list[int]) -> dict[int, list[int]]:
    """A quality column speaks for the tag that it names; else for the row if alone, or for its neighbour."""
    # Wonderware's own codes stand beside the OPC ones, and say the same less plainly.
    opc = [q for q in qualities if re.fullmatch(r"(?i)opc[ _]?quality|quality[ _]?detail", names[q])]
    judges, stems = {column: list[int]() for column in values}, stems_of(names, values)
    for quality in (qualities := sorted(opc or qualities)) if values else ():
        beside = values[min(bisect(values, quality) - (qualities[0] > values[0]), len(values) - 1)]
        named = stems.get(patterns.QUALITY_SUFFIX.sub("", fold(names[quality])))
        for column in [named] if named is not None else values if len(qualities) == 1 else [beside]:
            judges[column].append(quality)
    return judges


class QualityReader:
    """Reads columns that share a scheme of codes, looking through the table for it only if it has to."""

    def __init__(self, table: Table, options: Options, columns: Columns) -> None:
        self._table, self._columns = table, columns
        self._given = {fold(code) for code in (options.good_quality or "").split(",")} - {"", "any"}
        self._scheme: Callable[[int], bool] | None = None

    def read(self, cells: pa.Array, name: str) -> Mask:
        coded = as_text(cells).dictionary_encode()
        index, texts = coded.indices.to_numpy(), coded.dictionary.to_pylist()
        good = np.array([self._is_good(fold(text), name) for text in texts], bool)[index]
        usual = texts[np.bincount(index).argmax()]
        if not (good.any() or self._given or _is_verdict(usual) or _code(usual) is not None):
            raise self._doubt(quote(usual), name)
        return np.asarray(good)

    def _is_good(self, cell: str, name: str) -> bool:
        code = _code(cell)
        if not cell or patterns.SIGN.fullmatch(cell):
            return cell in ("", "=")
        if self._given:
            return cell in self._given or (code is not None and code in map(_code, self._given))
        if code is None:
            return bool(_GOOD.fullmatch(cell))
        if re.search(r"(?i)(questionable|invalid)$", name):
            return code == 0
        if re.search(r"(?i)(valid|validity|good)$", name):
            return code == 1
        self._scheme = self._scheme or self._find_scheme(name)
        return self._scheme(code)

    def _find_scheme(self, name: str) -> Callable[[int], bool]:
        """0 is bad in OPC DA and good in OPC UA, so the other codes must tell which it is."""
        codes: set[int] = set()
        for cells in self._columns():
            codes |= {code for cell in cells.unique().to_pylist() if (code := _code(cell)) is not None}
            if any(code in _OPC_DA_GOOD for code in codes):
                return lambda code: code in _OPC_DA_GOOD
            if any(code >> 30 in (1, 2) for code in codes):
                return lambda code: code >> 30 == 0
        if codes in ({0}, {1}):
            return lambda code: True
        if 100 in codes and not codes & {1, 2}:  # a percentage, in which -1 stands for none
            return lambda code: code == 100
        raise self._doubt(", ".join(map(str, sorted(codes)[:8])), name)

    def _doubt(self, codes: str, name: str) -> InputError:
        doubt = f"cannot tell which of the codes {codes} in {quote(name)} mean good"
        return InputError(f"{self._table.name}: {doubt}; give --good-quality with those that do, or with any")
