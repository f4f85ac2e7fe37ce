"""`study`, `tune` and `decompose`: the forecasting papers' methods, on a plant's own history."""

import time
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from softgauge.cli.console import ConfigFile, progress
from softgauge.cli.files import Files, read_files, takes_files
from softgauge.library.moments import parse_time
from softgauge_connectors.errors import InputError
from softgauge_connectors.times import parse_duration

if TYPE_CHECKING:
    from softgauge.config import Config
    from softgauge.study.run import Study

OneSensor = Annotated[
    str | None, typer.Option("--sensor", metavar="NAME", help="Which, if there are several.")
]

FLOCK = 6
TUNING_ORIGINS = 4800


class Method(StrEnum):
    emd = "emd"
    eemd = "eemd"
    ceemdan = "ceemdan"


@takes_files
def study(
    config: ConfigFile,
    files: Files,
    start: Annotated[str, typer.Option("--from", metavar="TIME", help="Learn before it, and score from it.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="For report.html and study.json.")],
    sensor: OneSensor = None,
    full: Annotated[bool, typer.Option("--full", help="Use the papers' sizes and longer searches.")] = False,
) -> None:
    """Run both forecasting papers' comparisons on a sensor's history."""
    plant, name = _load(config, sensor)
    moment, readings = parse_time(start, plant.plant.timezone), read_files(plant, files)
    from softgauge.live.workers import Workers
    from softgauge.study import rows, run, variants
    from softgauge.study.report import write_study_report

    effort = variants.FULL if full else variants.QUICK
    split = rows.split_history(plant, name, readings, moment, effort.origins)
    out.mkdir(parents=True, exist_ok=True)
    with progress(f"Studying {name}") as report, Workers(plant.training) as executor:
        result = run.study(executor, split, effort, report)
    write_study_report(out, result, plant, name, effort)
    _print_findings(result)
    print(f"Open {out / 'report.html'}")


@takes_files
def tune(
    config: ConfigFile,
    files: Files,
    out: Annotated[Path, typer.Option(metavar="DIR", help="For tune.json, and the trials to resume from.")],
    start: Annotated[
        str | None,
        typer.Option(
            "--from", metavar="TIME", help="Score the result from it; by default on the last fifth."
        ),
    ] = None,
    sensor: OneSensor = None,
    budget: Annotated[str, typer.Option(metavar="DURATION", help="When to stop searching.")] = "10min",
    rounds: Annotated[int, typer.Option(min=1, max=1000, help="Each search has six trials a round.")] = 8,
) -> None:
    """Search for a network's learning rate, hidden units and epochs. Run it again to resume."""
    try:
        seconds = parse_duration(budget) / 1000
    except ValueError as error:
        raise InputError(f"--budget: {error}") from None
    plant, name = _load(config, sensor)
    moment = None if start is None else parse_time(start, plant.plant.timezone)
    readings = read_files(plant, files)
    from softgauge.live.workers import Workers
    from softgauge.study import rows, run
    from softgauge.study.findings import tuning_summary
    from softgauge.study.record import write_record

    split = rows.split_history(plant, name, readings, moment, TUNING_ORIGINS)
    out.mkdir(parents=True, exist_ok=True)
    with progress(f"Tuning {name}") as report, Workers(plant.training) as executor:
        result, resumed = run.tune(executor, split, FLOCK, rounds, out, time.monotonic() + seconds, report)
    write_record(out / "tune.json", result, sensor=name)
    if resumed:
        print(f"Resumed from {resumed} earlier trials.")
    print(tuning_summary(result, name, FLOCK * rounds))


@takes_files
def decompose(
    config: ConfigFile,
    files: Files,
    out: Annotated[Path, typer.Option(metavar="DIR", help="For report.html and modes.csv.")],
    sensor: OneSensor = None,
    tag: Annotated[str | None, typer.Option(metavar="NAME", help="An input, instead of the target.")] = None,
    until: Annotated[str | None, typer.Option(metavar="TIME", help="By default, the newest reading.")] = None,
    length: Annotated[int, typer.Option(min=4, max=20_000, help="How many periods.")] = 220,
    method: Method = Method.emd,
) -> None:
    """Plot a signal's empirical modes, and give their frequency bands."""
    from softgauge_connectors.settings import suggest

    plant, name = _load(config, sensor)
    settings, timezone = plant.sensors[name], plant.plant.timezone
    signals, tag = (settings.target, *settings.inputs), tag or settings.target
    if tag not in signals:
        raise InputError(
            f"--tag: {tag!r} is neither the target of {name} nor an input; {suggest(tag, signals)}"
        )
    moment, readings = None if until is None else parse_time(until, timezone), read_files(plant, files)
    from softgauge.study.modes import newest_modes
    from softgauge.study.modes_report import write_modes_report
    from softgauge.study.rows import rows_until

    history = rows_until(plant, name, readings, moment)
    with progress(f"Decomposing {tag}"):
        found = newest_modes(history, signals.index(tag), length, method.value)
    write_modes_report(out, found, tag, method.value, settings.period, timezone)
    for mode in found.modes:
        print(
            f"{mode.name:6} {mode.band:6} {mode.cycles:5.1f} cycles in 220 periods, spread {mode.spread:.3g}"
        )
    print(f"Open {out / 'report.html'}")


def _load(config: Path, sensor: str | None) -> "tuple[Config, str]":
    from softgauge.config import load_config

    plant = load_config(config)
    names = plant.sensor_names([sensor] if sensor else None)
    if len(names) > 1:
        raise InputError(f"the config has several sensors; choose one of {', '.join(names)} with --sensor")
    if plant.sensors[names[0]].inferential:
        raise InputError(
            f"sensor {names[0]} has no meter, which the papers' methods need; backtest it instead"
        )
    return plant, names[0]


def _print_findings(result: "Study") -> None:
    from softgauge.study.findings import findings

    for finding in findings(result):
        print(f"{finding.question:56} {finding.answer:20} MAE {finding.change}")
    for table in result.tables.values():
        for name, why in table.failed.items():
            print(f"{name} has no result: {why}")
