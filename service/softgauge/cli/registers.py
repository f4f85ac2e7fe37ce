"""`softgauge registers`."""

import sys
from typing import Annotated

import typer

from softgauge.cli.console import ConfigFile
from softgauge_connectors.errors import InputError

_COLUMNS = ("output", "address", "reference", "sensor", "field", "type", "note")


def registers(
    config: ConfigFile, as_csv: Annotated[bool, typer.Option("--csv", help="Print CSV.")] = False
) -> None:
    """Print the register map of our Modbus server. A sensor keeps its addresses from then on."""
    import csv

    from softgauge.config import load_config
    from softgauge_connectors.modbus.register_map import assign_blocks, describe_block
    from softgauge_connectors.modbus.settings import ModbusServerSettings
    from softgauge_connectors.spreadsheet import defuse

    plant = load_config(config)
    servers = {name: each for name, each in plant.outputs.items() if isinstance(each, ModbusServerSettings)}
    if not servers:
        raise InputError(f'{config} has no output of kind "modbus-server"; add one')
    rows = [
        (name, *row)
        for name, server in servers.items()
        for first, sensor in assign_blocks(plant.service.state_dir, plant.units, server.addresses).items()
        if sensor in plant.units
        for row in describe_block(first, sensor, plant.units[sensor], server.order)
    ]
    if as_csv:
        csv.writer(sys.stdout, lineterminator="\n").writerows([_COLUMNS, *(map(defuse, row) for row in rows)])
        return
    widths = [max(map(len, column)) for column in zip(_COLUMNS, *rows, strict=True)]
    for row in (_COLUMNS, *rows):
        print("  ".join(map(str.ljust, row, widths)).rstrip())
