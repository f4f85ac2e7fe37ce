"""`serve`, `train` and `backtest`."""

import logging
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from softgauge.cli.console import ConfigFile, progress
from softgauge.cli.files import Files, parse_time, read_files, takes_files
from softgauge_connectors.errors import InputError
from softgauge_models.errors import DataError

if TYPE_CHECKING:
    from softgauge.config import Config
    from softgauge.engine import Sensor

Chosen = Annotated[list[str] | None, typer.Option("--sensor", help="Only this sensor; may be repeated.")]


def start_logging() -> None:
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s", datefmt="%Y-%m-%dT%H:%M:%S%z")
    for package in ("softgauge", "softgauge_connectors"):
        logging.getLogger(package).setLevel(logging.INFO)


def sensor_names(config: "Config", chosen: list[str] | None) -> list[str]:
    from softgauge_connectors.settings import suggest

    for name in chosen or ():
        if name not in config.sensors:
            raise InputError(f"there is no sensor {name!r}; {suggest(name, config.sensors)}")
    if not config.sensors:
        raise InputError("the config has no sensor; add a [sensors.<name>] table")
    return list(dict.fromkeys(chosen or config.sensors))


def serve(config: ConfigFile) -> None:
    """Run the service."""
    from softgauge.config import load_config

    plant = load_config(config)
    from softgauge import serve as server

    start_logging()
    server.serve(plant)


def train(config: ConfigFile, sensor: Chosen = None) -> None:
    """Train each sensor from nothing on the stored history."""
    from softgauge.config import load_config
    from softgauge.store import Store

    plant = load_config(config)
    names, faults = sensor_names(plant, sensor), []
    with Store(plant.service.state_dir) as store:
        from softgauge.engine.replay import in_process
        from softgauge.store.checkpoints import train_from_store

        for name in names:
            try:
                with progress(f"Training {name}") as report:
                    trained, attempt = train_from_store(plant, name, store, in_process(plant), report)
            except (InputError, DataError) as error:
                faults.append(str(error) if isinstance(error, InputError) else f"sensor {name}: {error}")
                continue
            print(f"{name}: version {attempt.version}. {attempt.why}")
            _print_response(trained)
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
    sensor: Chosen = None,
) -> None:
    """Train on the history before a time, then replay the rest as if it were live."""
    from softgauge.config import load_config

    plant = load_config(config)
    names, time = sensor_names(plant, sensor), parse_time(start, plant.plant.timezone)
    readings = read_files(plant, files)
    from softgauge.backtest.report import write_backtest_report
    from softgauge.backtest.run import ForecastsFile, run_backtest
    from softgauge.engine.replay import trained_before

    out.mkdir(parents=True, exist_ok=True)
    sensors, results = [], []
    for name in names:
        with progress(f"Training {name}") as report:
            sensors.append(trained_before(plant, name, readings, time, report))
        _print_response(sensors[-1])
    members = dict.fromkeys(member for each in sensors for member in each.forecaster.ensemble.names)
    with ForecastsFile(out / "forecasts.csv", list(members)) as file:
        for each in sensors:
            with progress(f"Replaying {each.name}") as report:
                results.append(run_backtest(plant, each, readings, file, report))
    print(write_backtest_report(out, results, plant.plant.timezone))
    print(f"Open {out / 'report.html'}")


def _print_response(sensor: "Sensor") -> None:
    if loop := sensor.forecaster.loop:
        print(f"{sensor.name}: {loop.describe()['summary']}")
