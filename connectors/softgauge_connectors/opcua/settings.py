"""The config tables for OPC UA. The config imports this module, so it does not import asyncua."""

from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from softgauge_connectors.opcua.node_id import parse_node
from softgauge_connectors.settings import ConfigPath, Duration, Secret, Settings
from softgauge_connectors.urls import check_url, with_port


def _with_port(url: str) -> str:
    return with_port(check_url(url, ("opc.tcp",), "opc.tcp://host:4840"), 4840)


def _node(text: str) -> str:
    parse_node(text)
    return text


Url = Annotated[str, AfterValidator(_with_port)]
NodeText = Annotated[str, AfterValidator(_node)]
Security = Literal["sign-and-encrypt", "sign", "none"]
Clock = Literal["receive", "server", "source"]


class ClientSettings(Settings):
    """How to reach a server and log in to it."""

    url: Url
    standby: Url | None = None
    """The server to use when the one in use fails."""
    security: Security = "sign-and-encrypt"
    user: str | None = None
    password: Secret | None = None
    user_certificate: ConfigPath | None = None
    """Log in with this, not with a password."""
    user_key: ConfigPath | None = None
    timeout: Duration = Field(default="5s", gt=0)  # type: ignore[assignment]
    """A server that is silent for this long has failed."""
    min_service_level: int = Field(default=2, ge=0, le=255)
    """So has one whose `ServiceLevel` is lower. At 0 and 1 it is not operational."""

    @model_validator(mode="after")
    def _one_whole_login(self) -> Self:
        if (self.user is None) != (self.password is None):
            raise ValueError("give user and password together")
        if (self.user_certificate is None) != (self.user_key is None):
            raise ValueError("give user_certificate and user_key together")
        if self.user and self.user_certificate:
            raise ValueError("log in with either user or user_certificate")
        return self

    @property
    def urls(self) -> tuple[str, ...]:
        return (self.url, self.standby) if self.standby else (self.url,)


class SourceSettings(ClientSettings):
    """A server that tags are read from."""

    kind: Literal["opcua"] = "opcua"
    time: Clock = "receive"
    """What stamps a new value."""
    poll: bool = False
    """Read the tags again and again, in place of subscribing."""
    backfill: Duration = "2d"  # type: ignore[assignment]
    """How far back to fetch missed history; "0s" for none."""


class ServerSettings(Settings):
    """Our own read-only server."""

    kind: Literal["opcua-server"] = "opcua-server"
    url: Url = "opc.tcp://127.0.0.1:4841"
    security: Security = "sign-and-encrypt"
    users: dict[str, Secret] = Field(default_factory=dict)
    """Names and passwords; with any, a login is required."""

    @model_validator(mode="after")
    def _no_clear_passwords(self) -> Self:
        if self.users and self.security == "none":
            raise ValueError('with security = "none" passwords would cross the network in clear; drop one')
        return self


class WrittenNumber(Settings):
    """A DCS tag that takes a number, and the bounds on what it is given."""

    node: NodeText
    limits: tuple[float, float]
    max_step: float = Field(gt=0)
    """The most that one write may move the tag."""
    scale: float = Field(default=1.0, gt=0)
    """What one count of the tag stands for."""

    @model_validator(mode="after")
    def _low_first(self) -> Self:
        if self.limits[0] >= self.limits[1]:
            raise ValueError("limits must be [low, high]")
        return self


class WrittenSensor(Settings):
    """The DCS tags that one sensor writes, and the tag with which the DCS allows it."""

    enable: NodeText
    quality: NodeText
    heartbeat: NodeText
    value: WrittenNumber | None = None
    advice: WrittenNumber | None = None

    @model_validator(mode="after")
    def _something_to_write(self) -> Self:
        if not self.numbers:
            raise ValueError("give value, advice or both")
        return self

    @property
    def numbers(self) -> dict[str, WrittenNumber]:
        return {name: number for name, number in (("value", self.value), ("advice", self.advice)) if number}

    @property
    def written(self) -> dict[str, str]:
        """Give the node of each field that is written."""
        nodes = {name: number.node for name, number in self.numbers.items()}
        return nodes | {"quality": self.quality, "heartbeat": self.heartbeat}


class WriteSettings(ClientSettings):
    """Write-back to a DCS, over a session of its own."""

    kind: Literal["opcua-write"] = "opcua-write"
    dry_run: bool = False
    """Put each write in the audit trail, and send none."""
    sensors: dict[str, WrittenSensor] = Field(min_length=1)

    @model_validator(mode="after")
    def _one_writer_for_each_node(self) -> Self:
        taken = {parse_node(sensor.enable) for sensor in self.sensors.values()}
        for sensor in self.sensors.values():
            for text in sensor.written.values():
                if parse_node(text) in taken:
                    raise ValueError(f"{text} is listed twice; give each field a node of its own")
                taken.add(parse_node(text))
        return self
