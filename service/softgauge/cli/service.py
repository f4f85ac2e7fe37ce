"""`serve`, `train` and `backtest`."""

import logging
import signal
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from queue import SimpleQueue
from typing import TYPE_CHECKING, Annotated

import typer

from softgauge.cli.console import ConfigFile, progress
from softgauge.cli.files import Files, Lab, read_files, read_lab, takes_files
from softgauge.library.moments import parse_time
from softgauge_connectors.errors import InputError
from softgauge_models.errors import DataError

if TYPE_CHECKING:
    from softgauge.backtest.estimates import Estimated
    from softgauge.backtest.run import Backtest
    from softgauge.config import Config
    from softgauge.engine.status import SensorStatus

Chosen = Annotated[list[str] | None, typer.Option("--sensor", help="Only this sensor; may be repeated.")]


def start_logging() -> None:
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s", datefmt="%Y-%m-%dT%H:%M:%S%z")
    for package in ("softgauge", "softgauge_connectors"):
        logging.getLogger(package).setLevel(logging.INFO)


def serve(config: ConfigFile) -> None:
    """Run the service. SIGHUP reloads its config."""
    hangups: SimpleQueue[int] = SimpleQueue()
    if sys.platform != "win32":  # first of all, since loading takes seconds
        signal.signal(signal.SIGHUP, lambda number, _: hangups.put(number))
    from softgauge.config import load_config

    plant = load_config(config)
    from softgauge import serve as server

    start_logging()
    server.serve(plant, hangups)


def train(config: ConfigFile, sensor: Chosen = None) -> None:
    """Train each sensor from nothing on the stored history."""
    from softgauge.config import load_config
    from softgauge.store import Store

    plant = load_config(config)
    names, faults = plant.sensor_names(sensor), []
    with Store(plant.service.state_dir) as store:
        from softgauge.engine.training.trainer import in_process
        from softgauge.live.commands import train_now
        from softgauge.live.plant import Plant

        stored = Plant(plant, store, in_process(plant))
        for name in names:
            try:
                with progress(f"Training {name}") as report:
                    status = train_now(stored, name, report)
            except (InputError, DataError) as error:
                named = str(error).startswith(f"sensor {name}: ")
                faults.append(str(error) if named else f"sensor {name}: {error}")
                continue
            print(f"{name}: version {status.serving}. {status.jobs[-1].why}")
            _print_response(name, status)
            if status.meter_check:
                print(f"{name}: {status.meter_check['summary']}")
    if faults:
        raise InputError("\n".join(faults))


@takes_files
def backtest(
    config: ConfigFile,
    files: Files,
    start: Annotated[
        str, typer.Option("--from", metavar="TIME", help="Train before it, and replay from it.")
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="For report.html, scores.json and forecasts.csv.")],
    lab: Lab = None,
    sensor: Chosen = None,
    against: Annotated[
        Path | None, typer.Option(metavar="CONFIG", help="Another config, to compare on the same forecasts.")
    ] = None,
) -> None:
    """Train on the history before a time, then replay the rest as if it were live."""
    from softgauge.config import load_config

    plant = load_config(config)
    names, time = plant.sensor_names(sensor), parse_time(start, plant.plant.timezone)
    from softgauge.backtest.comparison import compare, rivals
    from softgauge.backtest.result import BacktestResult
    from softgauge.backtest.run import backtest_sensors

    def prepared(each: "Config", chosen: list[str]) -> "Callable[[], list[Backtest | Estimated]]":
        if results := lab and read_lab(each, chosen, lab, files):
            results.require_dated()
        readings, samples = read_files(each, files), results.results if results else None
        return partial(backtest_sensors, each, chosen, readings, time, progress, samples)

    other = load_config(against) if against else None
    pairs = rivals(plant, names, other) if other else {}
    ours, theirs = prepared(plant, names), prepared(other, sorted({*pairs.values()})) if other else list
    out.mkdir(parents=True, exist_ok=True)
    sensors, others = ours(), {each.name: each for each in theirs()}
    for each in sensors:
        _print_response(each.name, each.trained)
    compared = {each.name: compare(each, others[pairs[each.name]], str(against)) for each in sensors if pairs}
    result = BacktestResult(sensors, plant.plant.timezone, compared)
    result.write(out)
    print(result.summary())
    print(f"Open {out / 'report.html'}")


def _print_response(name: str, status: "SensorStatus") -> None:
    if status.response:
        print(f"{name}: {status.response['summary']}")
