from contextlib import ExitStack

import pytest

from tests.peers.node import Dcs, Node
from tests.peers.running import Listener, running


@pytest.fixture(scope="session")
def node():
    with Node() as process:
        yield process


@pytest.fixture(scope="session")
def pki(tmp_path_factory):
    """Making a key is slow, so servers share one unless a test is about certificates."""
    return tmp_path_factory.mktemp("pki")


@pytest.fixture
def dcs(node, pki):
    with Dcs(node, pki) as server:
        yield server


@pytest.fixture
def stack(dcs):
    """What is entered here ends before the server does."""
    with ExitStack() as entered:
        yield entered


@pytest.fixture
def listen(stack, tmp_path):
    def start(url, tags, **settings):
        listener = Listener(url, tags, tmp_path, **settings)
        stack.enter_context(running(listener.source))
        return listener

    return start
