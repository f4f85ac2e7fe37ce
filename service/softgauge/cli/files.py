"""How commands take history files: `FILE...`, the options for reading them, and times such as `--from`."""

import functools
import inspect
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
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
    "Times in the files": {
        "timezone": "The zone of times with no offset, such as Asia/Shanghai; by default the config's.",
        "dates": "How to read a date such as 01/02/03, where the file does not settle it.",
        "time_format": "A strptime pattern for the times, such as '%d%m%Y %H%M'.",
        "time_column": "The column that holds the times; repeat it for blocks side by side.",
        "epoch": "What counted times count, such as 'seconds since 1904-01-01T00:00Z'.",
        "day_starts": "The hour, such as 08:00, before which a row is written under the day before.",
        "swapped_dates": "Undo a spreadsheet's swap of day and month, for days 1 to 12.",
        "trust_times": "Take the times as they are, however they run backwards or leap.",
    },
    "Layout of the files": {
        "encoding": "Such as utf-8, utf-16, gbk or latin-1.",
        "separator": "The character between cells; 'tab' for a tab.",
        "sheet": "The one sheet of a workbook to read.",
        "header_rows": "The line or lines that hold the names, such as 3 or 3,4.",
        "series_column": "A column that tells series apart; may be repeated.",
        "value_column": "Read values only from this column; may be repeated.",
        "quality_column": "A column that says whether values are good; may be repeated.",
        "ignore_column": "A column that does not matter; may be repeated.",
        "stacked": "Blocks stand one below another, each under a title that names its series.",
    },
    "Values in the files": {
        "decimal": "The decimal mark, where numbers such as 1,234 do not settle it.",
        "good_quality": "The codes that mean good, such as 0 or 192,216; 'any' if no column is a quality.",
        "states": "Words and their values, such as Auto=1,Manual=0.",
        "missing": "More numbers that mean no value, such as -1,32000; 'none' to believe over-range codes.",
    },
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
    kinds = get_type_hints(Options)
    for panel, helps in _HELP.items():
        for name, text in helps.items():
            listed = name.endswith("_column")
            kind, default = (list[str] | None, None) if listed else (kinds[name], getattr(Options, name))
            option = typer.Option(f"--{name.replace('_', '-')}", help=text, rich_help_panel=panel)
            annotation = Annotated[kind, option]  # type: ignore[valid-type]
            parameters.append(
                inspect.Parameter(
                    name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation
                )
            )

    @functools.wraps(command)
    def gather(files: list[Path] | None, **arguments: Any) -> None:
        options = Options(**{name: arguments.pop(name) for name in kinds})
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
