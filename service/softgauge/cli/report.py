"""`softgauge report`: how the sensors did in a period of real service."""

from pathlib import Path
from typing import Annotated

import typer

from softgauge.cli.console import ConfigFile
from softgauge.cli.service import Chosen
from softgauge.library.moments import parse_time
from softgauge_connectors.errors import InputError


def report(
    config: ConfigFile,
    out: Annotated[Path, typer.Option(metavar="DIR", help="For report.html and report.json.")],
    start: Annotated[str | None, typer.Option("--from", metavar="TIME", help="Start at this time.")] = None,
    end: Annotated[str | None, typer.Option("--to", metavar="TIME", help="Stop before this time.")] = None,
    sensor: Chosen = None,
) -> None:
    """Report how the forecasts that were really served did. The service may be running."""
    from softgauge.config import load_config

    plant = load_config(config)
    first, last = (parse_time(each, plant.plant.timezone) if each else None for each in (start, end))
    if first and last and first >= last:
        raise InputError("--from must be earlier than --to")
    from softgauge.review import page

    print(page.report(plant, plant.sensor_names(sensor), first, last, out))
    print(f"Open {out / 'report.html'}")
