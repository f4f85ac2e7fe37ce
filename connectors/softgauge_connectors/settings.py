"""The pieces that every table of the config file is made from."""

import difflib
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainSerializer,
    ValidationInfo,
    model_validator,
)

from softgauge_connectors.errors import InputError
from softgauge_connectors.times import format_duration, parse_duration


def _beside_config(path: Path, info: ValidationInfo) -> Path:
    folder: Path = (info.context or {}).get("folder", Path())
    return folder / path.expanduser()


Duration = Annotated[int, BeforeValidator(parse_duration), Field(ge=0), PlainSerializer(format_duration)]
"""Written as `"16min"`, defaults too, and held in milliseconds."""

ConfigPath = Annotated[Path, AfterValidator(_beside_config)]
"""Relative to the config file, whose folder is `folder` in the validation context."""


def suggest(name: str, known: Iterable[str]) -> str:
    """Give the end of a message about an unknown name: the nearest known one, or the first few."""
    names = list(known)
    if nearest := difflib.get_close_matches(name, names, n=1):
        return f"did you mean {nearest[0]!r}?"
    return f"choose from {', '.join(names[:12])}" if names else "none is defined"


def refuse_unknown_keys(table: Any, model: type[BaseModel]) -> Any:
    if isinstance(table, dict):
        for key in table:
            if key not in model.model_fields:
                raise ValueError(f"unknown key {key!r}; {suggest(key, model.model_fields)}")
    return table


class Settings(BaseModel):
    """A table of the config file. An unknown key is an error that suggests the nearest name."""

    model_config = ConfigDict(
        frozen=True, validate_default=True, allow_inf_nan=False, hide_input_in_errors=True, defer_build=True
    )

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, table: Any) -> Any:
        return refuse_unknown_keys(table, cls)


class Secret(Settings):
    """Where a password or token is kept: `{ env = "NAME" }` or `{ file = "path" }`."""

    env: str | None = None
    file: ConfigPath | None = None

    @model_validator(mode="before")
    @classmethod
    def _not_inline(cls, table: Any) -> Any:
        if isinstance(table, str):
            raise ValueError('keep secrets out of the config; write { env = "NAME" } or { file = "path" }')
        return table

    @model_validator(mode="after")
    def _one_place(self) -> Self:
        if (self.env is None) == (self.file is None):
            raise ValueError("give either env or file")
        return self

    def reveal(self) -> str:
        try:
            text = self.file.read_text("utf-8-sig") if self.file else os.environ.get(self.env or "", "")
        except OSError as error:
            raise InputError(f"{self.file}: cannot read this secret: {error.strerror}") from None
        if not text.strip():
            raise InputError(
                f"{self.file or f'the environment variable {self.env}'} is empty; put the secret there"
            )
        return text.strip()
