"""`backup` and `restore`."""

from pathlib import Path
from typing import Annotated

import typer

from softgauge.cli.calls import command_line
from softgauge.cli.console import ConfigFile


def backup(
    config: ConfigFile,
    to: Annotated[Path, typer.Argument(metavar="FILE", help="A new zip file, or a folder to put one in.")],
) -> None:
    """Copy the readings, forecasts, audit trail, models and certificates to one file. The service may run."""
    from softgauge.config import load_config
    from softgauge.store.backup import back_up

    written = back_up(load_config(config).service.state_dir, to)
    print(f"Wrote {written} ({written.stat().st_size / 1e6:,.1f} MB).")


def restore(
    config: ConfigFile,
    source: Annotated[Path, typer.Argument(metavar="FILE", help="What softgauge backup wrote.")],
) -> None:
    """Put a backup in the state folder, and set aside what was there. The service must be stopped."""
    from softgauge.config import load_config
    from softgauge.store import backup

    folder = load_config(config).service.state_dir
    aside = backup.restore(folder, source, command_line())
    print(f"Restored {source} to {folder}.")
    if aside:
        print(f"What was there is now in {aside}; delete that once you are sure.")
