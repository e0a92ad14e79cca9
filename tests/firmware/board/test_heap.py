"""What the firmware takes of a 32-bit heap. An ESP32 has no more to give."""

import json
import re
import subprocess
from functools import cache
from pathlib import Path

import pytest

from hypocaust.install.firmware.bundle import Bundle, Firmware
from hypocaust_firmware.wire.update import CHUNK_BYTES
from hypocaust_hil.rig.bench import wired
from tests.support import ROOT, program

BUDGET_BYTES = 82 * 1024  # with asyncio, as when nothing else has been loaded
INTERPRETER = ROOT / ".tools/node/node_modules/@micropython/micropython-webassembly-pyscript"
NO_HARDWARE = """
import asyncio, gc, json, sys
class Anything:
    def __init__(self, *_, **__): pass
    def __call__(self, *_, **__): return self
    def __getattr__(self, _): return self
for name in ("machine", "network", "onewire", "socket"):
    sys.modules[name] = Anything()
sys.path.insert(0, "/a")
assert sys.maxsize == 2**31 - 1
"""
START = """
import hypocaust_firmware.boot.start as start
app = start.App(json.load(open("/config.json")))
"""
# This port collects only once a call from outside has returned.
MEASURE = ["gc.collect()", "pass", "print(gc.mem_alloc())"]


@cache
def slot():
    return Firmware().bundle().files


def weights(flash, kind, *lines):
    """Run these after the start, and return the numbers that they print."""
    if not INTERPRETER.is_dir():
        pytest.skip("32-bit MicroPython is not installed")
    for path, data in slot().items():
        (flash / "a" / path).parent.mkdir(parents=True, exist_ok=True)
        (flash / "a" / path).write_bytes(data)
    (flash / "config.json").write_text(json.dumps(wired({"id": kind, "kind": kind})))
    script = Path(__file__).with_name("in_32_bits.mjs")
    command = [program("node"), script, INTERPRETER / "micropython.mjs", flash]
    done = subprocess.run([*command, NO_HARDWARE, START, *lines], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-2000:]
    return [int(word) for word in re.findall(r"^\d+$|(?<=n_qstr=)\d+", done.stdout, re.M)]


@pytest.mark.parametrize("kind", ["tank", "room"])
def test_the_app_keeps_to_its_budget(kind, tmp_path):
    [used] = weights(tmp_path, kind, *MEASURE)
    print(f"{kind}: {used} bytes")
    assert BUDGET_BYTES // 2 < used <= BUDGET_BYTES


KEY = "ab" * 32
# An updater whose modules are unloaded only after each step has been weighed with them in.
UPDATER = f"""
import micropython
from hypocaust_firmware.update import updater as module
module.a2b_base64 = bytes.fromhex  # this port's is written in Python, and leaves names behind
class Host:
    safe_mode = False
    def send(self, status):
        self.status = json.dumps(status)
    def drain(self, wanted): pass
    def drained(self): return False
host = Host()
updater = module.Updater("tank", "{KEY}", host, 0)
updater.tell()
unload, owed = module.unload, []
module.unload = lambda *name: owed.append(name)
def tidy():
    while owed: unload(*owed.pop())
def step():
    if updater.working:
        return updater.tick(0)
    status = json.loads(host.status)
    name = "%s.%s" % (status.get("file", ""), status.get("offset", ""))
    if status["state"] != "draining":
        with open("/sent/" + ("offer" if name == "." else name)) as file:
            updater.hear(0, json.load(file))
"""
PATCH = """
from hypocaust_firmware.wire.settings import defaults, patched
made = patched(defaults("tank"), {"comfort": 4}, "tank", 0)
"""


def test_an_update_needs_no_more_than_running_does(tmp_path):
    """Running needs the most while it checks a household's patch."""
    paths = ("hypocaust_firmware/__init__.mpy", "hypocaust_firmware/net/__init__.mpy")
    bundle = Bundle("2.0", {path: slot()[path] for path in paths} | {"new/one.mpy": bytes(600)})
    (sent := tmp_path / "sent").mkdir()
    (sent / "offer").write_text(json.dumps(bundle.offer("tank", KEY, 1, 60, 5)))
    for name, data in bundle.by_hash.items():
        for at in range(0, len(data), CHUNK_BYTES):
            text = data[at : at + CHUNK_BYTES].hex()
            chunk = {"op": "chunk", "file": name, "offset": at, "data": text}
            (sent / f"{name}.{at}").write_text(json.dumps(chunk))
    patch = [PATCH, *MEASURE, "defaults = patched = made = unload('wire', 'settings')"]
    steps = 20 * ["step()", *MEASURE, "tidy()", *MEASURE]
    end = "assert json.loads(host.status)['state'] == 'draining'"
    count = "micropython.qstr_info()"
    lines = "sys.path[0] = 'a'", UPDATER, *MEASURE, *patch, count, *steps, count, end
    idle, patching, names, *seen, names_after = weights(tmp_path, "tank", *lines)
    in_a_step, between = max(seen[::2]), max(seen[1::2])
    print(f"over idle: a patch {patching - idle}, a step {in_a_step - idle}, else {between - idle}")
    assert between + 1000 < in_a_step <= patching
    assert between - idle <= 768  # its place and the offer
    assert names_after == names  # their table never shrinks, and any one more may double it
