"""Generated tables come back whole through every mix of forms, and damaged ones never crash the reader."""

import csv
import gzip
import io
import tempfile
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from zoneinfo import ZoneInfo

import openpyxl
import pandas as pd
from hypothesis import given, settings
from hypothesis import strategies as st

from softgauge_connectors.errors import InputError
from softgauge_connectors.history.options import Options
from softgauge_connectors.history.reader import read_exports
from softgauge_connectors.times import iso
from tests.connectors.history.plain import plain

NAMES = ["ash", "AI_502.PV", "精煤灰分", "Feed, wet; t/h", "11", 'belt "B"']
SPELLINGS = {
    "%Y-%m-%d %H:%M:%S": None,
    "%Y-%m-%dT%H:%M:%S%z": None,
    "%d-%b-%y %H:%M:%S": None,
    "%Y%m%d%H%M%S": None,
    "%d.%m.%Y %H:%M:%S": "day-first",
    "%m/%d/%y %I:%M:%S %p": "month-first",
    "epoch": None,
    "serial": None,
}
# Two of them are just before a clock change in Berlin.
STARTS = [1_761_438_600, 1_743_294_600, 1_767_218_400, 1_709_164_800]
CELLS = st.one_of(
    st.integers(-(10**5), 10**7).map(lambda n: n / 100), st.sampled_from(["Bad", "I/O Timeout", 1e30])
)


@st.composite
def tables(draw):
    """Give each tag's cells by time, in seconds. They cover both passes of a repeated hour."""
    names = draw(st.lists(st.sampled_from(NAMES), min_size=1, max_size=4, unique=True))
    start = draw(st.sampled_from(STARTS))
    times = [start + 1800 * row for row in range(draw(st.integers(4, 9)))]
    first = st.integers(0, 999).map(lambda n: n + 0.5)
    return {name: {time: draw(CELLS if time > start else first) for time in times} for name in names}


def expected(table):
    return {
        name: {
            iso(1000 * time): None if isinstance(cell, str) or cell > 1e20 else cell
            for time, cell in cells.items()
        }
        for name, cells in table.items()
    }


def format(time, spelling, zone):
    moment = datetime.fromtimestamp(time, ZoneInfo(zone))
    if spelling == "serial":
        return round((time + moment.utcoffset().total_seconds()) / 86_400 + 25_569, 6)
    return time if spelling == "epoch" else moment.strftime(spelling)


def arrange(table, layout, stamp, newest_first):
    times = sorted(next(iter(table.values())), reverse=newest_first)
    if layout == "long":
        return [["Tag", "Time", "Value"], *([n, stamp(t), table[n][t]] for t in times for n in table)]
    if layout == "pairs":
        rows = ([cell for n in table for cell in (stamp(t), table[n][t])] for t in times)
        return [[cell for n in table for cell in ("Time", n)], *rows]
    return [["Time", *table], *([stamp(t), *(table[n][t] for n in table)] for t in times)]


def save(rows, draw):
    container = draw(st.sampled_from(["text", "text", "text", "gzip", "workbook", "parquet"]))
    if container == "parquet" and len(set(rows[0])) == len(rows[0]):
        return pd.DataFrame(rows[1:], columns=rows[0]).astype(str).to_parquet()
    rows = [["Historian export"], []] * draw(st.booleans()) + rows + [[]] * draw(st.integers(0, 2))
    if container == "workbook":
        book = openpyxl.Workbook()
        for row in rows:
            book.active.append(row)
        book.save(file := io.BytesIO())
        return file.getvalue()
    mark, quoting = draw(st.sampled_from(".,")), draw(st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]))
    writer = csv.writer(text := io.StringIO(), delimiter=draw(st.sampled_from(",;\t|")), quoting=quoting)
    writer.writerows([str(c).replace(".", mark) if isinstance(c, float) else c for c in row] for row in rows)
    content = text.getvalue().encode(draw(st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "gbk"])))
    return gzip.compress(content) if container == "gzip" else content


@st.composite
def files(draw):
    table, spelling = draw(tables()), draw(st.sampled_from(list(SPELLINGS)))
    zone = draw(st.sampled_from(["UTC", "Europe/Berlin", "Asia/Shanghai"]))
    layout = draw(st.sampled_from(["wide", "long", "pairs"]))
    rows = arrange(table, layout, lambda time: format(time, spelling, zone), draw(st.booleans()))
    return table, save(rows, draw), Options(timezone=zone, dates=SPELLINGS[spelling], missing="none")


def read(content, options):
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "export")).write_bytes(content)
        return read_exports([path], options)


@settings(max_examples=200)
@given(files())
def test_a_table_comes_back_whole(file):
    table, content, options = file
    assert plain(read(content, options)) == expected(table)


@settings(max_examples=100)
@given(files(), st.integers(0, 10**6), st.integers(0, 9), st.binary(max_size=4))
def test_a_damaged_file_is_read_in_order_or_refused(file, place, lost, junk):
    _, content, options = file
    place %= len(content)
    with suppress(InputError):
        for series in read(content[:place] + junk + content[place + lost :], options).series.values():
            assert (series.time[1:] > series.time[:-1]).all()
            assert (abs(series.value[series.good]) < 1e20).all()
