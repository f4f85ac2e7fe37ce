"""The MQTT output against Mosquitto and aedes."""

import asyncio
import subprocess
import time
from contextlib import ExitStack

import pytest
from cryptography.hazmat.primitives.serialization import Encoding

from softgauge_connectors.errors import InputError
from softgauge_connectors.mqtt.output import MqttOutput, check
from softgauge_connectors.mqtt.settings import MqttSettings
from softgauge_connectors.opcua.certificates import Certificates
from softgauge_connectors.times import wall_clock
from tests.peers.broker import Aedes, Broker
from tests.peers.running import record, running, warnings
from tests.peers.wire import Wire
from tests.support import program, wait_for

ASH, STATUS = "softgauge/sensors/ash", "softgauge/status"


@pytest.fixture
def broker(stack, tmp_path):
    return stack.enter_context(Broker(tmp_path))


def start(stack, url, **settings):
    output = MqttOutput("plant", MqttSettings(url=url, **settings), wall_clock)
    on_loop = stack.enter_context(running(output))
    return output, lambda each: on_loop(output.publish, each)


def self_signed(folder):
    certificates = Certificates(folder)
    pem = certificates.own.with_suffix(".pem")
    content = certificates.identity().certificate.public_bytes(Encoding.PEM)
    pem.write_bytes(content)
    return pem, certificates.key


@pytest.mark.full
def test_a_good_forecast_is_retained_until_it_expires_and_a_bad_one_stays(stack, broker):
    _, publish = start(stack, broker.url)
    publish(record())
    message = wait_for(lambda: broker.retained(ASH))
    assert message["payload"].encode() == record().body
    assert 0 < message["properties"]["message-expiry-interval"] <= 60

    publish(record(11.4, expires_at=wall_clock() + 2000))
    wait_for(lambda: broker.retained(ASH) is None)

    publish(record(quality="bad", expires_at=wall_clock() - 1))
    message = wait_for(lambda: broker.retained(ASH))
    assert "message-expiry-interval" not in message["properties"]


@pytest.mark.full
def test_a_restarted_broker_gets_what_is_still_current_and_the_outage_is_logged_once(stack, broker, caplog):
    output, publish = start(stack, broker.url)
    publish(record(sensor="underflow"))
    wait_for(lambda: broker.retained("softgauge/sensors/underflow"))

    broker.stop()
    wait_for(lambda: not output.connected)
    publish(record(expires_at=wall_clock() + 500))
    time.sleep(2.5)  # another attempt fails, and the forecast runs out
    broker.start()

    wait_for(lambda: broker.retained("softgauge/sensors/underflow"))
    assert broker.payload(STATUS) == "online"
    assert broker.retained(ASH) is None
    assert len(warnings(caplog)) == 1


@pytest.mark.full
def test_the_status_goes_offline_both_when_the_link_breaks_and_at_a_clean_stop(stack, broker):
    with ExitStack() as service:
        with running(wire := Wire(broker.port)):
            start(service, f"mqtt://127.0.0.1:{wire.port}")
            wait_for(lambda: broker.payload(STATUS) == "online")
        wait_for(lambda: broker.payload(STATUS) == "offline")

    with ExitStack() as service:
        start(service, broker.url)
        wait_for(lambda: broker.payload(STATUS) == "online")
    assert broker.payload(STATUS) == "offline"


@pytest.mark.full
def test_a_frozen_broker_gets_only_the_newest_forecast_when_it_thaws(stack, broker):
    output, publish = start(stack, broker.url)
    wait_for(lambda: output.connected)
    broker.process.suspend()
    for count in range(5000):
        publish(record(count))
    wait_for(lambda: not output.connected)
    broker.process.resume()
    wait_for(lambda: broker.payload(ASH) == record(4999).body.decode())


@pytest.mark.full
def test_tls_needs_a_trusted_broker_the_right_password_and_the_right_to_publish(stack, tmp_path, caplog):
    theirs, their_key = self_signed(tmp_path / "broker")
    ours, our_key = self_signed(tmp_path / "client")
    passwords, rights, secret = (tmp_path / name for name in ("passwords", "rights", "secret"))
    subprocess.run([program("mosquitto_passwd"), "-b", "-c", passwords, "gauge", "right"], check=True)
    rights.write_text(f"user gauge\ntopic readwrite {STATUS}\ntopic readwrite {ASH}\n")
    tls = (f"cafile {ours}", f"certfile {theirs}", f"keyfile {their_key}", "require_certificate true")
    broker = stack.enter_context(Broker(tmp_path, *tls, f"password_file {passwords}", f"acl_file {rights}"))
    url = f"mqtts://localhost:{broker.port}"
    login = {"user": "gauge", "password": {"file": secret}, "certificate": ours, "key": our_key}
    secret.write_text("hunter2")

    with ExitStack() as doubter:
        start(doubter, url, **login)
        assert "certificate is not trusted" in wait_for(lambda: warnings(caplog))[0]

    _, publish = start(stack, url, ca=theirs, **login)
    assert "check the user and password" in wait_for(lambda: warnings(caplog)[1:])[0]
    secret.write_text("right")
    publish(record())
    publish(record(sensor="underflow"))
    assert "underflow: the broker refused it" in wait_for(lambda: warnings(caplog)[2:])[0]
    assert broker.payload(
        ASH, "--cafile", theirs, "--cert", ours, "--key", our_key, "-u", "gauge", "-P", "right"
    )
    assert "hunter2" not in caplog.text


def advice(broker):
    findings = asyncio.run(check(MqttSettings(url=broker.url), None))
    assert findings[0].verdict == "ok"
    return " ".join(finding.message for finding in findings[1:])


@pytest.mark.full
def test_a_broker_that_speaks_only_3_1_1_is_served_through_a_restart(stack, tmp_path):
    broker = stack.enter_context(Aedes(tmp_path))
    assert "cannot expire" in advice(broker)
    with ExitStack() as service:
        _, publish = start(service, broker.url)
        publish(record())
        wait_for(lambda: broker.payload(ASH) == record().body.decode())
        broker.stop()
        broker.start()
        wait_for(lambda: broker.payload(ASH) == record().body.decode(), 10)
        assert broker.payload(STATUS) == "online"
    assert broker.payload(STATUS) == "offline"


@pytest.mark.full
@pytest.mark.parametrize(("hang_ups", "version"), [(1, "5"), (9, "3.1.1")])
def test_a_broker_that_hangs_up_on_mqtt_5_is_taken_as_old_only_if_it_does_so_again(
    stack, broker, hang_ups, version
):
    class Curt(Wire):
        left = hang_ups

        async def _copy(self, reader, writer):
            if writer.get_extra_info("peername")[1] == broker.port:
                if b"MQTT\x05" in (login := await reader.read(65536)) and self.left:
                    self.left -= 1
                    return self.cut()
                writer.write(login)
            return await super()._copy(reader, writer)

    stack.enter_context(running(wire := Curt(broker.port)))
    wait_for(lambda: wire.listening)
    connected, *_ = asyncio.run(check(MqttSettings(url=f"mqtt://127.0.0.1:{wire.port}"), None))
    assert connected.message == f"connected, with MQTT {version}"


@pytest.mark.full
@pytest.mark.parametrize(("limit", "words"), [("retain_available false", "retains"), ("max_qos 0", "QoS 1")])
def test_a_broker_without_retain_or_qos_1_is_served_and_check_says_so(stack, tmp_path, caplog, limit, words):
    broker = stack.enter_context(Broker(tmp_path, "allow_anonymous true", limit))
    assert words in advice(broker)
    messages = stack.enter_context(broker.recording(ASH))
    _, publish = start(stack, broker.url)
    wait_for(lambda: publish(record()) and messages(), 10)
    assert messages()[0]["value"] == 10.9
    assert not warnings(caplog)


@pytest.mark.full
def test_the_output_stops_at_whatever_point_of_its_first_message_it_is_cancelled(stack, tmp_path):
    broker = stack.enter_context(Broker(tmp_path, "allow_anonymous true", "max_qos 0"))

    async def stop_after(turns):
        output = MqttOutput("plant", MqttSettings(url=broker.url), wall_clock)
        task = asyncio.create_task(output.run())
        while not output.connected:  # noqa: ASYNC110
            await asyncio.sleep(0)
        for _ in range(turns):
            await asyncio.sleep(0)
        task.cancel()
        await asyncio.wait([task], timeout=10)
        stopped = task.cancelled()
        task.cancel()
        return stopped

    assert all(asyncio.run(stop_after(turns)) for turns in range(8))


@pytest.mark.full
def test_a_record_over_the_brokers_packet_size_costs_only_its_own_sensor(stack, tmp_path, caplog):
    broker = stack.enter_context(Broker(tmp_path, "allow_anonymous true", "max_packet_size 500"))
    assert "500 bytes" in advice(broker)
    output, publish = start(stack, broker.url)
    publish(record(sensor="underflow", body=b"0" * 500))
    publish(record())
    wait_for(lambda: broker.retained(ASH))
    assert list(output.failing) == ["underflow"]
    (line,) = warnings(caplog)
    assert "underflow: its message is over the broker's 500 bytes" in line


@pytest.mark.parametrize(
    ("table", "words"),
    [
        ({"url": "mqtt://me:hunter2@host"}, "keep the login out"),
        ({"url": "host:1883"}, "mqtts://host:8883"),
        ({"url": "mqtt://host", "user": "me", "password": {"env": "X"}}, "in clear"),
        ({"url": "mqtt://host", "ca": "ca.pem"}, "need TLS"),
        ({"url": "mqtt://host", "topic": "plant/#"}, "no . or #"),
    ],
)
def test_unsafe_or_unclear_settings_are_refused(table, words):
    with pytest.raises(ValueError, match=words) as refusal:
        MqttSettings(**table)
    assert "hunter2" not in str(refusal.value)


def test_a_missing_ca_file_stops_the_start(tmp_path):
    with pytest.raises(InputError, match=r"ca\.pem: No such file"):
        MqttOutput("plant", MqttSettings(url="mqtts://localhost", ca=tmp_path / "ca.pem"), wall_clock)
