"""Mosquitto on loopback, with its own command-line subscriber."""

import json
import socket
import subprocess
from contextlib import contextmanager

import psutil

from tests.support import free_port, program, wait_for


class Broker:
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
        self.process = psutil.Popen([program("mosquitto"), "-c", self._config], stderr=subprocess.DEVNULL)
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
    def recording(self, topic):
        """Yield a function that gives every JSON payload so far."""
        log = self._config.with_name("messages")
        with log.open("w") as file, subprocess.Popen(self._subscriber(topic), stdout=file) as subscriber:
            try:
                yield lambda: [json.loads(line) for line in log.read_text().split("\n")[:-1]]
            finally:
                subscriber.kill()

    def _subscriber(self, topic):
        return [program("mosquitto_sub"), "-h", "127.0.0.1", "-p", str(self.port), "-V", "5", "-t", topic]

    def _listens(self):
        assert self.process.poll() is None, "mosquitto refused its config"
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0
