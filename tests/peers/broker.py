"""Mosquitto and aedes on loopback, with Mosquitto's command-line clients."""

import json
import socket
import subprocess
from contextlib import contextmanager

import psutil

from tests.peers.node import node_command
from tests.support import free_port, program, wait_for


class Broker:
    version = "5"

    def __init__(self, folder, *settings):
        """`settings` are lines of mosquitto.conf."""
        self.port, self.process = free_port(), None
        self.url = f"mqtt://127.0.0.1:{self.port}"
        self._config = folder / "mosquitto.conf"
        lines = (f"user {psutil.Process().username()}", f"listener {self.port} 127.0.0.1", *settings)
        self._config.write_text("\n".join(lines if settings else (*lines, "allow_anonymous true")) + "\n")

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()

    def start(self):
        self.process = psutil.Popen(self._command(), stderr=subprocess.DEVNULL)
        wait_for(self._listens)

    def stop(self):
        if self.process.poll() is None:
            self.process.kill()
        self.process.wait()

    def retained(self, topic, *options):
        """Give what a new subscriber would get at once, with its properties, or None."""
        command = [*self._subscriber(topic), "-C", "1", "-W", "1", "-F", "%j", *options]
        output = subprocess.run(command, capture_output=True, check=False).stdout
        return json.loads(output) if output else None

    def payload(self, topic, *options):
        return (self.retained(topic, *options) or {}).get("payload")

    @contextmanager
    def recording(self, topic, *options, parse=json.loads):
        """Yield a function that gives every message so far."""
        log, command = self._config.with_name(f"messages-{free_port()}"), [*self._subscriber(topic), *options]
        with log.open("w") as file, subprocess.Popen(command, stdout=file) as subscriber:
            try:
                yield lambda: [parse(line) for line in log.read_text().split("\n")[:-1]]
            finally:
                subscriber.kill()

    def send(self, topic, body, *options):
        subprocess.run([*self._client("mosquitto_pub", topic), "-s", *options], input=body, check=True)

    def _command(self):
        return program("mosquitto"), "-c", self._config

    def _subscriber(self, topic):
        return self._client("mosquitto_sub", topic)

    def _client(self, name, topic):
        return [program(name), "-h", "127.0.0.1", "-p", str(self.port), "-V", self.version, "-t", topic]

    def _listens(self):
        assert self.process.poll() is None, "the broker refused its config"
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0


class Aedes(Broker):
    """A broker that speaks only MQTT 3.1.1."""

    version = "311"

    def _command(self):
        return *node_command("aedes.js", "aedes"), str(self.port)
