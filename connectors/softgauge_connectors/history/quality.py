"""Reads quality columns, whose codes differ from one historian to the next."""

import re
from collections.abc import Callable

import numpy as np
import pyarrow as pa

from softgauge_connectors.errors import InputError
from softgauge_connectors.history.files.table import Columns, Mask, Table, as_text
from softgauge_connectors.history.options import Options
from softgauge_connectors.history.patterns import Kind, fold, kind_of
from softgauge_connectors.history.report import quote

_GOOD = re.compile(
    r"(?i)(opc_quality_)?good.*|ok|g|valid|normal|gut|buen[ao]|bo[nma]|bonne|好|良好|正常|有效"
)
_BAD = re.compile(
    r"(?i).*(bad|uncertain|questionable|suspect|substituted|invalid|fail|error|timeout|stale|no data).*"
    r"|[bu]|.*(坏|异常|无效).*"
)
_OPC_DA_GOOD = range(192, 220)
_OPC_UA_NOT_GOOD = 0xC000_0000


def _is_verdict(cell: str) -> bool:
    return bool(_GOOD.fullmatch(cell) or _BAD.fullmatch(cell))


def _code(cell: str) -> int | None:
    if re.fullmatch(r"(?i)0x[0-9a-f]{1,8}", cell):
        return int(cell, 16)
    if match := re.fullmatch(r"(-?\d{1,10})([.,]0*)?", cell):
        return int(match[1]) & 0xFFFF_FFFF
    return {"true": 1, "false": 0}.get(cell.lower())


def holds_verdicts(cells: list[str]) -> bool:
    good = sum(cell.casefold().startswith("good") for cell in cells)
    telling = good > 0 or {"ok", "bad"} <= set(map(str.casefold, cells))
    return 2 * good > len(cells) or (telling and all(map(_is_verdict, cells)))


def holds_codes(cells: list[str], name: str) -> bool:
    """Tell verdicts or a few codes from measurements, and from a status such as Running."""
    texts = {cell for cell in cells if _code(cell) is None}
    if len(set(cells) - texts) > 12 or any(kind_of(text) is Kind.NUMBER for text in texts):
        return False
    return not texts or any(map(_is_verdict, texts)) or not re.search("(?i)status|状态", name)


class QualityReader:
    """Reads columns that share a scheme of codes, looking through the table for it only if it has to."""

    def __init__(self, table: Table, options: Options, columns: Columns) -> None:
        self._table, self._columns = table, columns
        self._given = {fold(code) for code in (options.good_quality or "").split(",")} - {""}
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
        if not cell:
            return True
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
                return lambda code: not code & _OPC_UA_NOT_GOOD
        if codes in ({0}, {1}):
            return lambda code: True
        if 100 in codes and not codes & {1, 2}:  # a percentage, in which -1 stands for none
            return lambda code: code == 100
        raise self._doubt(", ".join(map(str, sorted(codes)[:8])), name)

    def _doubt(self, codes: str, name: str) -> InputError:
        return InputError(
            f"{self._table.name}: cannot tell which of the codes {codes} in {quote(name)} mean good; "
            "name them with --good-quality, or give --good-quality any if they are not qualities"
        )
