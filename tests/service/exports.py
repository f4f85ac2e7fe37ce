"""Runs a command in this process, and saves simulated values as a historian would."""

import pandas as pd
from typer.testing import CliRunner

from softgauge.cli import app


def run(*arguments):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result


def save_export(path, values, step="1min", **options):
    """The first row is at midnight on 1 March 2026, in no zone."""
    frame = pd.DataFrame(values)
    frame.index = pd.date_range("2026-03-01", periods=len(frame), freq=step, name="time")
    frame.to_csv(path, **options)
    return path
