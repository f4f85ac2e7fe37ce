"""What commands share: their arguments, messages and progress bars."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, NoReturn

import typer

ConfigFile = Annotated[Path, typer.Argument(metavar="CONFIG", help="The plant's TOML file.")]


def fail(message: str) -> NoReturn:
    print(f"softgauge: {message}", file=sys.stderr)
    raise SystemExit(1)


@contextmanager
def progress(title: str) -> Iterator[Callable[[float], None]]:
    """Show a bar on stderr. The function that it yields takes the share done, from 0 to 1."""
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress, TimeElapsedColumn

    with Progress(*Progress.get_default_columns(), TimeElapsedColumn(), console=Console(stderr=True)) as bar:
        task = bar.add_task(escape(title), total=1)
        yield lambda done: bar.update(task, completed=done)
        bar.update(task, completed=1)
