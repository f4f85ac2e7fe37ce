"""node-opcua, which shares no code with softgauge, as a DCS and as SCADA."""

import json
import subprocess
from functools import partial
from pathlib import Path

import psutil
import pytest

from tests.support import free_port, program

HERE = Path(__file__).parent


class PeerError(Exception):
    pass


class Peer:
    """A process that takes one JSON command on each line. Its methods are those commands."""

    def __init__(self, *command):
        pipe = subprocess.PIPE
        self.process = psutil.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, text=True)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self.process.poll() is None:
            self.process.kill()
        self.process.communicate()

    def __getattr__(self, command):
        return partial(self._call, command)

    def _call(self, command, **options):
        print(json.dumps({"command": command, **options}, default=str), file=self.process.stdin, flush=True)
        answer = json.loads(next(line for line in self.process.stdout if line.startswith("@"))[1:])
        if "error" in answer:
            raise PeerError(answer["error"])
        return answer["result"]


class Node(Peer):
    """One Node process, with the commands of dcs.js and scada.js."""

    def __init__(self, clock_ahead=0):
        super().__init__(*node_command("main.js", "node-opcua"), str(clock_ahead))


def node_command(script, package):
    if not (HERE / "node_modules" / package).is_dir():
        pytest.skip(f"{package} is not installed: npm install --prefix tests/peers --no-package-lock")
    return program("node"), str(HERE / script)


class Dcs:
    """One server in a Node process. It keeps its port and its certificate across restarts."""

    def __init__(self, node, folder):
        self.node, self.folder, self.port, self.up = node, folder, free_port(), False
        self.url = f"opc.tcp://127.0.0.1:{self.port}"

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self.up and self.node.process.poll() is None:
            self.stop()

    def start(self, tags, **options):
        """Serve these tags. Each is a value, or the options that `add` takes in dcs.js."""
        tags = {name: tag if isinstance(tag, dict) else {"value": tag} for name, tag in tags.items()}
        self.node.start(port=self.port, folder=self.folder, tags=tags, **options)
        self.up = True

    def stop(self):
        self.up = False
        self.node.stop(port=self.port)

    def __getattr__(self, command):
        return partial(getattr(self.node, command), port=self.port)


def plant_node(name):
    return f"nsu=urn:plant;s={name}"
