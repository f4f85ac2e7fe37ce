"""Read a config's tags from history files."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from softgauge.config import Config
from softgauge.engine.recording import recording_notes
from softgauge_connectors.errors import InputError
from softgauge_connectors.history.options import Options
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
    options = replace(options, timezone=options.timezone or config.plant.timezone)
    needed = {name for sensor in config.sensors.values() for name in sensor.read_tags}
    unread = {sensor.target for sensor in config.sensors.values() if sensor.inferential} - needed
    columns = {name: tag.column or name for name, tag in config.tags.items() if name not in unread}
    # What `export` writes has the tags' own names.
    own = [name for name in columns if name not in columns.values()]
    history = read_exports(paths, options, {*columns.values(), *own})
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
            hint = (
                f"; {suggest(column, history.unwanted)} (set tags.{name}.column)" if history.unwanted else ""
            )
            lacking[name] = f"tag {name}: no file has a column {column!r}{hint}"
    for name, problem in lacking.items():
        if (name in needed and not partial) or not found:
            raise InputError(problem)
        tell(f"  Not read, {problem}")
    for _, note in recording_notes(config, found):
        tell(f"  {note}")
    return found
