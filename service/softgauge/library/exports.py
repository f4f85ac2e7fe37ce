"""Read a config's tags from history files."""

from collections.abc import Callable, Sequence
from pathlib import Path

from softgauge.config import Config
from softgauge.config.history import options_for
from softgauge.engine.recording import recording_notes
from softgauge_connectors.errors import InputError
from softgauge_connectors.history.options import Options
from softgauge_connectors.history.patterns import VALUE_NAME, fold
from softgauge_connectors.history.reader import read_exports
from softgauge_connectors.reading import Series
from softgauge_connectors.settings import suggest


def read_tags(
    config: Config,
    paths: Sequence[Path],
    options: Options,
    tell: Callable[[str], None],
    *,
    partial: bool = False,
) -> dict[str, Series]:
    """Give each tag's readings, and `tell` what was read, bad and skipped.

    A tag that a sensor needs must be there, unless the files may be `partial`.
    """
    each = {path: options_for(path, config.history, config.plant.timezone, options) for path in paths}
    needed = {name for sensor in config.sensors.values() for name in config.meters(sensor.read_tags)}
    unread = {sensor.target for sensor in config.sensors.values() if sensor.inferential} - needed
    columns = {
        name: tag.column or name for name, tag in config.tags.items() if not (name in unread or tag.formula)
    }
    # What `export` writes has the tags' own names.
    own = [name for name in columns if name not in columns.values()]
    history = read_exports(paths, each, {*columns.values(), *own})
    tell(history.summary())
    found, lacking = {}, {}
    for name, column in columns.items():
        if series := history.series.get(column):
            found[name] = series
        elif name in own and (series := history.series.get(name)):
            found[name] = series
            tell(f"  No file has {column!r}, so tag {name} was read under its own name.")
        elif column in history.series:
            lacking[name] = f"tag {name}: the column {column!r} is empty"
        else:
            hint = _hint(name, column, history.unwanted)
            lacking[name] = f"tag {name}: no file has a column {column!r}{hint}"
    for name, problem in lacking.items():
        if (name in needed and not partial) or not found:
            raise InputError(problem)
        tell(f"  Not read, {problem}")
    for _, note in recording_notes(config, found):
        tell(f"  {note}")
    return found


def _hint(name: str, column: str, others: list[str]) -> str:
    if parts := [other for other in others if fold(other).endswith(f".{fold(column)}")]:
        return (
            f", for its rows are of several series, such as {parts[0]!r}; set tags.{name}.column to one, "
            "or give --ignore-column for the column that names them"
        )
    if len(others) == 1 and VALUE_NAME.fullmatch(others[0]):
        return (
            f", only {others[0]!r} with no column of tag names; export that too, "
            f"or set tags.{name}.column if every row is of this tag"
        )
    return f"; {suggest(column, others)} (set tags.{name}.column)" if others else ""
