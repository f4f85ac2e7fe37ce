"""A Sparkplug host, made of Mosquitto's clients and Eclipse Tahu's codec."""

from contextlib import contextmanager
from functools import cache
from typing import NamedTuple

from tests.peers.node import Peer, node_command
from tests.support import wait_for


class Message(NamedTuple):
    kind: str
    device: str | None
    flags: tuple[int, int]
    """The QoS, and whether it was retained."""
    seq: int | None
    metrics: dict[str, dict]

    @property
    def values(self):
        return {name: metric["value"] for name, metric in self.metrics.items()}


class Host:
    def __init__(self, broker, codec, messages):
        self._broker, self._codec, self._messages = broker, codec, messages

    def heard(self, kind=None, device=None):
        """Give what the edge node has sent."""
        own = (each for each in self._messages() if each and each.kind not in ("NCMD", "DCMD"))
        return [each for each in own if kind in (None, each.kind) and device in (None, each.device)]

    def command(self, name, value, *options, kind="Boolean"):
        payload = {"timestamp": 1, "metrics": [{"name": name, "type": kind, "value": value}]}
        self.send(bytes.fromhex(self._codec.encode(payload=payload)), *options)

    def send(self, body, *options):
        self._broker.send("spBv1.0/softgauge/NCMD/softgauge", body, *options)


@contextmanager
def sparkplug_host(broker):
    @cache
    def parse(line):
        topic, qos, retained, body = line.split(" ")
        _, _, kind, _, *device = topic.split("/")
        if kind in ("NCMD", "READY"):
            return None
        payload = codec.decode(hex=body)
        metrics = {metric["name"]: metric for metric in payload["metrics"]}
        return Message(kind, next(iter(device), None), (int(qos), int(retained)), payload.get("seq"), metrics)

    with (
        Peer(*node_command("sparkplug.js", "sparkplug-payload")) as codec,
        broker.recording("spBv1.0/#", "-q", "1", "-F", "%t %q %r %x", parse=parse) as messages,
    ):
        wait_for(lambda: broker.send("spBv1.0/host/READY/host", b"1") or messages())
        yield Host(broker, codec, messages)
