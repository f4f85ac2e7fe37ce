"""The time that `softgauge report` takes, start-up included, for a month of one-minute service."""

import sys
import tempfile
import time
from pathlib import Path
from subprocess import DEVNULL

import psutil

from benchmarks.markdown import table
from tests.service.month import served_for
from tests.service.test_report import assert_as_exported, reported


def row(days):
    with tempfile.TemporaryDirectory() as folder:
        path = served_for(Path(folder), days)
        assert_as_exported(path, reported(path))
        command = [sys.executable, "-m", "softgauge", "report", path, "--out", Path(folder) / "timed"]
        started, before = time.perf_counter(), sum(psutil.Process().cpu_times()[2:4])
        assert psutil.Popen(command, stdout=DEVNULL).wait() == 0
        taken = time.perf_counter() - started, sum(psutil.Process().cpu_times()[2:4]) - before
    return [str(days), *(f"{seconds:.1f} s" for seconds in taken)]


if __name__ == "__main__":
    table(["days of one sensor", "time", "CPU time"], map(row, (1, 31)))
