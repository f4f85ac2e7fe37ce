"""Reading and importing history, beside pandas: `python -m benchmarks.importing`. The data is simulated."""

import sqlite3
import sys
import tempfile
import time
from contextlib import closing, suppress
from pathlib import Path
from subprocess import DEVNULL

import numpy as np
import pandas as pd
import psutil
import pyarrow as pa
import pyarrow.csv

from softgauge_connectors.history.options import Options
from softgauge_connectors.history.reader import read_exports

YEAR, ZONE = 525_600, "Asia/Shanghai"
TAGS = [f"tag_{number}" for number in range(50)]
DAY_FIRST = "%d/%m/%Y %H:%M:%S"


def plant(minutes):
    walks = 50 + np.random.default_rng(0).normal(0, 0.02, (len(TAGS), minutes)).cumsum(axis=1)
    times = pd.date_range("2024-01-01", periods=minutes, freq="min", unit="s", name="time")
    return pd.DataFrame(dict(zip(TAGS, walks.round(4), strict=True)), times)


def save_wide(frame, path):
    pyarrow.csv.write_csv(pa.Table.from_pandas(frame.reset_index()), path)
    return path


def by_pandas(frame):
    """What one would write to get each tag's numbers by UTC time."""
    frame.index = frame.index.tz_localize(ZONE)
    return {tag: pd.to_numeric(frame[tag], errors="coerce").dropna() for tag in frame}


def pandas_wide(path):
    return by_pandas(pd.read_csv(path, index_col=0, parse_dates=True, low_memory=False))


def pandas_long(path):
    frame = pd.read_csv(path, sep=";", decimal=",")
    frame.index = pd.DatetimeIndex(pd.to_datetime(frame["time"], format=DAY_FIRST)).tz_localize(ZONE)
    values = frame["value"].where(frame["quality"] == 192)
    return dict(list(values.groupby(frame["tag"].to_numpy())))


def pandas_import(path):
    readings = pd.concat(pandas_wide(path), names=["tag"]).rename("value").reset_index()
    readings["time"] = readings["time"].astype("int64")
    with closing(sqlite3.connect(path.with_suffix(".sqlite"))) as database:
        readings.to_sql("readings", database, index=False, chunksize=100_000)


def cpu(work, *arguments):
    start = time.process_time()
    work(*arguments)
    return time.process_time() - start


def compare_reading(folder):
    frame = plant(YEAR // 10)
    faulty = frame.astype(str).mask(np.random.default_rng(1).random(frame.shape) < 0.002, "I/O Timeout")
    faulty.to_csv(folder / "faulty.csv")
    long = frame[:10_080].set_axis(frame.index[:10_080].strftime(DAY_FIRST)).stack().rename("value")
    long = long.rename_axis(["time", "tag"]).reset_index().assign(quality=192)
    long.to_csv(folder / "long.csv", sep=";", decimal=",", index=False)
    long.assign(unit="%").to_csv(folder / "labels.csv", sep=";", decimal=",", index=False)
    frame.to_parquet(folder / "wide.parquet")
    frame[:2880].to_excel(folder / "wide.xlsx")
    cases = {
        "a day, a column for each tag": (save_wide(frame[:1440], folder / "day.csv"), pandas_wide),
        "five weeks of the same": (save_wide(frame, folder / "wide.csv"), pandas_wide),
        "the same with error text": (folder / "faulty.csv", pandas_wide),
        "a week, a row for each reading": (folder / "long.csv", pandas_long),
        "the same with a label to follow": (folder / "labels.csv", pandas_long),
        "five weeks in Parquet": (folder / "wide.parquet", lambda path: by_pandas(pd.read_parquet(path))),
        "two days in a workbook": (
            folder / "wide.xlsx",
            lambda path: by_pandas(pd.read_excel(path, index_col=0, engine="calamine")),
        ),
    }
    print("| reading 50 tags | CPU s | pandas | speed, as a multiple of pandas' |")
    print("| --- | ---: | ---: | ---: |")
    for name, (path, theirs) in cases.items():
        ours = min(cpu(read_exports, [path], Options(timezone=ZONE)) for _ in range(2))
        plain = min(cpu(theirs, path) for _ in range(2))
        print(f"| {name} | {ours:.2f} | {plain:.2f} | {plain / ours:.1f} |")


def run(*command):
    """Give a process's CPU seconds and its most memory in MB."""
    before, peak = psutil.Process().cpu_times(), 0
    with psutil.Popen([sys.executable, *map(str, command)], stdout=DEVNULL, stderr=DEVNULL) as child:
        while child.poll() is None:
            with suppress(psutil.Error):
                peak = max(peak, child.memory_info().rss)
            time.sleep(0.01)
    assert child.returncode == 0
    after = psutil.Process().cpu_times()
    return sum(after[2:4]) - sum(before[2:4]), peak / 1e6


def compare_importing(folder):
    costs = []
    for minutes in (YEAR // 10, YEAR):
        path = save_wide(plant(minutes), folder / f"{minutes}.csv")
        config = folder / f"{minutes}.toml"
        tables = [
            f'[plant]\ntimezone = "{ZONE}"\n[service]\nstate_dir = "{minutes}"',
            *map("[tags.{}]".format, TAGS),
        ]
        config.write_text("\n".join(tables))
        costs.append(run("-m", "softgauge", "import", config, path))
    tenth, year = costs
    plain = run(
        "-c", f"from {__spec__.name} import *; pandas_import(Path({str(folder / f'{YEAR // 10}.csv')!r}))"
    )
    print("\n| `import` of 50 one-minute tags, from the start of the process | CPU s | MB |")
    print("| --- | ---: | ---: |")
    rows = (("a tenth of a year", tenth), ("a year", year), ("the tenth by `read_csv` and `to_sql`", plain))
    for name, (seconds, memory) in rows:
        print(f"| {name} | {seconds:.1f} | {memory:.0f} |")
    if year[1] >= 1000 or year[0] > 12 * tenth[0]:
        sys.exit("a year must take under 1 GB, and at most 12 times the cost of a tenth")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        compare_reading(Path(scratch))
        compare_importing(Path(scratch))
