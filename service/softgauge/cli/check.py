"""`softgauge check`."""

from collections import Counter

import typer

from softgauge.cli.console import ConfigFile

_MARKS = {"ok": ("ok  ", "green"), "warn": ("WARN", "yellow"), "fail": ("FAIL", "red")}


def check(config: ConfigFile) -> None:
    """Test a config against the plant and the stored history. It writes nothing to the plant."""
    from softgauge.config import load_config

    plant = load_config(config)
    from softgauge.commissioning.check_config import sections

    verdicts: Counter[str] = Counter()
    for title, findings in sections(plant):
        typer.secho(f"[{title}]", bold=True)
        for verdict, subject, message in findings:
            mark, colour = _MARKS[verdict]
            typer.echo(f"  {typer.style(mark, fg=colour)}  {subject}: {message}")
            verdicts[verdict] += 1
    typer.echo(f"\n{verdicts['fail']} to mend, {verdicts['warn']} to look at, {verdicts['ok']} in order")
    if verdicts["fail"]:
        raise typer.Exit(1)
