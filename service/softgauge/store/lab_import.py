"""Puts laboratory results from files into the state folder."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from softgauge.config import Config
from softgauge.engine.lab.results import LabResult, unseen
from softgauge.store import Store
from softgauge.store.audit import Entry
from softgauge.store.takeover import Takeover
from softgauge_connectors.times import wall_clock


def import_lab_results(
    config: Config, results: Mapping[str, Sequence[LabResult]], paths: Sequence[Path]
) -> list[str]:
    """Store what is news, and give the lines to tell the user. A result that is corrected stays on record."""
    lines, source = [], ", ".join(path.name for path in paths)
    with Store(config.service.state_dir) as store:
        Takeover(config, store).apply("command line")
        with store.transaction():
            for target, found in results.items():
                stored = store.lab_results(target)
                if news := unseen(found, stored):
                    store.add_lab_results(target, news)
                    detail = {"from": source, "results": len(news)}
                    store.audit.add(Entry(wall_clock(), "command line", "lab import", target, detail))
                corrections = len({each.span for each in news} & {each.span for each in stored})
                lines.append(
                    f"Stored {len(news):,} laboratory results of {target}, of which {corrections:,} correct "
                    f"a stored one; {len(found) - len(news):,} were there already."
                )
    return lines
