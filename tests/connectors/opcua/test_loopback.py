"""Our source reading our own server, which needs only Python."""

import asyncio
import socket
from contextlib import ExitStack

import pytest
from asyncua import Client, Server, ua

from softgauge_connectors.opcua.certificates import Certificates
from softgauge_connectors.opcua.server import OpcUaServer
from softgauge_connectors.opcua.settings import ServerSettings
from softgauge_connectors.opcua.tags import SourceTag
from tests.peers.running import Listener, record, running, said
from tests.peers.wire import Wire
from tests.support import free_port, wait_for

TAGS = {"ash": SourceTag("nsu=urn:softgauge;s=ash.Value")}


@pytest.fixture
def stack():
    with ExitStack() as entered:
        yield entered


def serve(stack, folder, port=None, **settings):
    url = f"opc.tcp://127.0.0.1:{port or free_port()}"
    server = OpcUaServer("scada", ServerSettings(url=url, **settings), {"ash": "%"}, Certificates(folder))
    on_loop = stack.enter_context(running(server))
    return url, server, lambda each: on_loop(server.publish, each)


def test_a_server_whose_port_was_taken_comes_up_and_its_qualities_reach_a_source(stack, tmp_path, caplog):
    with socket.create_server(("127.0.0.1", 0)) as squatter:
        url, _, publish = serve(stack, tmp_path, squatter.getsockname()[1], security="none")
        publish(record(10.9))
        said(caplog, "cannot listen")
    plant = Listener(url, TAGS, tmp_path)
    stack.enter_context(running(plant.source))
    plant.sees("ash", 10.9)
    plant.sees("ash", 10.9)

    publish(record(8.0, "uncertain"))
    plant.sees("ash", 8.0, good=False)
    publish(record(11.4))
    plant.sees("ash", 11.4)
    assert plant.good("ash") == {10.9, 11.4}

    async def overwrite():
        async with Client(url.replace("//", "//admin:admin@")):
            pass

    with pytest.raises(ua.uaerrors.BadIdentityTokenRejected):
        asyncio.run(overwrite())


def test_by_default_both_ends_need_trust_and_an_open_channel_gets_no_session(stack, tmp_path, caplog):
    theirs, ours = Certificates(tmp_path / "server"), Certificates(tmp_path / "client")
    url, server, publish = serve(stack, tmp_path / "server")
    publish(record(10.9))
    wait_for(lambda: server.connected)
    plant = Listener(url, TAGS, tmp_path / "client", security="sign-and-encrypt")
    stack.enter_context(running(plant.source))
    ours.servers.add(*wait_for(ours.servers.waiting))
    said(caplog, "refuses our certificate")
    assert not plant.readings
    theirs.clients.add(*theirs.clients.waiting())
    plant.sees("ash", 10.9)

    async def without_security():
        client = Client(url)
        await client.connect_sessionless()
        try:
            with pytest.raises(ua.UaError, match="No matching endpoints"):
                await client.create_session()
            with pytest.raises(ua.uaerrors.BadUserAccessDenied):
                await client.activate_session()
        finally:
            await client.disconnect_sessionless()

    asyncio.run(without_security())


def test_a_password_is_not_sent_to_a_server_that_would_take_it_in_clear(stack, tmp_path, caplog, monkeypatch):
    class Careless:
        async def run(self):
            server = Server()
            await server.init()
            server.set_endpoint(f"opc.tcp://127.0.0.1:{port}")
            async with server:
                await asyncio.Future()

    port = free_port()
    monkeypatch.setenv("DCS_PASSWORD", "hunter2")
    stack.enter_context(running(Careless()))
    stack.enter_context(running(wire := Wire(port)))
    plant = Listener(wire.url, TAGS, tmp_path, user="me", password={"env": "DCS_PASSWORD"})
    stack.enter_context(running(plant.source))
    said(caplog, "would cross the network in clear")
    assert b"hunter2" not in wire.sent


def test_a_session_cannot_be_taken_over_from_another_connection(stack, tmp_path):
    url, server, _ = serve(stack, tmp_path, security="none")
    wait_for(lambda: server.connected)

    async def take_over():
        async with Client(url) as first:
            second = Client(url)
            await second.connect_sessionless()
            second.uaclient.session.restore_authentication_token(first.uaclient.session.authentication_token)
            with pytest.raises(ua.uaerrors.BadSessionIdInvalid):
                await second.activate_session()
            await second.disconnect_sessionless()

    asyncio.run(take_over())


def test_a_client_that_stops_reading_is_cut_off_and_delays_nobody(stack, tmp_path):
    url, server, publish = serve(stack, tmp_path, security="none")
    publish(record(path=(10.0,) * 360))
    wait_for(lambda: server.connected)
    plant = Listener(url, TAGS, tmp_path)
    stack.enter_context(running(plant.source))

    async def hang():
        async with Client(url, timeout=60, watchdog_intervall=60) as client:
            transport = client.uaclient.protocol.transport
            transport.pause_reading()
            paths = [client.get_node("ns=2;s=ash.Path")] * 500
            answers = asyncio.gather(*(client.read_values(paths) for _ in range(20)), return_exceptions=True)
            await asyncio.sleep(0.5)
            publish(record(11.4, path=(10.0,) * 360))
            await asyncio.to_thread(plant.sees, "ash", 11.4)
            await asyncio.sleep(2)  # the server looks once a second
            transport.resume_reading()
            return await answers

    assert isinstance(asyncio.run(hang())[-1], ConnectionError)
