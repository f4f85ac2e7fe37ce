"""The config tables for MQTT and Sparkplug. The config imports this module, so it does not import aiomqtt."""

from typing import Annotated, Literal, Self

from pydantic import AfterValidator, model_validator

from softgauge_connectors.settings import ConfigPath, Secret, Settings
from softgauge_connectors.urls import check_url


def _url(url: str) -> str:
    return check_url(url, ("mqtts", "mqtt"), "mqtts://host:8883")


def _topic(topic: str) -> str:
    if not topic or topic[0] == "$" or topic[-1] == "/" or set(topic) & set("+#\0"):
        raise ValueError('write a topic such as "plant/softgauge", with no + or #, and no / at the end')
    return topic


def _level(name: str) -> str:
    if not name or set(name) & set("/+#\0"):
        raise ValueError("this is one level of a topic; write a name with no /, + or #")
    return name


class BrokerSettings(Settings):
    """How to reach a broker and log in to it."""

    url: Annotated[str, AfterValidator(_url)]
    """mqtts:// for TLS; mqtt:// for none."""
    user: str | None = None
    password: Secret | None = None
    clear_password: bool = False
    """Allow the password to be sent without TLS."""
    ca: ConfigPath | None = None
    """Who signed the broker; by default the system's list."""
    certificate: ConfigPath | None = None
    """Ours, for a broker that asks for one."""
    key: ConfigPath | None = None

    @model_validator(mode="after")
    def _whole_and_private(self) -> Self:
        if self.password and not self.user:
            raise ValueError("a password needs a user")
        if (self.certificate is None) != (self.key is None):
            raise ValueError("give certificate and key together")
        if not self.tls and (self.ca or self.certificate):
            raise ValueError("ca and certificate need TLS; start the url with mqtts://")
        if not self.tls and self.password and not self.clear_password:
            raise ValueError("mqtt:// sends the password in clear; use mqtts://, or clear_password = true")
        return self

    @property
    def tls(self) -> bool:
        return self.url.lower().startswith("mqtts:")


class MqttSettings(BrokerSettings):
    kind: Literal["mqtt"] = "mqtt"
    topic: Annotated[str, AfterValidator(_topic)] = "softgauge"
    """Starts every topic."""


class SparkplugSettings(BrokerSettings):
    kind: Literal["sparkplug"] = "sparkplug"
    group: Annotated[str, AfterValidator(_level)] = "softgauge"
    node: Annotated[str, AfterValidator(_level)] = "softgauge"
    """With `group`, it names the edge node, and must be the only one of that name on the broker."""
