"""Run every speed benchmark, or those named, each in a process of its own on one thread."""

import os
import subprocess
import sys

SPEED = (
    "emd",
    "cycle",
    "polling",
    "start",
    "backtest",
    "interfaces",
    "importing",
    "thz",
    "metrics",
    "opcua_server",
    "reconnect",
    "site",
)

threads = {f"{library}_NUM_THREADS": "1" for library in ("OMP", "OPENBLAS", "MKL")}
failed = []
for name in sys.argv[1:] or SPEED:
    print(f"\n== {name} ==", flush=True)
    if subprocess.run(
        [sys.executable, "-m", f"benchmarks.{name}"], env=os.environ | threads, check=False
    ).returncode:
        failed.append(name)
sys.exit(f"failed: {', '.join(failed)}" if failed else 0)
