"""Certificates and logins, against node-opcua."""

import shutil

import pytest
from cryptography.hazmat.primitives.serialization import Encoding

from softgauge_connectors.opcua.certificates import Certificates, fingerprint, load_certificate
from tests.peers.node import Dcs
from tests.peers.running import running, said, warnings
from tests.peers.wire import Wire
from tests.support import wait_for

pytestmark = pytest.mark.full

SECURE = {"security": "sign-and-encrypt"}


def certificate_of(dcs):
    return load_certificate(dcs.folder / "own" / "certs" / "certificate.pem")


def introduce(dcs, folder):
    ours = Certificates(folder)
    ours.identity()
    ours.servers.add(certificate_of(dcs))
    dcs.trust(file=ours.own)


def test_data_flows_only_once_each_side_trusts_the_other_and_stops_at_a_new_certificate(
    node, stack, listen, tmp_path, caplog
):
    dcs = stack.enter_context(Dcs(node, tmp_path / "dcs"))
    dcs.start({"Ash": 10.9}, secure=True)
    ours = Certificates(tmp_path)
    plant = listen(dcs.url, ["Ash"], **SECURE)

    said(caplog, f"{fingerprint(certificate_of(dcs))}, is not trusted")
    ours.servers.add(certificate_of(dcs))
    said(caplog, f"add {ours.own} to its trust list")
    assert not plant.readings
    dcs.trust(file=ours.own)
    plant.sees("Ash", 10.9)

    dcs.stop()
    dcs.folder = shutil.copytree(dcs.folder, tmp_path / "renewed", ignore=shutil.ignore_patterns("own"))
    dcs.start({"Ash": 11.4}, secure=True)
    said(caplog, f"{fingerprint(certificate_of(dcs))}, is not the one that was trusted")
    assert plant.good("Ash") == {10.9}
    ours.servers.add(certificate_of(dcs))
    plant.sees("Ash", 11.4)
    assert len(warnings(caplog)) == len(set(warnings(caplog)))


def test_the_secure_channel_is_renewed_without_a_break(dcs, listen, tmp_path, caplog):
    dcs.start({"Ash": 10.9}, secure=True, channelLifetime=6000)
    introduce(dcs, tmp_path)
    plant = listen(dcs.url, ["Ash"], **SECURE)
    first = plant.sees("Ash", 10.9)
    wait_for(lambda: plant.readings[-1].time > first.time + 14_000)
    assert plant.source.reconnects == 0
    assert not warnings(caplog)


def test_the_default_never_falls_back_to_a_server_without_security(dcs, listen, caplog):
    dcs.start({"Ash": 10.9})
    plant = listen(dcs.url, ["Ash"], **SECURE)
    said(caplog, 'or set security to "none"')
    assert not plant.readings


@pytest.mark.parametrize("security", ["sign-and-encrypt", "sign"])
def test_a_wrong_password_is_logged_once_and_no_password_is_ever_readable(
    dcs, stack, listen, tmp_path, caplog, security
):
    dcs.start({"Ash": 10.9}, secure=True, password="correct-horse")
    introduce(dcs, tmp_path)
    on_wire = stack.enter_context(running(wire := Wire(dcs.port)))
    wait_for(lambda: wire.listening)
    secret = tmp_path / "secret"
    secret.write_text("battery-staple")
    plant = listen(wire.url, ["Ash"], security=security, user="softgauge", password={"file": secret})
    said(caplog, "check the user and password")
    assert not plant.readings

    secret.write_text("correct-horse")
    plant.sees("Ash", 10.9)
    assert len(warnings(caplog)) == 1

    on_wire(wire.cut)
    wait_for(lambda: plant.source.reconnects)
    assert dcs.sessions() == 1
    for password in ("battery-staple", "correct-horse"):
        assert password not in caplog.text
        assert password.encode() not in wire.sent


def test_a_server_that_wants_a_login_says_so_and_takes_a_user_certificate(dcs, listen, tmp_path, caplog):
    dcs.start({"Ash": 10.9}, secure=True, password="correct-horse")
    introduce(dcs, tmp_path)
    listen(dcs.url, ["Ash"], **SECURE)
    said(caplog, "set user and password")

    user = Certificates(tmp_path / "user")
    pem = tmp_path / "user.pem"
    pem.write_bytes(user.identity().certificate.public_bytes(Encoding.PEM))
    dcs.trust(file=user.own, user=True)
    listen(dcs.url, ["Ash"], user_certificate=pem, user_key=user.key, **SECURE).sees("Ash", 10.9)
