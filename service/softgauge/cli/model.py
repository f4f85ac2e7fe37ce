"""`softgauge model`: list, pin, roll back, pause and rebuild a sensor's network."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from softgauge.cli.calls import command_line, running_service
from softgauge.cli.console import ConfigFile
from softgauge.engine.training.registry import ModelAction

Action = Literal["list", ModelAction]


def model(
    action: Annotated[Action, typer.Argument(metavar="list|pin|unpin|rollback|pause|resume|rebuild")],
    config: ConfigFile,
    sensor: Annotated[str, typer.Argument(metavar="SENSOR")],
    version: Annotated[
        int | None, typer.Option(min=1, help="For pin and rollback, to name a version.")
    ] = None,
) -> None:
    """List a sensor's model versions, or pin, roll back, pause or rebuild its network.

    While the service runs, this calls it with the token in SOFTGAUGE_TOKEN.
    """
    models = _order(config, sensor, action, version)
    held = [state for state in ("pinned", "paused", "superseded", "training") if models[state]]
    print(f"{sensor}: version {models['serving']} serves{''.join(f', {state}' for state in held)}.")
    print(f"Kept: {', '.join(map(str, models['kept'])) or 'none'}")
    for job in reversed(models["jobs"] if action == "list" else ()):
        print(f"{job['time']}  {job['outcome']:<11}  version {job['version']:<4}  {job['why']}")


def _order(path: Path, sensor: str, action: Action, version: int | None) -> dict[str, Any]:
    from softgauge.config import load_config
    from softgauge.store.store import Store, in_use

    config = load_config(path)
    if in_use(config.service.state_dir):  # the service may have sensors that the file has lost
        with running_service(config.service) as client:
            models = (
                client.models(sensor) if action == "list" else client.change_model(sensor, action, version)
            )
        return models.model_dump(mode="json")
    config.sensor_names([sensor])
    with Store(config.service.state_dir) as store:
        from softgauge.engine.training.trainer import in_process
        from softgauge.live.commands import change_model, describe_models
        from softgauge.live.plant import Plant

        plant = Plant(config, store, in_process(config))
        if action != "list":
            change_model(plant, sensor, action, version, command_line())
        return describe_models(plant, sensor)
