"""`reload`, `settle` and `rewind`: take up an edited config, and put a slip right."""

from typing import Annotated

import typer

from softgauge.cli.calls import command_line, running_service
from softgauge.cli.check import show
from softgauge.cli.console import ConfigFile
from softgauge.library.moments import parse_time
from softgauge_connectors.errors import InputError
from softgauge_connectors.finding import Finding
from softgauge_connectors.times import to_datetime, wall_clock


def reload(
    config: ConfigFile,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say what it would do.")] = False,
) -> None:
    """Have the running service take up its edited config. It needs the token in SOFTGAUGE_TOKEN."""
    from softgauge.config import load_config
    from softgauge.store.store import in_use

    plant = load_config(config)
    if not in_use(plant.service.state_dir):
        raise InputError(f"no service is running on {plant.service.state_dir}; start it with softgauge serve")
    with running_service(plant.service) as client:
        planned = client.reload(dry_run=True)
        for change in planned.changes:
            show(Finding(change.verdict, change.subject, change.message))
        if not dry_run:
            client.reload()
    done = "Nothing was changed; the service reads" if dry_run else "The service has reloaded"
    print(f"{done} {planned.file}{'' if planned.changes else ', in which no setting differs'}.")


def settle(
    config: ConfigFile,
    name: Annotated[str, typer.Argument(metavar="NAME", help="A tag or sensor that `check` names.")],
) -> None:
    """Let go of a pin, an outage or other state that the config no longer claims. Stop the service first."""
    from softgauge.config import load_config
    from softgauge.store import Store
    from softgauge.store.takeover import Takeover

    plant = load_config(config)
    with Store(plant.service.state_dir) as store:
        print("\n".join(Takeover(plant, store).settle(name, command_line())))


def rewind(
    config: ConfigFile,
    to: Annotated[
        str | None,
        typer.Option(metavar="TIME", help="The last right time; by default, before the last leap."),
    ] = None,
) -> None:
    """Take back a leap of the clock: set aside the readings after it, and the forecasts from them."""
    from softgauge.config import load_config
    from softgauge.store import Store, leaps
    from softgauge.store.store import in_use

    plant = load_config(config)
    time = parse_time(to, plant.plant.timezone) if to else None
    if in_use(plant.service.state_dir):
        with running_service(plant.service) as client:
            done = client.rewind(None if time is None else to_datetime(time)).model_dump(mode="json")
    else:
        with Store(plant.service.state_dir) as store:
            now = wall_clock() if plant.service.clock == "wall" else store.readings.latest()
            done = leaps.rewind(plant, store, time, command_line(), now)
    print(
        "The time is {now}. {readings:,} readings and {forecasts:,} forecasts are now in {folder}.".format(
            **done
        )
    )
