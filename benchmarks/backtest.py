"""The time and memory of `softgauge backtest` on each shared history, with all of its fine-tunes."""

import sys
import tempfile
import time
from subprocess import DEVNULL

import psutil

from tests.support import DATA


def main():
    for plant, start in (("thickener", "2019-01-01"), ("washery", "2026-03-11")):
        with tempfile.TemporaryDirectory() as out:
            files = [DATA / plant / "plant.toml", DATA / plant / "history.csv"]
            command = [sys.executable, "-m", "softgauge", "backtest", *files, "--from", start, "--out", out]
            started, peak = time.perf_counter(), 0
            with psutil.Popen(command, stdout=DEVNULL, stderr=DEVNULL) as process:
                while process.poll() is None:
                    peak = max(peak, process.memory_info().rss)
                    time.sleep(0.05)
            assert process.returncode == 0
        print(f"{plant}: {time.perf_counter() - started:.0f} s, {peak / 1e9:.2f} GB; target 240 s and 1.5 GB")


if __name__ == "__main__":
    main()
