"""Who may come in, by TCP, WebSocket and HTTP, and what they may do."""

import asyncio
import gzip
import json
import select
import socket
import stat
from contextlib import ExitStack, contextmanager, suppress
from http.client import HTTPConnection

import numpy as np
import pytest
from websockets import ConnectionClosed
from websockets.sync.client import connect

from awrad.link import packets, pairing, server
from awrad.link.broker import MAX_CLIENTS, Broker, free_port
from awrad.link.site import Site
from awrad.store import Store
from device import Device
from support import Subscriber, assert_refused, awrad, running, wait_for, write

ACCEPTED, REFUSED, PING, PONG = b"\x20\2\0\0", b"\x20\2\0\5", b"\xc0\0", b"\xd0\0"
PLUS = json.dumps({"command": "adjust", "phrase": "subhanallah", "delta": 1})


def text(value):
    return len(value.encode()).to_bytes(2) + value.encode()


def login(password, keepalive=60):
    flags, credentials = (2, b"") if password is None else (0xC2, text("awrad") + text(password))
    return packets.encode(1, text("MQTT") + bytes([4, flags, 0, keepalive]) + text("") + credentials)


def subscribe(*patterns):
    return packets.encode(8, b"\0\1" + b"".join(text(pattern) + b"\0" for pattern in patterns), 2)


@contextmanager
def wire(device, way):
    """Gives functions to send and to receive; the second gives no bytes once the device has hung up."""
    with socket.create_connection(("127.0.0.1", device.port if way == "tcp" else device.page_port), 60) as raw:
        if way == "tcp":
            yield raw.sendall, lambda: raw.recv(1 << 16)
        else:
            with connect("ws://127.0.0.1/mqtt", sock=raw, subprotocols=["mqtt"]) as ws:
                yield ws.send, lambda: ws.recv(60)


def exchange(device, way, data):
    """All that is answered before the device hangs up."""
    answer = b""
    with wire(device, way) as (send, receive), suppress(ConnectionError, ConnectionClosed):
        send(data)
        while more := receive():
            answer += more
    return answer


def get(device, path, **headers):
    http = HTTPConnection("127.0.0.1", device.page_port, timeout=60)
    http.request("GET", path, headers=headers)
    response = http.getresponse()
    return response.status, response.read(), response.headers


@pytest.fixture(scope="module")
def device(tmp_path_factory):
    with Device(tmp_path_factory.mktemp("door")) as device:
        yield device
    assert device.secret not in device.log.read_text()


@pytest.fixture
def untouched(device):
    with device.remote() as owner:
        yield
        owner.do("history")
        assert (owner.today(), len(owner.all("reply")), owner.all("status")) == (0, 1, ["online"])


@pytest.mark.parametrize("way", ["tcp", "websocket"])
@pytest.mark.usefixtures("untouched")
class TestEitherWay:
    GREEDY = subscribe("#", "$SYS/#") + packets.publish("awrad/test/command", PLUS)

    @pytest.mark.parametrize("password", [None, "", "0" * 32, "سر"])
    def test_without_the_secret_nothing_is_read_or_changed(self, device, way, password):
        assert exchange(device, way, login(password) + self.GREEDY) == REFUSED

    def test_nor_without_logging_in(self, device, way):
        assert exchange(device, way, self.GREEDY) == b""

    def test_a_huge_packet_is_not_waited_for(self, device, way):
        assert exchange(device, way, login(device.secret) + b"\x30\xff\xff\xff\x7f" + PING) == ACCEPTED

    @pytest.mark.parametrize("topic", ["awrad/test/counts", "awrad/test/status", "awrad/other/command"])
    def test_a_phone_may_publish_only_commands(self, device, way, topic):
        assert exchange(device, way, login(device.secret) + packets.publish(topic, PLUS) + PING) == ACCEPTED

    def test_a_retained_command_is_ignored(self, device, way):
        sent = login(device.secret) + packets.publish("awrad/test/command", PLUS, retained=True) + PING + b"\xe0\0"
        assert exchange(device, way, sent) == ACCEPTED + PONG

    def test_the_wall_can_only_watch(self, device, way):
        answer = exchange(device, way, login(pairing.wall_key(device.secret)) + self.GREEDY + PING)
        assert b"awrad/test/counts" in answer
        assert b"awrad/test/reciter" not in answer
        assert not answer.endswith(PONG)

    def test_a_silent_client_is_dropped(self, device, way):
        assert exchange(device, way, login(device.secret, keepalive=1)) == ACCEPTED


def test_a_client_that_never_logs_in_is_dropped(device):
    assert exchange(device, "tcp", b"\x10") == b""


def test_mqtt_5_is_told_to_fall_back(device):
    assert exchange(device, "tcp", login(device.secret).replace(b"MQTT\4", b"MQTT\5")) == b"\x20\2\0\1"


def test_clients_are_limited_and_a_place_is_freed(tmp_path):
    with Device(tmp_path) as device:
        with ExitStack() as crowd:
            for _ in range(MAX_CLIENTS):
                send, receive = crowd.enter_context(wire(device, "tcp"))
                send(login(device.secret))
                assert receive() == ACCEPTED
            assert exchange(device, "websocket", login(device.secret)) == b"\x20\2\0\3"
        wait_for(lambda: exchange(device, "tcp", login(device.secret) + b"\xe0\0") == ACCEPTED)


def test_a_client_that_does_not_read_is_dropped_and_connections_are_limited(lexicon, monkeypatch):
    monkeypatch.setattr(server, "MAX_CONNECTIONS", 1)

    async def scene():
        broker, secret = Broker("awrad/test/", "secret", None), "secret"
        page, mqtt = (socket.create_server(("127.0.0.1", 0)) for _ in range(2))
        async with asyncio.timeout(60), server.serve(broker, Site(lexicon)) as doors:
            await doors.page(page)
            await doors.mqtt(mqtt)
            with socket.create_connection(mqtt.getsockname()) as stalled:
                stalled.sendall(login(secret) + subscribe("#"))
                await broker.watched.wait()
                reader, writer = await asyncio.open_connection(*mqtt.getsockname())
                writer.write(login(secret))
                with suppress(ConnectionError):
                    assert await reader.read(4) == b""
                writer.close()
                for _ in range(1000):
                    broker.announce("event", "x" * 60000)
                    await asyncio.sleep(0.001)
                assert not broker.watched.is_set()

    asyncio.run(scene())


def test_http_serves_the_page_and_the_text_and_nothing_else(device, lexicon):
    status, body, headers = get(device, "/")
    assert (status, b"main.js" in body, "default-src 'self'" in headers["Content-Security-Policy"]) == (200, True, True)
    assert get(device, "/", **{"If-None-Match": headers["ETag"]})[:2] == (304, b"")
    _, packed, headers = get(device, "/", **{"Accept-Encoding": "gzip, deflate"})
    assert (headers["Content-Encoding"], gzip.decompress(packed)) == ("gzip", body)
    assert json.loads(get(device, "/quran/2.json")[1])["verses"][254]["text"] == lexicon.text(lexicon.verse(2, 255))
    outside = ["/secret", "/../broker.py", "/%2e%2e/broker.py", f"/{device.state}/secret", "/awrad.sqlite", "/vendor/"]
    for path in [*outside, "/quran/0.json", "/quran/115.json"]:
        assert get(device, path)[:2] == (404, b"")


def test_a_pairing_outlasts_a_restart_but_not_a_rotation(tmp_path):
    with Device(tmp_path) as device:
        old = device.secret
    assert stat.S_IMODE((device.state / "secret").stat().st_mode) == 0o600
    with device, wire(device, "tcp") as (send, receive):
        send(login(old))
        assert receive() == ACCEPTED
        new = awrad("pair", "--rotate", "--secret", env=device.env).stdout.strip()
        with suppress(ConnectionError):
            assert receive() == b""
        for stale in (old, pairing.wall_key(old)):
            assert exchange(device, "tcp", login(stale)) == REFUSED
        assert exchange(device, "tcp", login(new) + b"\xe0\0") == ACCEPTED


def test_a_taken_page_port_does_not_stop_the_listening(tmp_path, tasbeeh):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        ports = ["--port", free_port(), "--page-port", taken.getsockname()[1]]
        done = awrad("run", "--input", write(tmp_path / "tasbeeh.wav", tasbeeh), *ports)
    assert "already in use" in done.stderr
    assert "subhanallah +3" in done.stderr


def test_the_service_counts_while_its_brokers_port_is_taken_and_opens_it_later(tmp_path, tasbeeh, state):
    recording = write(tmp_path / "tasbeeh.wav", np.pad(tasbeeh, (0, 90 * 16000)))
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        with running("run", "--wait", "--input", recording, "--port", port, "--name", "test") as daemon:
            assert "already in use" in daemon.stderr.readline()
            wait_for(lambda: Store.if_any(state).counts() == {"subhanallah": 3})
            assert "already in use; set another port" in awrad("doctor", "--port", port, "--name", "test").stdout
            assert not select.select([taken], [], [], 0)[0]  # nobody has called it
            taken.close()
            with Subscriber(port, password=pairing.read(state)) as phone:
                assert phone.last("counts")["today"]["subhanallah"] == 3
            assert not (state / "port-taken").exists()
            daemon.terminate()
            assert daemon.wait(60) == 0


def test_an_emptied_secret_opens_nothing(tmp_path):
    device = Device(tmp_path)
    device.state.mkdir()
    (device.state / "secret").touch()
    with device:
        assert exchange(device, "tcp", login("")) == REFUSED


def test_pair_prints_the_lasting_name_and_saves_a_private_picture(state, tmp_path):
    (settings := tmp_path / "awrad.toml").write_text('bind = "0.0.0.0"')  # `pair` only reads it, and opens no port
    done = awrad("pair", "--config", settings, "--picture", picture := tmp_path / "code.png")
    assert f".local:8786/#key={pairing.read(state)}\n" in done.stdout
    assert "█" in done.stdout
    assert (picture.read_bytes()[1:4], stat.S_IMODE(picture.stat().st_mode)) == (b"PNG", 0o600)
    assert pairing.read(state) not in awrad("pair", "--wall").stdout
    before = pairing.read(state)
    assert_refused(awrad("pair", "--rotate", "--picture", picture), "already exists")
    assert_refused(awrad("pair", "--rotate", "--picture", tmp_path / "code.doc"), "must end in")
    assert_refused(awrad("pair", "--rotate", "--host", "a/b"), "--host")
    assert pairing.read(state) == before
