"""`[[history]]`: the options for reading history files, kept so that the next export needs none."""

from collections.abc import Sequence
from dataclasses import fields
from fnmatch import fnmatch
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Self, get_type_hints

from pydantic import BeforeValidator, ConfigDict, create_model, model_validator

from softgauge_connectors.errors import InputError
from softgauge_connectors.history.options import Options, find_zone
from softgauge_connectors.settings import Settings

_ADDED_UP = ("series_column", "quality_column", "ignore_column")


class _Files(Settings):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    files: str = "*"
    """A pattern for the names of the files that the table speaks of."""

    def options(self) -> Options:
        return Options(**self.model_dump(exclude={"files"}))

    @model_validator(mode="after")
    def _well_spelled(self) -> Self:
        try:
            find_zone(self.options().timezone or "UTC")
        except InputError as error:
            raise ValueError(str(error)) from None
        return self


def _keys() -> dict[str, Any]:
    kinds = get_type_hints(Options)
    return {
        f.name: (str | tuple[str, ...] if f.default == () else kinds[f.name], f.default)
        for f in fields(Options)
    }


if TYPE_CHECKING:
    HistorySettings = _Files
else:
    HistorySettings = create_model("HistorySettings", __base__=_Files, **_keys())

HistoryTables = Annotated[
    tuple[HistorySettings, ...], BeforeValidator(lambda value: [value] if isinstance(value, dict) else value)
]


def given(options: Options) -> dict[str, Any]:
    return {name: value for name, value in vars(options).items() if value}


def options_for(path: Path, tables: Sequence[HistorySettings], timezone: str, command: Options) -> Options:
    """Each table that fits the file overrides those before it, and the `command`'s options come last."""
    fitting = [table.options() for table in tables if fnmatch(path.name.lower(), table.files.lower())]
    merged: dict[str, Any] = {"timezone": timezone}
    for options in (*fitting, command):
        for name, value in given(options).items():
            merged[name] = merged.get(name, ()) + value if name in _ADDED_UP else value
    return Options(**merged)
