import json
import os
import subprocess
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hypocaust.wire.codec import encode
from hypocaust.wire.heater import Advice, Load, Patch, Tariff, WorkOutlook
from hypocaust_firmware.net import packets
from hypocaust_firmware.net.session import OUTBOX_MAX_BYTES, Session
from hypocaust_firmware.wire import codec, strict_json
from tests.support import ROOT, program

SCALARS = st.none() | st.booleans() | st.integers(-(2**63), 2**63) | st.text(max_size=8)
VALUES = st.recursive(
    SCALARS | st.floats(allow_nan=False, allow_infinity=False),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=3)
    ),
    max_leaves=5,
)


@pytest.mark.parametrize("seed", [1, 2])
def test_garbage_never_crashes_hangs_or_grows_on_micropython(seed):
    fuzz = Path(__file__).with_name("fuzz.py")
    done = subprocess.run(
        [program("micropython"), "-X", "heapsize=448k", fuzz, str(seed), "4000"],
        env=os.environ | {"MICROPYPATH": f".frozen:{ROOT / 'firmware'}"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    dropped, broken, applied, lost_bytes = map(int, done.stdout.split())
    assert dropped > 1000
    assert broken > 10
    assert applied > 3
    assert lost_bytes < 3000


@given(VALUES, st.booleans(), st.sampled_from([None, 1]))
def test_valid_json_reads_as_cpython_reads_it(value, ascii_only, indent):
    text = json.dumps(value, ensure_ascii=ascii_only, indent=indent)
    assert strict_json.loads(text.encode()) == value


@given(VALUES, st.integers(0, 40), st.integers(0, 2), st.binary(max_size=2))
def test_nothing_is_accepted_that_cpython_refuses(value, at, cut, piece):
    text = json.dumps(value).encode()
    text = text[:at] + piece + text[at + cut :]
    try:
        read = strict_json.loads(text)
    except ValueError:
        return
    assert read == json.loads(text.decode())


@pytest.mark.parametrize(
    "text",
    [
        b"",
        b"01",
        b"1.",
        b"-",
        b"NaN",
        b"1e999",
        b"[1,]",
        b"[1 2]",
        b'{"a"1}',
        b"{1:2}",
        b'"\\ud800"',
        b'"\\u12"',
        b"1\0",
        b"[" * 7 + b"]" * 7,
    ],
)
def test_broken_json_is_refused(text):
    with pytest.raises(ValueError):
        strict_json.loads(text)


@pytest.mark.parametrize(
    ("leaf", "message"),
    [
        ("load", Load(1, 2, 300, 1, 2, 5000)),
        ("advice", Advice(1000, 3, 500)),
        ("tariff", Tariff(1_800_000_000, 900, [-5] * 48)),
        ("outlook", WorkOutlook(3_600_000, 1000, 1_767_571_200)),
        ("set", Patch("é", 5, {"schedule": [[1, 2, 3]]})),
    ],
)
def test_what_the_coordinator_writes_the_firmware_reads(leaf, message):
    assert type(message)(**codec.decode(leaf, encode(message))) == message


@given(st.lists(st.binary(max_size=300), max_size=5), st.integers(1, 200))
def test_packets_survive_any_cut_and_long_ones_keep_their_beginning(bodies, size):
    stream = b"".join(packets.packet(packets.PUBLISH, body) for body in bodies)
    parser = packets.Parser(128)
    found = [p for at in range(0, len(stream), size) for p in parser.feed(stream[at : at + size])]
    assert found == [(packets.PUBLISH, body[:128], len(body) <= 128) for body in bodies]


def test_the_outbox_is_bounded_when_nothing_is_sent():
    session = Session(b"", None, None)
    session.up = True
    for _ in range(100):
        session.publish("topic", bytes(500))
    assert len(b"".join(iter(session.take, b""))) <= OUTBOX_MAX_BYTES
    assert session.unsent == 88
