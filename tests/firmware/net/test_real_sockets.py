"""The client on MicroPython against real Mosquitto, and against small servers on loopback."""

import contextlib
import json
import socket
import struct
import subprocess
import threading
import time

import pytest

from hypocaust.install.enrol.authority import Authority, der_of
from hypocaust_hil.rig.bench import wired
from tests.support import ROOT, free_port, program, until
from tests.support.live_heater import LiveHeater
from tests.support.mosquitto import Mosquitto

UPLINK = """
import asyncio, json, os
import inside
inside.live()
from hypocaust_firmware.drivers import calendar
from hypocaust_firmware.net import datagrams
from hypocaust_firmware.net.uplink import Uplink
uplink = Uplink(json.loads(os.getenv("CONFIG")))
async def until(condition):
    task = asyncio.create_task(uplink.run())
    while not condition():
        await asyncio.sleep(0.01)
"""
OUTCOME = """
asyncio.run(until(lambda: uplink.problem != "connecting"))
print(uplink.problem or "up")
"""


@pytest.fixture
def board(tmp_path):
    """Run code beside an Uplink. `told` is how its config.json differs from the truth."""
    values = wired({"id": "t1", "kind": "tank"})
    with contextlib.ExitStack() as stack:
        heater = stack.enter_context(contextlib.closing(LiveHeater(values)))
        env = heater.environment()
        env["MICROPYPATH"] += f":{ROOT / 'firmware'}"

        def start(code, **told):
            command = [program("micropython"), "-c", UPLINK + code]
            env["CONFIG"] = json.dumps(values | told)
            process = subprocess.Popen(command, env=env, stdout=subprocess.PIPE, text=True)
            stack.enter_context(process)
            stack.callback(process.kill)
            return process

        yield start


def said(process):
    return process.stdout.read().strip()


def login(port, **changes):
    known = {"host": "127.0.0.1", "port": port, "user": Mosquitto.user}
    return known | {"password": Mosquitto.password} | changes


@contextlib.contextmanager
def udp_server(answer):
    """It loses the first request."""
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as server:
        server.bind(("127.0.0.1", 0))

        def serve():
            server.recvfrom(512)
            request, peer = server.recvfrom(512)
            server.sendto(b"a stray datagram" * 4, peer)
            server.sendto(answer(request), peer)

        threading.Thread(target=serve, daemon=True).start()
        yield server.getsockname()[1]


def test_each_way_of_failing_to_connect_has_its_own_word(board, mosquitto):
    right = login(mosquitto.port)
    for word, told in {
        "up": {},
        "login": {"broker": right | {"password": "wrong"}},
        "unreachable": {"broker": right | {"port": free_port()}},
        "unknown-host": {"broker": right | {"host": "broker.invalid"}},
        "wifi-key": {"wifi": {"ssid": "rig", "key": "wrong"}},
    }.items():
        assert said(board(OUTCOME, **{"broker": right} | told)) == word


def test_a_general_failure_to_join_is_not_blamed_on_the_key(board):
    code = """
import network, sys
sys.modules["hypocaust_firmware.net.uplink"]._JOIN_S = 1
network.WLAN.status = lambda _: network.STAT_WRONG_PASSWORD  # an ESP32's word for it
network.WLAN.isconnected = lambda _: False
"""
    assert said(board(code + OUTCOME)) == "wifi-refused"


def test_tls_accepts_only_our_authority_and_our_host(board, tmp_path):
    ours, port = Authority(tmp_path / "ours"), free_port()
    ours.certify("localhost", tmp_path / "cert.pem", tmp_path / "key.pem")
    for name, authority in (("ours", ours), ("other", Authority(tmp_path / "other"))):
        (tmp_path / f"{name}.der").write_bytes(der_of(authority.ca_file))
    files = f"certfile {tmp_path}/cert.pem\nkeyfile {tmp_path}/key.pem\n"
    listeners = "".join(f"listener {port} 127.0.0.{n}\n{files}" for n in (1, 2))
    broker = Mosquitto(tmp_path / "broker", listeners)

    def outcome(host, ca):
        return said(board(OUTCOME, broker=login(port, host=host, ca=f"{tmp_path}/{ca}.der")))

    try:
        assert outcome("localhost", "ours") == "up"
        assert outcome("localhost", "other") == "certificate"
        assert outcome("localhost", "missing") == "certificate"
        assert outcome("127.0.0.2", "ours") == "certificate"
    finally:
        broker.kill()


def test_refused_tls_connections_leak_no_socket(board, tmp_path):
    (tmp_path / "ca.der").write_bytes(der_of(Authority(tmp_path / "ca").ca_file))
    code = """
from hypocaust_firmware.net import client
client.BACK_OFF_MAX_MS = 2
attempts, settle = [], uplink.link.client.settle
uplink.link.client.settle = lambda ended: attempts.append(settle(ended))
asyncio.run(until(lambda: len(attempts) > 20))
print(len(os.listdir("/proc/self/fd")))
"""
    assert int(said(board(code, broker=login(free_port(), ca=f"{tmp_path}/ca.der")))) < 10


def test_a_peer_that_stays_silent_in_the_tls_handshake_holds_up_no_other_task(board, tmp_path):
    (tmp_path / "ca.der").write_bytes(der_of(Authority(tmp_path / "ca").ca_file))
    count_turns = "turns = []\nasyncio.run(until(lambda: turns.append(1) or len(turns) > 100))\n"
    with socket.create_server(("127.0.0.1", 0)) as server:
        told = login(server.getsockname()[1], ca=f"{tmp_path}/ca.der")
        process = board(count_turns + "print(uplink.problem)", broker=told)
        with server.accept()[0] as peer:
            assert peer.recv(1) == b"\x16"
            assert said(process) == "connecting"


def test_the_link_returns_after_a_broker_restart_and_leaves_a_will(board, mosquitto):
    def online():
        command = [program("mosquitto_sub"), "-L", f"{mosquitto.url}/hypocaust/v1/heater/t1/online"]
        return subprocess.run([*command, "-C", "1", "-W", "1"], capture_output=True).stdout.strip()

    process = board("asyncio.run(until(lambda: False))", broker=login(mosquitto.port))
    until(lambda: online() == b"true", "the first connection")
    mosquitto.kill()
    mosquitto.start()
    until(lambda: online() == b"true", "the second connection")
    process.kill()
    until(lambda: online() == b"false", "the will")


def test_the_clock_is_set_from_a_time_server_even_after_2036(board):
    unix_s = 2_200_000_000

    def answer(request):
        stamp = struct.pack("!II", (unix_s + 2_208_988_800) % 2**32, 0)
        return b"\x24\x02" + bytes(22) + request[40:48] + stamp * 2

    code = f"asyncio.run(until(lambda: calendar.unix_s() > {time.time() + 86_400}))\n"
    with udp_server(answer) as port:
        process = board(code + "print(calendar.unix_s())", ntp=f"127.0.0.1:{port}", broker=None)
        assert 0 <= int(said(process)) - unix_s < 60


def test_a_name_is_looked_up_through_an_alias(board):
    def answer(request):
        assert request[12:] == b"\x06broker\x07example\0\0\1\0\1"
        alias = b"\xc0\x0c\0\5\0\1\0\0\0\1\0\4\1b\xc0\x13"
        address = b"\1b\xc0\x13\0\1\0\1\0\0\0\1\0\4\x7f\0\0\7"
        return request[:2] + b"\x81\x80\0\1\0\2\0\0\0\0" + request[12:] + alias + address

    with udp_server(answer) as port:
        code = f"print(asyncio.run(datagrams.resolve('broker.example', '127.0.0.1', {port})))"
        assert said(board(code)) == "127.0.0.7"
