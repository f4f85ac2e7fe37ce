"""How long the commands take to start, and a restart to its first forecast beside importing the libraries."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from benchmarks.plants import prepare, write_site
from tests.service.harness import Served

LIBRARIES = "import fastapi, numba, numpy, prometheus_client, pydantic, safetensors, torch, uvicorn"


def run(*arguments):
    started = time.perf_counter()
    done = subprocess.run([sys.executable, *map(str, arguments)], capture_output=True, text=True, check=True)
    return time.perf_counter() - started, done.stderr


def restart(path):
    started = time.perf_counter()
    with Served(path) as served:
        assert served.forecast("ash0")["quality"] == served.forecast("underflow0")["quality"] == "good"
        return time.perf_counter() - started


def main():
    with tempfile.TemporaryDirectory() as folder:
        path, export = write_site(Path(folder), 2), Path(folder) / "export.csv"
        export.write_text("time,ash\n2026-03-01T08:00Z,10.9\n2026-03-01T08:01Z,11.0\n")
        for command in (["--help"], ["inspect", export]):
            seconds = median(run("-m", "softgauge", *command)[0] for _ in range(5))
            torch = " torch\n" in run("-X", "importtime", "-m", "softgauge", *command)[1]
            print(f"{command[0]}: {seconds:.2f} s, {'with' if torch else 'without'} torch")
        prepare(path, 20_160, 20_160)
        # os._exit leaves out the interpreter's own tidying up, which a restart does not wait for either.
        pairs = [(restart(path), run("-c", f"{LIBRARIES}, os; os._exit(0)")[0]) for _ in range(5)]
    ours, imports = map(median, zip(*pairs, strict=True))
    print(f"first forecast: {ours:.2f} s, imports {imports:.2f} s: {ours / imports:.2f}x, target at most 2x")


if __name__ == "__main__":
    main()
