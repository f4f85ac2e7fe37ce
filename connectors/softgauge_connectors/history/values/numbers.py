"""Turns a column of values into numbers: NaN for a bad reading, `NO_READING` for a blank."""

import re
from contextlib import suppress
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from softgauge_connectors.errors import InputError
from softgauge_connectors.history.files.table import Columns, Mask, Table, as_mask, as_text
from softgauge_connectors.history.options import DecimalMark, Options
from softgauge_connectors.history.patterns import STATE, STATES_OFF, STATES_ON, UNIT_PATTERN, fold
from softgauge_connectors.history.report import ImportReport, quote

NO_READING = np.inf
ON, OFF = 1e-300, -1e-300
"""They stand for digital states until the whole tag is read, and `settle_states` can judge them."""

_ABSURD = 1e15
"""Historians write 1e30, or the largest float, where they have no value; no plant measures this much."""
_FILLERS = (-9999, -99_999, -999_999)
_CODES = [float(f"{'9' * whole}.{'9' * part}") for whole in range(3, 15) for part in range(5)]
_CODES += [999.25, 6999, 7999, 1e9, 1e10, 2**15 - 1, 2**15, 2**16 - 1, 2**31 - 1, 2**31, 2**32 - 1]
_CODES += [-99, -99.9, -99.99, *(-code for code in _CODES)]
"""What recorders write past their range. A meter may also read these in earnest."""
_PLAIN = r"^[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d{1,3})?$"
_WORDS = re.compile(rf"(?i)(?!({STATE.pattern})\s*$)[a-z#\[]")
_WITH_UNIT = rf"^[-+]?([\d.,]+( \S{{1,8}}|{UNIT_PATTERN})|\p{{Sc}} ?-?[\d.,]+)$"
_MARKS = {"point": r"\.", "comma": ","}
_OTHER: dict[DecimalMark, DecimalMark] = {"point": "comma", "comma": "point"}
_RESPELLINGS = {
    "\N{MINUS SIGN}": "-",
    "^'": "",
    r"^\(([\d.,' ]+)\)$": r"-\1",
    r"^([\d.,' ]+)-$": r"-\1",
    r"^([-+]?\d{1,3})[ '](\d{3})(?:[ '](\d{3}))?(?:[ '](\d{3}))?([.,]\d*)?$": r"\1\2\3\4\5",
    rf"(?i)^({STATES_ON})$": str(ON),
    rf"(?i)^({STATES_OFF})$": str(OFF),
}


def settle_states(tag: str, values: NDArray[np.float64], report: ImportReport) -> NDArray[np.float64]:
    """Among a meter's numbers, `Off` or `Open` is a fault, and no measurement of 0 or 1."""
    if not (states := abs(values) == ON).any():
        return values
    digital = np.isin(values[~np.isnan(values)], (0, 1, ON, OFF)).all()
    what = "Read as 1 and 0, states such as On and Off" if digital else "Bad, a state among measurements"
    report.add(what, int(states.sum()), quote(tag))
    return np.where(states, values == ON if digital else np.nan, values)


def drop_codes(tag: str, values: NDArray[np.float64], report: ImportReport) -> NDArray[np.float64]:
    """Make bad the over-range codes that lie over 5 % outside the tag's other readings."""
    if {np.fmin.reduce(values, initial=0), np.fmax.reduce(values, initial=0)} & {*_CODES}:
        rows = np.flatnonzero(is_code := np.isin(values, _CODES))
        others, codes = values[~np.isnan(values) & ~is_code], values[rows]
        beyond = np.maximum(codes - others.max(initial=-np.inf), others.min(initial=np.inf) - codes)
        values[rows[bad := beyond > 0.05 * abs(codes)]] = np.nan
        report.add("Bad, an over-range code", int(bad.sum()), f"{quote(tag)}: {codes[bad.argmax()]:.12g}")
    return values


def _matches(cells: pa.Array, pattern: str) -> Mask:
    return as_mask(pc.match_substring_regex(cells, pattern))


def _doubtful(cells: pa.Array, mark: DecimalMark) -> Mask:
    """Flag numbers such as 1,234, where the mark may as well part thousands."""
    return _matches(cells, rf"^[-+]?[1-9]\d{{0,2}}{_MARKS[mark]}\d{{3}}$")


def _grouped(cells: pa.Array, mark: DecimalMark) -> Mask:
    """Flag numbers whose thousands are parted by the other mark."""
    return _matches(cells, rf"^[-+]?[1-9]\d{{0,2}}({_MARKS[_OTHER[mark]]}\d{{3}})+({_MARKS[mark]}\d*)?$")


def _proves_groups(cells: pa.Array, mark: DecimalMark) -> bool:
    return bool((_grouped(cells, mark) & ~_doubtful(cells, _OTHER[mark])).any())


def _proves(cells: pa.Array, mark: DecimalMark) -> bool:
    decimal = _matches(cells, rf"^[-+]?\d*{_MARKS[mark]}\d+([eE][-+]?\d+)?$") & ~_doubtful(cells, mark)
    return bool(decimal.any()) or _proves_groups(cells, mark)


class NumberReader:
    """Reads a table's values. It looks through the table for the decimal mark only if it has to."""

    def __init__(self, table: Table, options: Options, columns: Columns, report: ImportReport) -> None:
        self._table, self._given, self._columns, self._report = table, options.decimal, columns, report
        self._states, missing = options.stated, re.findall(r"[-\d.]+", options.missing or "")
        self._fillers = [*_FILLERS, *map(float, missing)]

    def read(self, cells: pa.Array, lines: NDArray[np.uint32]) -> NDArray[np.float64]:
        if (plain := None if self._states else self._plain(cells)) is None:
            cells = as_text(cells)
            values, blank = self._any(cells, lines), as_mask(pc.equal(cells, ""))
        else:
            values, blank = plain.to_numpy(zero_copy_only=False, writable=True), as_mask(plain.is_null())
        if (bad := ~(abs(values) < _ABSURD) | np.isin(values, self._fillers)).any():
            text = np.isnan(values)
            for what, flags in ("no number or known state", text & ~blank), ("a filler", bad & ~text):
                self._report.add(f"Bad, {what}", int(flags.sum()), self._first(cells, lines, flags))
            values[bad], values[blank] = np.nan, NO_READING
        return np.asarray(values)

    def _first(self, cells: pa.Array, lines: NDArray[np.uint32], flags: Mask) -> str:
        return f"{self._table.at(lines[flags.argmax()])}: {quote(str(cells[flags.argmax()].as_py()))}"

    def _plain(self, cells: pa.Array) -> pa.Array | None:
        """The quick path: blanks, words, and bare numbers that have the table's decimal mark."""
        if pa.types.is_float64(cells.type):
            return cells
        marks = {self._given} if self._given else self._marks
        if marks == {"comma"} and not pc.match_substring(cells, ".").true_count:
            cells = pc.replace_substring(cells, ",", ".")
        elif marks != {"point"}:
            return None
        if (blank := pc.invert(pc.binary_length(cells).cast(pa.bool_()))).true_count:
            cells = pc.if_else(blank, None, cells)
        with suppress(pa.ArrowInvalid):
            cells[:8].cast(pa.float64())  # Failing is slow, so fail on a few cells.
            return cells.cast(pa.float64())
        wordy = pc.not_equal(pc.ascii_ltrim(cells, "0123456789.+-eE"), "")
        if all(map(_WORDS.match, cells.filter(wordy).unique().to_pylist())):
            with suppress(pa.ArrowInvalid):
                return pc.if_else(wordy, "nan", cells).cast(pa.float64())
        return None

    @cached_property
    def _marks(self) -> set[DecimalMark]:
        """The marks that the first numbers with decimals use beyond doubt."""
        proofs = ({mark for mark in _OTHER if _proves(cells, mark)} for cells in self._columns())
        return next(filter(None, proofs), set())

    def _any(self, cells: pa.Array, lines: NDArray[np.uint32]) -> NDArray[np.float64]:
        if (odd := ~_matches(cells, f"^$|{_PLAIN}")).any():
            cells = pc.replace_with_mask(cells, odd, self._respell(cells.filter(odd), lines[odd], len(cells)))
        mark = self._mark(cells, lines)
        thousands = _MARKS[_OTHER[mark]][-1]
        if pc.match_substring(cells, thousands).true_count:
            cells = pc.if_else(_grouped(cells, mark), pc.replace_substring(cells, thousands, ""), cells)
        sound = pc.match_substring_regex(cells, _PLAIN) if odd.any() else pc.not_equal(cells, "")
        return np.array(pc.if_else(sound, pc.replace_substring(cells, ",", "."), "nan").cast(pa.float64()))

    def _respell(self, cells: pa.Array, lines: NDArray[np.uint32], among: int) -> pa.Array:
        coded = cells.dictionary_encode()
        texts = pc.utf8_normalize(coded.dictionary, "NFKC")
        if self._states:
            texts = pa.array([self._states.get(fold(text), text) for text in texts.to_pylist()])
        for pattern, plain in _RESPELLINGS.items():
            texts = pc.replace_substring_regex(texts, pattern, plain)
        with_unit = _matches(texts, _WITH_UNIT)[coded.indices.to_numpy()]
        if with_unit.sum() > max(among / 20, 1):
            raise InputError(f"{self._first(cells, lines, with_unit)} has its unit in the cell; take it out")
        return texts.take(coded.indices)

    def _mark(self, cells: pa.Array, lines: NDArray[np.uint32]) -> DecimalMark:
        """Settle one column's mark. A number is read as thousands only on the word of its own column."""
        if self._given:
            return self._given
        used = [mark for mark in _OTHER if pc.match_substring(cells, _MARKS[mark][-1]).true_count]
        if not used or (len(used) == 1 and set(used) == self._marks):
            return used[0] if used else "point"
        if grouping := [mark for mark in _OTHER if _proves_groups(cells, mark)]:
            return grouping[0]
        proven = [mark for mark in used if _proves(cells, mark)] or list(self._marks)
        mark = proven[0] if len(proven) == 1 else "point"
        doubt = _doubtful(cells, _OTHER[mark])
        if not proven and _matches(cells, r"^[-+]?[1-9]\d\d$").any():
            doubt |= _doubtful(cells, mark)  # 987 beside 1.234
        if doubt.any():
            first = self._first(cells, lines, doubt)
            raise InputError(f"{first} may have decimals or thousands; give --decimal comma or point")
        return mark
