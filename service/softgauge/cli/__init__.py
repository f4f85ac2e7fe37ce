"""The command line. Each command imports what it needs when it runs, so that `--help` is quick."""

import os

import typer

from softgauge.cli import model, service, thz
from softgauge.cli.console import fail
from softgauge_connectors.errors import InputError
from softgauge_models.errors import DataError

app = typer.Typer(
    help="Soft sensors for mineral plants.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for command in (service.serve, service.backtest, service.train, model.model):
    app.command()(command)
app.add_typer(thz.app, name="thz")


def main() -> None:
    # The networks are too small to gain from threads, and one thread repeats its result on any machine.
    for library in ("OMP", "OPENBLAS", "MKL"):
        os.environ[f"{library}_NUM_THREADS"] = "1"
    try:
        app()
    except (InputError, DataError) as error:
        fail(str(error))
    except OSError as error:
        fail(f"{error.filename}: {error.strerror}" if error.filename else str(error))
