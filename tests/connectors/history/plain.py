"""A history in plain values, to compare with what a test expects."""

import io

import openpyxl

from softgauge_connectors.times import iso

CLEAN = "time,ash,density\n2026-03-13 08:00:00,10.5,1.45\n2026-03-13 08:01:00,-0.25,1.5\n"
FIRST, SECOND = "2026-03-13T08:00:00Z", "2026-03-13T08:01:00Z"
EXPECTED = {"ash": {FIRST: 10.5, SECOND: -0.25}, "density": {FIRST: 1.45, SECOND: 1.5}}


def plain(history):
    """Give each tag's values by time, with None for a bad reading."""
    return {
        tag: {
            iso(time): value if good else None
            for time, value, good in zip(each.time.tolist(), each.value.tolist(), each.good, strict=True)
        }
        for tag, each in history.series.items()
    }


def column(*cells, times=None):
    """Write a file of one tag, `x`, a minute apart unless `times` are given."""
    times = times or [f"2026-03-13 {8 + row // 60:02}:{row % 60:02}" for row in range(len(cells))]
    return "time;x\n" + "".join(f"{time};{cell}\n" for time, cell in zip(times, cells, strict=True))


def workbook(**sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(file := io.BytesIO())
    return file.getvalue()
