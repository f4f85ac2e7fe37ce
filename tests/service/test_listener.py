"""The listener's deadlines and its limit, with both made small, on the loop that Windows uses."""

import asyncio
import socket
import ssl
import subprocess
from contextlib import asynccontextmanager

import pytest
import uvicorn
from uvicorn.server import ServerState

from softgauge.api import listener as module
from softgauge.api.listener import Listener, bind
from tests.support import program

GET = b"GET / HTTP/1.1\r\n\r\n"


async def app(scope, receive, send):
    while (await receive()).get("more_body"):
        pass
    await send({"type": "http.response.start", "status": 200})
    await send({"type": "http.response.body", "body": bytes(2**25 if scope["path"] == "/large" else 1)})


@asynccontextmanager
async def listening(tls=None):
    config = uvicorn.Config(app, log_config=None, ws="none")
    listener = Listener(lambda _: True, tls, config=config, server_state=ServerState(), app_state={})
    (sock,) = bind("127.0.0.1", 0)
    tasks = [asyncio.create_task(each) for each in (listener.accept(sock), listener.enforce_deadlines())]
    async with asyncio.timeout(30):
        yield listener, sock.getsockname()
    for task in tasks:
        task.cancel()


async def until(condition):
    while not condition():  # noqa: ASYNC110
        await asyncio.sleep(0.01)


def test_a_connection_that_stalls_is_closed_and_one_that_waits_between_polls_is_not(monkeypatch):
    monkeypatch.setattr(module, "HEAD_SECONDS", 0.5)
    monkeypatch.setattr(module, "STALL_SECONDS", 0.5)
    body = b"POST / HTTP/1.1\r\nContent-Length: 9\r\n\r\nabc"
    stalls = [b"", b"GET / HT", GET + b"GET / HT", body, GET.replace(b"/ ", b"/large ")]

    async def main():
        async with listening() as (listener, address):
            reader, writer = await asyncio.open_connection(*address)
            writer.write(GET)
            await reader.readuntil(b"0\r\n\r\n")
            clients = [socket.create_connection(address) for _ in stalls]
            for client, sent in zip(clients, stalls, strict=True):
                client.sendall(sent)
            await until(lambda: len(listener.known) + len(listener.strangers) == 6)
            await until(lambda: len(listener.known) + len(listener.strangers) == 1)
            writer.write(GET)
            assert await reader.readline() == b"HTTP/1.1 200 OK\r\n"

    asyncio.run(main())


def test_an_endless_head_is_cut_off():
    async def main():
        async with listening() as (_, address):
            _, writer = await asyncio.open_connection(*address)
            writer.write(b"GET / HTTP/1.1\r\nX: ")
            with pytest.raises(ConnectionError):
                for _ in range(1000):
                    writer.write(b"x" * 2**16)
                    await writer.drain()

    asyncio.run(main())


@pytest.mark.full
def test_clients_that_never_shake_hands_count_toward_the_limit(tmp_path):
    files = [tmp_path / "certificate", tmp_path / "key"]
    command = [program("openssl"), "req", "-x509", "-newkey", "ed25519", "-nodes", "-subj", "/CN=here"]
    subprocess.run([*command, "-out", files[0], "-keyout", files[1]], check=True, capture_output=True)
    (tls := ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)).load_cert_chain(*files)

    async def main():
        async with listening(tls) as (listener, address):
            listener.limit = 8
            silent = [await asyncio.open_connection(*address) for _ in range(30)]
            trust = ssl.create_default_context(cafile=files[0])
            reader, writer = await asyncio.open_connection(*address, ssl=trust, server_hostname="here")
            writer.write(GET)
            assert await reader.readline() == b"HTTP/1.1 200 OK\r\n"
            assert [await each.read() for each, _ in silent[:23]] == [b""] * 23

    asyncio.run(main())
