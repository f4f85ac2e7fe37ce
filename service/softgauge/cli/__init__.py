"""The command line. Each command imports what it needs when it runs, so that `--help` is quick."""

import typer

from softgauge.cli.console import fail
from softgauge_connectors.errors import InputError
from softgauge_models.errors import DataError

app = typer.Typer(
    help="Soft sensors for mineral plants.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)


def main() -> None:
    try:
        app()
    except (InputError, DataError) as error:
        fail(str(error))
    except OSError as error:
        fail(f"{error.filename}: {error.strerror}" if error.filename else str(error))
