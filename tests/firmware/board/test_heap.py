"""What the firmware takes of a 32-bit heap. An ESP32 has no more to give."""

import json
import subprocess
from functools import cache
from pathlib import Path

import pytest

from hypocaust.install.firmware.bundle import Firmware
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


@pytest.mark.parametrize("kind", ["tank", "room"])
def test_the_app_keeps_to_its_budget(kind, tmp_path):
    if not INTERPRETER.is_dir():
        pytest.skip("32-bit MicroPython is not installed")
    for path, data in slot().items():
        (tmp_path / "a" / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "a" / path).write_bytes(data)
    (tmp_path / "config.json").write_text(json.dumps(wired({"id": kind, "kind": kind})))
    script = Path(__file__).with_name("in_32_bits.mjs")
    command = [program("node"), script, INTERPRETER / "micropython.mjs", tmp_path]
    done = subprocess.run([*command, NO_HARDWARE, START, *MEASURE], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-2000:]
    print(f"{kind}: {int(done.stdout)} bytes")
    assert BUDGET_BYTES // 2 < int(done.stdout) <= BUDGET_BYTES
