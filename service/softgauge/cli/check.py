"""`softgauge check`."""

from collections import Counter

import typer

from softgauge.cli.console import ConfigFile
from softgauge_connectors.finding import Finding

_MARKS = {"ok": ("ok  ", "green"), "warn": ("WARN", "yellow"), "fail": ("FAIL", "red")}


def check(config: ConfigFile) -> None:
    """Test a config against the plant and the state, and say what an edit will do. It changes neither."""
    from softgauge.config import load_config

    plant = load_config(config)
    from softgauge.commissioning.check_config import sections

    verdicts: Counter[str] = Counter()
    for title, findings in sections(plant):
        typer.secho(f"[{title}]", bold=True)
        for finding in findings:
            show(finding)
            verdicts[finding.verdict] += 1
    typer.echo(f"\n{verdicts['fail']} to mend, {verdicts['warn']} to look at, {verdicts['ok']} in order")
    if verdicts["fail"]:
        raise typer.Exit(1)


def show(finding: Finding) -> None:
    mark, colour = _MARKS[finding.verdict]
    typer.echo(f"  {typer.style(mark, fg=colour)}  {finding.subject}: {finding.message}")
