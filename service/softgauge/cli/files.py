"""How commands take history files: `FILE...`, the options for reading them, and times such as `--from`."""

import functools
import inspect
import sys
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, get_type_hints

import typer

from softgauge_connectors.history.options import Options
from softgauge_connectors.times import LATEST

if TYPE_CHECKING:
    from softgauge.config import Config
    from softgauge.live.lab_files import LabFiles
    from softgauge_connectors.reading import Series

_HELP = {
    "timezone": "The zone of times with no offset, such as Asia/Shanghai; by default the config's.",
    "dates": "How to read a date such as 01/02/03, where the file does not settle it.",
    "time_format": "A strptime pattern for the times, such as '%d%m%Y %H%M'.",
    "time_column": "The name of the column that holds the times.",
    "encoding": "Such as utf-8, utf-16, gbk or latin-1.",
    "separator": "The character between cells; 'tab' for a tab.",
    "decimal": "The decimal mark, where numbers such as 1,234 do not settle it.",
    "good_quality": "The quality codes that mean good, such as 0 or 192,216; 'any' if none are qualities.",
    "sheet": "The one sheet of a workbook to read.",
}


Lab = Annotated[
    list[Path] | None,
    typer.Option(
        metavar="FILE", help="Laboratory results, as a LIMS or a spreadsheet saved them; may be repeated."
    ),
]


@dataclass(frozen=True)
class Files:
    """History files, and how to read them."""

    paths: Sequence[Path]
    options: Options

    @property
    def lab_options(self) -> Options:
        """Beside history files, a laboratory's file shares only their time zone and their order of dates."""
        return (
            Options(timezone=self.options.timezone, dates=self.options.dates) if self.paths else self.options
        )

    def arguments(self) -> list[str]:
        """Spell them for another command, which takes the time zone from its config."""
        given = {name: value for name, value in asdict(self.options).items() if value and name != "timezone"}
        return [
            *map(str, self.paths),
            *(f"--{name.replace('_', '-')}={value}" for name, value in given.items()),
        ]


def takes_files(command: Callable[..., None]) -> Callable[..., None]:
    """Put `FILE...` and the reading options in the place of a command's parameter `files: Files`.

    If that parameter has a default, `FILE...` may be left out.
    """
    signature = inspect.signature(command)
    paths = Annotated[
        list[Path], typer.Argument(metavar="FILE", help="Historian exports: CSV, Excel or Parquet.")
    ]
    parameters = [
        p.replace(annotation=paths, default=p.default if p.default is p.empty else None)
        if p.name == "files"
        else p
        for p in signature.parameters.values()
    ]
    for name, kind in get_type_hints(Options).items():
        option = Annotated[kind, typer.Option(help=_HELP[name], rich_help_panel="Reading the files")]  # type: ignore[valid-type]
        parameters.append(
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=option)
        )

    @functools.wraps(command)
    def gather(files: list[Path] | None, **arguments: Any) -> None:
        options = Options(**{name: arguments.pop(name) for name in _HELP})
        command(files=Files(files or [], options), **arguments)

    gather.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
    gather.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return gather


def read_files(config: "Config", files: Files, partial: bool = False) -> "dict[str, Series]":
    """Read the config's tags, and say on stderr what was read, bad and skipped."""
    from softgauge.library.exports import read_tags

    return read_tags(
        config, files.paths, files.options, lambda line: print(line, file=sys.stderr), partial=partial
    )


def read_lab(
    config: "Config", names: Sequence[str], lab: Sequence[Path], files: Files, until: int = LATEST
) -> "LabFiles":
    """Read these sensors' results, and say on stderr which rows could not be used."""
    from softgauge.live.lab_files import read_lab_files

    read = read_lab_files(config, names, lab, files.lab_options, until)
    print("\n".join(read.lines()), file=sys.stderr)
    return read
