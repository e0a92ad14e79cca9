"""Feeds seeded garbage to the parsers. It runs on MicroPython, in a heap too small for a leak."""

import gc
import random
import sys

from hypocaust_firmware.config import Config
from hypocaust_firmware.control import load_control
from hypocaust_firmware.controller import Controller
from hypocaust_firmware.net import datagrams, packets
from hypocaust_firmware.net.link import Link

ROOT = "hypocaust/v1/heater/x/"
MESSAGES = (
    ("board/0/load", b'{"board":0,"busy":3,"power_w":300,"held":1,"queued_ms":5000}'),
    ("advice", b'{"lease_ms":60000,"wake":1,"cap_w":500,"later":[1.5e3,null,"\\u00e9"]}'),
    ("probe", b'{"temp_mc":19500}'),
    ("tariff", b'{"start_s":1800000000,"step_s":900,"prices":[100,-20,3000]}'),
    ("set", b'{"id":"@","expires_s":9999999999,"changes":{"mode":"away","comfort":2}}'),
    ("set", b'{"id":"@","expires_s":9999999999,"changes":{"schedule":[[127,360,55000]]}}'),
    ("set", b'{"id":"@","expires_s":9999999999,"changes":{"cheap_hours":[[60,420]]}}'),
    (
        "set",
        b'{"id":"@","expires_s":9999999999,"changes":{"time_zone":"CET-1CEST,M3.5.0,M10.5.0/3"}}',
    ),
)
PIECES = (b"[", b"{", b'"', b"\\", b"\\ud83d", b"\xff", b"\xc3", b"\0", b"-", b"9" * 19, b"0", b"7")
PIECES += (b"1e999", b"NaN", b"null", b"true", b"[]", b"{}", b",", b":", b"[" * 900, b" " * 2100)
DNS = b"ab\x81\x80\0\1\0\1\0\0\0\0\1a\0\0\1\0\1\xc0\x0c\0\1\0\1\0\0\0\1\0\4\x7f\0\0\1"


def pick(items):
    return items[random.getrandbits(16) % len(items)]


def spoiled(data):
    for _ in range(random.getrandbits(2)):
        at = random.getrandbits(16) % (len(data) + 1)
        piece = pick(PIECES) if random.getrandbits(1) else bytes((random.getrandbits(8),))
        data = data[:at] + piece + data[at + random.getrandbits(2) :]
    return data


class Ports:
    def sense(self, readings):
        readings.main_mc = readings.upper_mc = 50_000
        readings.linked = True

    def drive(self, outputs):
        pass

    def send(self, leaf, message):
        link.send(leaf, message)

    def load(self, name):
        return None

    def save(self, name, record):
        pass

    def nonce(self):
        return 1


def connect():
    session.close()
    session.open()
    session.receive(b"\x20\x02\0\0" + packets.packet(packets.SUBACK, b"\0\1" + b"\1" * 6))
    assert session.up


random.seed(int(sys.argv[1]))
config = Config({"id": "x", "kind": "tank"})
controller = Controller(config, load_control("adaptive")(config), Ports(), 0)
controller.set_clock(0, 1_800_000_000)
link = Link("x", {}, lambda leaf, message: controller.hear(now_ms, leaf, message))
session = link.session
connect()
now_ms = broken = 0
free = []
for turn in range(int(sys.argv[2])):
    path, payload = pick(MESSAGES)
    payload = spoiled(payload.replace(b"@", str(turn).encode()))
    data = packets.publish(ROOT + path, payload, False, random.getrandbits(1))
    data = data if turn % 4 else spoiled(data)
    try:
        while data:
            size = 1 + random.getrandbits(8)
            session.receive(data[:size])
            data = data[size:]
    except packets.LinkError:
        broken += 1
    if not turn % 4:
        connect()
    while session.take():
        pass
    now_ms += 5000
    controller.tick(now_ms)
    for parse, reply in ((datagrams.first_address, DNS), (datagrams.time_in, b"\x24\2" * 24)):
        try:  # noqa: SIM105
            parse(spoiled(reply))
        except packets.LinkError:
            pass
    if not turn % 200:
        gc.collect()
        free.append(gc.mem_free())

connect()
while session.take():
    pass
for _ in range(66_000):  # packet ids wrap, and nobody ever acknowledges
    session.publish("t", b"", 1)
    assert session.take()[-2:] != b"\0\0"
print(session.dropped, broken, controller.household.revision, max(free[1:3]) - max(free[-2:]))
