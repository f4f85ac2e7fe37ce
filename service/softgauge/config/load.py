"""Read the config file, and say in one line what is wrong with it."""

import re
import tomllib
import unicodedata
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from softgauge.config.plant import Config
from softgauge_connectors.errors import InputError


def load_config(path: Path | str) -> Config:
    """Read a plant's TOML file. Paths in it are relative to it."""
    path = Path(path)
    try:
        document = tomllib.loads(text := path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"{path}: cannot read the config: {error.strerror}") from None
    except UnicodeDecodeError:
        raise InputError(f"{path}: not UTF-8 text; save it as UTF-8") from None
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path}: not valid TOML: {error}{_look_alike(text, str(error))}") from None
    try:
        config = Config.model_validate(document, context={"folder": path.resolve().parent})
    except ValidationError as error:
        raise InputError(f"{path}: {_first_fault(error, document)}") from None
    config._file = path.absolute()
    return config


def _look_alike(text: str, error: str) -> str:
    """Name a space, quotation mark or other sign that only looks like the plain one, as pasted text has."""
    line = re.search(r"at line (\d+)", error)
    odd = line and re.search(r"[^\x00-\x7f\w°%]", text.split("\n")[int(line[1]) - 1].partition("#")[0])
    return f"; the line has a {unicodedata.name(odd[0], 'stray sign').lower()}: type it again" if odd else ""


def _first_fault(error: ValidationError, document: dict[str, Any]) -> str:
    faults = error.errors()
    key = _key(faults[0], document)
    # A key that takes several types has a fault for each; our own words, if any, say most.
    fault = next((f for f in faults if f["type"] == "value_error" and _key(f, document) == key), faults[0])
    message = "is missing" if fault["type"] == "missing" else fault["msg"].removeprefix("Value error, ")
    return f"{key}: {message}" if key else message


def _key(fault: Any, document: Any) -> str:
    """Spell a fault's place as the user wrote it, without the branches of unions that pydantic adds."""
    parts = []
    for part in fault["loc"]:
        if (isinstance(document, dict) and part in document) or (
            isinstance(document, list) and isinstance(part, int) and part < len(document)
        ):
            document = document[part]
            parts.append(str(part))
    if fault["type"] == "missing":
        parts.append(str(fault["loc"][-1]))
    return ".".join(parts)
