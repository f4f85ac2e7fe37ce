"""`[service]`, `[training]` and `[tokens.<name>]`: how the process itself runs."""

import ipaddress
from pathlib import Path
from typing import Literal

from pydantic import Field, field_validator

from softgauge_connectors.settings import ConfigPath, Duration, Secret, Settings

Scope = Literal["read", "readings", "lab", "engineer"]


class TlsSettings(Settings):
    certificate: ConfigPath
    key: ConfigPath


class ServiceSettings(Settings):
    listen: str = "127.0.0.1:8000"
    state_dir: ConfigPath = Path("state")
    clock: Literal["wall", "data"] = "wall"
    """With "data", time moves only with pushed readings."""
    open_reads: bool = False
    """Let anyone read without a token, on any address."""
    tls: TlsSettings | None = None
    retention: Duration = Field(default="90d", gt=0)  # type: ignore[assignment]
    """How long readings and forecasts are kept, counted back from the newest reading."""
    path_retention: Duration = Field(default="7d", gt=0)  # type: ignore[assignment]
    """How long a forecast keeps its whole path and its members."""
    audit_retention: Duration = Field(default="730d", gt=0)  # type: ignore[assignment]

    @property
    def host(self) -> str:
        return self.listen.rpartition(":")[0].strip("[]")

    @property
    def port(self) -> int:
        return int(self.listen.rpartition(":")[2])

    @property
    def on_loopback(self) -> bool:
        try:
            return ipaddress.ip_address(self.host).is_loopback
        except ValueError:
            return self.host == "localhost"

    @field_validator("listen")
    @classmethod
    def _host_and_port(cls, listen: str) -> str:
        host, _, port = listen.rpartition(":")
        if not (host and port.isdecimal() and 0 < int(port) < 65536):
            raise ValueError('write it as host and port, such as "127.0.0.1:8000"')
        return listen


class TrainingSettings(Settings):
    device: str = Field(default="cpu", pattern=r"^(cpu|mps|xpu|cuda(:\d+)?)$")
    workers: int = Field(default=2, ge=1, le=256)
    """How many jobs run at once."""
    cluster: str | None = None
    """A Dask scheduler's address, to train there instead of in local processes."""
    timeout: Duration = Field(default="30min", gt=0)  # type: ignore[assignment]
    """A job that takes longer is stopped, and counts as failed."""


class TokenSettings(Settings):
    secret: Secret
    scopes: tuple[Scope, ...] = Field(min_length=1)
