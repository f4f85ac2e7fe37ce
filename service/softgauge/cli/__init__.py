"""The command line. Each command imports what it needs when it runs, so that `--help` is quick."""

import io
import os
import sys
from collections.abc import Callable

import typer

from softgauge.cli import (
    backup,
    browse,
    cert,
    changes,
    check,
    demo,
    init,
    inspecting,
    model,
    registers,
    report,
    service,
    stored,
    study,
    thz,
)
from softgauge.cli.console import fail
from softgauge_connectors.errors import InputError
from softgauge_models.errors import DataError

app = typer.Typer(
    help="Soft sensors for mineral plants.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
_COMMANDS: dict[str, dict[str, Callable[..., None]]] = {
    "Run": {
        "demo": demo.demo,
        "serve": service.serve,
        "reload": changes.reload,
        "model": model.model,
        "simulate": demo.simulate,
    },
    "Set up": {
        "inspect": inspecting.inspect,
        "init": init.init,
        "backtest": service.backtest,
        "import": stored.import_files,
        "train": service.train,
        "browse": browse.browse,
        "check": check.check,
        "registers": registers.registers,
    },
    "Keep": {
        "report": report.report,
        "export": stored.export,
        "backup": backup.backup,
        "restore": backup.restore,
        "settle": changes.settle,
        "rewind": changes.rewind,
    },
    "Study": {"study": study.study, "tune": study.tune, "decompose": study.decompose},
}
for panel, commands in _COMMANDS.items():
    for name, command in commands.items():
        app.command(name, rich_help_panel=panel)(command)
app.add_typer(cert.app, name="cert", rich_help_panel="Set up")
app.add_typer(thz.app, name="thz", rich_help_panel="Study")


def main() -> None:
    # The networks are too small to gain from threads, and one thread repeats its result on any machine.
    for library in ("OMP", "OPENBLAS", "MKL"):
        os.environ[f"{library}_NUM_THREADS"] = "1"
    for stream in (sys.stdout, sys.stderr):  # a pipe on Windows would get a code page that lacks most names
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        app()
    except (InputError, DataError) as error:
        fail(str(error))
    except OSError as error:
        fail(f"{error.filename}: {error.strerror}" if error.filename else str(error))
