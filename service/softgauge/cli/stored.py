"""`softgauge import` and `export`: history into the state folder, and out of it."""

from pathlib import Path
from typing import Annotated

import typer

from softgauge.cli.console import ConfigFile
from softgauge.cli.files import Files, Lab, read_files, read_lab, takes_files
from softgauge.library.moments import parse_time
from softgauge_connectors.errors import InputError
from softgauge_connectors.history.options import Options
from softgauge_connectors.times import LATEST, wall_clock

_NO_FILES = Files((), Options())


@takes_files
def import_files(
    config: ConfigFile,
    files: Files = _NO_FILES,
    lab: Lab = None,
    replace: Annotated[
        bool, typer.Option("--replace", help="Put the files in place of what is stored.")
    ] = False,
    keep: Annotated[
        bool, typer.Option("--keep", help="Add what is missing, even if the files contradict what is stored.")
    ] = False,
    leap: Annotated[
        bool, typer.Option("--leap", help="Confirm that the data clock is meant to leap.")
    ] = False,
    undo: Annotated[bool, typer.Option("--undo", help="Take back the last import; give no FILE.")] = False,
) -> None:
    """Load history files into the state folder. Files that contradict the stored readings are refused."""
    from softgauge.config import load_config
    from softgauge.store.importing import Winner, import_readings, undo_import
    from softgauge.store.lab_import import import_lab_results

    if replace + keep + undo > 1 or undo == bool(files.paths or lab):
        raise InputError(
            "give FILE... or --lab FILE, with --replace or --keep if need be; or give --undo alone"
        )
    plant = load_config(config)
    if undo:
        print("\n".join(undo_import(plant)))
        return
    until = wall_clock() if plant.service.clock == "wall" else LATEST
    results = read_lab(plant, plant.sensor_names(), lab, files, until).results if lab else {}
    if files.paths:
        readings = read_files(plant, files, partial=True)
        winner: Winner = "files" if replace else "stored" if keep else None
        print("\n".join(import_readings(plant, readings, files.paths, winner, leap=leap)))
    if lab:
        print("\n".join(import_lab_results(plant, results, lab)))


def export(
    config: ConfigFile,
    readings: Annotated[Path | None, typer.Option(metavar="FILE", help="Write the readings here.")] = None,
    forecasts: Annotated[Path | None, typer.Option(metavar="FILE", help="Write the forecasts here.")] = None,
    start: Annotated[str | None, typer.Option("--from", metavar="TIME", help="Start at this time.")] = None,
    end: Annotated[str | None, typer.Option("--to", metavar="TIME", help="Stop before this time.")] = None,
) -> None:
    """Write stored readings or forecasts as CSV, or as Parquet to a FILE that ends in .parquet."""
    from softgauge.config import load_config
    from softgauge.store import Store
    from softgauge.store.export import export_forecasts, export_readings
    from softgauge_connectors.times import EARLIEST

    if readings == forecasts:
        raise InputError("give --readings FILE, --forecasts FILE, or both with a file for each")
    for path in filter(None, (readings, forecasts)):
        if path.suffix.lower() not in ("", ".csv", ".txt", ".parquet"):
            raise InputError(f"{path}: export writes CSV or Parquet; end the name in .csv or .parquet")
    plant = load_config(config)
    after = parse_time(start, plant.plant.timezone) - 1 if start else EARLIEST
    until = parse_time(end, plant.plant.timezone) - 1 if end else LATEST
    if after >= until:
        raise InputError("--from must be earlier than --to")
    with Store(plant.service.state_dir, write=False) as store:
        if readings:
            print(f"Wrote {export_readings(plant, store, readings, after, until):,} readings to {readings}")
        if forecasts:
            print(
                f"Wrote {export_forecasts(plant, store, forecasts, after, until):,} forecasts to {forecasts}"
            )
