"""How a command names an OPC UA server: by its URL, or as a source in a config."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from softgauge_connectors.errors import InputError

if TYPE_CHECKING:
    from softgauge_connectors.opcua.certificates import Certificates
    from softgauge_connectors.opcua.settings import ClientSettings

PASSWORD = "SOFTGAUGE_OPCUA_PASSWORD"

Target = Annotated[
    str, typer.Argument(metavar="CONFIG|URL", help="The plant's TOML file, or opc.tcp://HOST:PORT.")
]
Security = Annotated[
    str | None, typer.Option(help="With a URL: sign-and-encrypt (the default), sign or none.", metavar="MODE")
]
User = Annotated[
    str | None, typer.Option(help=f"With a URL: log in as this user, with the password in ${PASSWORD}.")
]


def find_servers(
    target: str, security: str | None = None, user: str | None = None
) -> tuple[dict[str, "ClientSettings"], "Certificates"]:
    """Give the servers that we connect to, by their key in the config, and the certificates to use.

    A URL uses the certificates of `./state`, where a config written in this folder will look for them.
    """
    from pydantic import ValidationError

    from softgauge_connectors.opcua.certificates import Certificates
    from softgauge_connectors.opcua.settings import ClientSettings

    if "://" in target:
        table = {"url": target, "security": security, "user": user, "password": user and {"env": PASSWORD}}
        try:
            settings = ClientSettings.model_validate({key: value for key, value in table.items() if value})
        except ValidationError as error:
            fault = error.errors()[0]
            raise InputError(f"{fault['loc'][0]}: {fault['msg'].removeprefix('Value error, ')}") from None
        return {"server": settings}, Certificates(Path("state"))
    if security or user:
        raise InputError("--security and --user go with a URL; a config gives its own")

    from softgauge.config import load_config

    config = load_config(Path(target))
    tables: dict[str, Mapping[str, object]] = {"sources": config.sources, "outputs": config.outputs}
    servers = {
        f"{section}.{name}": each
        for section, named in tables.items()
        for name, each in named.items()
        if isinstance(each, ClientSettings)
    }
    return servers, Certificates(config.service.state_dir)
