"""`softgauge model`: list, pin, roll back, pause and rebuild a sensor's network."""

import getpass
import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from softgauge.cli.console import ConfigFile
from softgauge.engine.training.registry import ModelAction
from softgauge_connectors.errors import InputError

if TYPE_CHECKING:
    from softgauge.config.service import ServiceSettings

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
    held = [state for state in ("pinned", "paused", "training") if models[state]]
    print(f"{sensor}: version {models['serving']} serves{''.join(f', {state}' for state in held)}.")
    print(f"Kept: {', '.join(map(str, models['kept'])) or 'none'}")
    for job in reversed(models["jobs"] if action == "list" else ()):
        print(f"{job['time']}  {job['outcome']:<11}  version {job['version']:<4}  {job['why']}")


def _order(path: Path, sensor: str, action: Action, version: int | None) -> dict[str, Any]:
    from softgauge.config import load_config
    from softgauge.store.store import FolderInUse, Store

    config = load_config(path)
    config.sensor_names([sensor])
    try:
        store = Store(config.service.state_dir)
    except FolderInUse:
        return _call(config.service, sensor, action, version)
    with store:
        from softgauge.engine.training.trainer import in_process
        from softgauge.live.commands import change_model, describe_models
        from softgauge.live.plant import Plant

        plant = Plant(config, store, in_process(config))
        if action != "list":
            change_model(plant, sensor, action, version, f"command line ({getpass.getuser()})")
        return describe_models(plant, sensor)


def _call(service: "ServiceSettings", sensor: str, action: Action, version: int | None) -> dict[str, Any]:
    import ssl

    from softgauge.library.client import Client, ServiceError

    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(service.host, service.host)
    url = f"{'https' if service.tls else 'http'}://{f'[{host}]' if ':' in host else host}:{service.port}"
    trust = None
    if service.tls:
        # The service's own certificate is the only one trusted, so the name in it does not matter.
        trust = ssl.create_default_context(cafile=service.tls.certificate)
        trust.check_hostname, trust.verify_flags = False, ssl.VERIFY_X509_PARTIAL_CHAIN
    try:
        with Client(url, os.environ.get("SOFTGAUGE_TOKEN"), verify=trust) as client:
            models = (
                client.models(sensor) if action == "list" else client.change_model(sensor, action, version)
            )
    except ServiceError as error:
        causes = {
            None: f"the state folder is in use, but {error}",
            401: "the service refused the token; set SOFTGAUGE_TOKEN to one with the engineer scope",
        }
        raise InputError(causes.get(error.status, str(error))) from None
    return models.model_dump(mode="json")
