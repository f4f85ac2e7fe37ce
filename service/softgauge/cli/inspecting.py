"""`softgauge inspect`: what history files hold."""

import json
import sys
from collections.abc import Collection
from typing import Annotated

import typer

from softgauge.cli.files import Files, takes_files
from softgauge_connectors.errors import InputError


def find_tag(name: str, known: Collection[str]) -> str:
    """Find a tag that the user names, in any letter case."""
    from softgauge_connectors.history.patterns import fold

    alike = [each for each in known if fold(each) == fold(name)]
    if name in known or len(alike) == 1:
        return name if name in known else alike[0]
    from softgauge_connectors.settings import suggest

    raise InputError(f"there is no tag {name!r}; {suggest(name, known)}")


@takes_files
def inspect(
    files: Files,
    target: Annotated[
        str | None, typer.Option(metavar="TAG", help="Also show which tags lead this one, and by how long.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON, with durations in seconds.")] = False,
) -> None:
    """Show what history files hold: tags, span, period, gaps, flat stretches and ranges."""
    from softgauge.commissioning import report
    from softgauge.commissioning.leads import find_leads
    from softgauge.commissioning.profile import profile
    from softgauge.engine.recording import describe_recordings
    from softgauge_connectors.history.reader import read_exports

    history = read_exports(files.paths, files.options)
    print(
        history.summary(),
        *describe_recordings(history.series),
        sep="\n",
        file=sys.stderr if as_json else sys.stdout,
    )
    profiles = {name: profile(series) for name, series in history.series.items()}
    target = target and find_tag(target, history.series)
    leads = find_leads(history.series, target) if target else None
    if as_json:
        print(json.dumps(report.as_document(profiles, history.zone, leads), indent=2))
        return
    report.print_profiles(profiles, history.zone)
    if target:
        report.print_leads(target, leads or [])
