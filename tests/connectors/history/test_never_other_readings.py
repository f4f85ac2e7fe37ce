"""Random tables in awkward layouts give the right readings or a refusal, which options then mend."""

import random
from contextlib import suppress

import pandas as pd
import pytest

from softgauge_connectors.errors import InputError
from softgauge_connectors.history.files import text as text_files

LABELS = {
    "Sample point": ["Clean coal", "Raw coal", "Middlings"],
    "煤样": ["精煤", "原煤", "中煤"],
    "what": ["Pump 1", "Pump 2", "Pump 3"],
    "device": ["A", "B", "C"],
    "Channel": ["1", "2", "3"],
    "Probe No": ["101", "102", "103"],
}
CODES = ["-999999999", "999999", "-9999.9", "7999", "NAN"]


class Export:
    """Some series, written in a layout and with faults that `dice` chooses."""

    def __init__(self, dice):
        self.dice, self.options, self.right = dice, {}, []
        self.fault = dice.choice([None, None, "swapped", "night", "epoch", "date once", "milliseconds"])
        self.step = pd.Timedelta(dice.choice(["2h", "4h", "8h"] if self.fault else ["1min", "1h", "1D"]))
        self.start = pd.Timestamp(2026, dice.randint(1, 12), dice.randint(1, 20), 8)
        self.extras = dice.sample(["record", "unit", "reported", "remark"], dice.randint(0, 2))
        self.names = dice.choice([["Value"], ["Ash"], ["Ash", "Water"]])
        self.label = dice.choice(list(LABELS))
        self.count = dice.choice([20, 30, 30, 320])
        self.rows = getattr(self, dice.choice(["labelled", "labelled", "stacked", "two_header_rows"]))()

    def series(self, number, names):
        """Give rows of a time and values. Later series are at the same times, or soon or long after."""
        delay = number * self.dice.choice([0 * self.step, self.step / 4, self.count * self.step])
        times = [self.start + delay + row * self.step for row in range(self.count)]
        if self.fault == "milliseconds":
            times = [time + pd.Timedelta(milliseconds=self.dice.randrange(1000)) for time in times]
        columns = []
        for _ in names:
            level = self.dice.uniform(-50, 500)
            cells = [f"{self.dice.gauss(level, 1):.2f}" for _ in times]
            cells[self.dice.randrange(len(cells))] = self.dice.choice(CODES)
            self.right.append(
                [
                    (t.value // 10**6, None if c in CODES else float(c))
                    for t, c in zip(times, cells, strict=True)
                ]
            )
            columns.append([f"'{c}" if c[0] == "-" and self.count == 20 else c for c in cells])
        return list(zip(times, *columns, strict=True))

    def labelled(self):
        self.options["series_column"] = self.label
        texts = LABELS[self.label][: self.dice.randint(2, 3)]
        rows = [
            (time, text, *cells)
            for n, text in enumerate(texts)
            for time, *cells in self.series(n, self.names)
        ]
        if self.dice.random() < 0.5:
            rows.sort(key=lambda row: row[0])
        return [self.heading(self.label, *self.names), *self.body(rows)]

    def stacked(self):
        self.options["stacked"] = True
        title, rows = self.dice.choice(["# Tag: {}", "# {}", "{}"]), []
        for number, name in enumerate(["ash", "feed"]):
            rows += [
                [title.format(name)],
                self.heading(*self.names),
                *self.body(self.series(number, self.names)),
            ]
        return rows

    def two_header_rows(self):
        upper = self.heading("Ash", self.dice.choice(["", "Ash"]), "Feed", "")
        lower = [""] * (len(upper) - 4) + ["Min", "Max"] * 2
        return [upper, lower, *self.body(self.series(0, range(4)))]

    def heading(self, *names):
        times = {"date once": ["Date", "Time"], "milliseconds": ["Time", "Millitm"]}.get(self.fault, ["Time"])
        if "reported" in self.extras:
            self.options["time_column"] = "Time"
        return [*times, *self.extras, *names]

    def body(self, rows):
        before = None
        for number, (time, *cells) in enumerate(rows):
            extras = {"record": 900 + number, "unit": "%", "remark": self.dice.choice(["", "rerun"])}
            extras["reported"] = time.floor("s") + pd.Timedelta("3h")
            yield [*self.spell(time, before), *(extras[name] for name in self.extras), *cells]
            before = time

    def spell(self, time, before):
        if self.fault == "swapped":
            self.options["swapped_dates"] = True
            return [time.replace(month=time.day, day=time.month) if time.day < 13 else time]
        if self.fault == "night":
            self.options["day_starts"] = "08:00"
            return [f"{time - pd.Timedelta('8h'):%F} {time:%T}"]
        if self.fault == "epoch":
            self.options["epoch"] = "seconds since 1904-01-01T00:00Z"
            return [(time - pd.Timestamp("1904")).total_seconds()]
        if self.fault == "date once":
            return ["" if before and before.date() == time.date() else time.date(), time.time()]
        return [time.floor("s"), time.microsecond // 1000] if self.fault == "milliseconds" else [time]

    def text(self):
        return "".join(",".join(map(str, row)) + "\n" for row in self.rows)


def readings(history):
    """Names are free, so give the series in the order of their text."""
    every = (zip(s.time.tolist(), s.value.tolist(), s.good, strict=True) for s in history.series.values())
    return sorted(
        ([(time, value if good else None) for time, value, good in each] for each in every), key=repr
    )


@pytest.mark.parametrize(
    "seed", [*range(4), *(pytest.param(n, marks=pytest.mark.full) for n in range(4, 20))]
)
def test_an_awkward_table_gives_the_right_readings_or_a_refusal(read, monkeypatch, seed):
    monkeypatch.setattr(text_files, "_FIRST_CHUNK", 2000)
    for number in range(25 * seed, 25 * seed + 25):
        export = Export(random.Random(number))
        right = sorted(export.right, key=repr)
        with suppress(InputError):
            assert readings(read(export.text())) == right, number
        assert readings(read(export.text(), **export.options)) == right, number
