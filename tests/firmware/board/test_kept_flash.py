"""A controller that is updated keeps what an earlier release left in its flash.

Each folder in kept/ was written by that release's firmware. Never change one: add another.
"""

import json
from pathlib import Path

from hypocaust_hil.rig.targets import Interpreter
from tests.support import program

KEPT = Path(__file__).with_name("kept")
SETTINGS = {
    "mode": "away",
    "target_mc": 58_000,
    "away_mc": 45_000,
    "boost_until_s": 1_700_000_000,
    "schedule": [[31, 360, 62_000], [127, 1320, 56_000]],
    "time_zone": "CET-1CEST,M3.5.0,M10.5.0/3",
    "cheap_hours": [[0, 360], [1320, 1440]],
    "comfort": 4,
    "filler": True,
    "hygiene": False,
    "hygiene_mc": 63_000,
    "hygiene_hold_s": 1800,
    "hygiene_every_s": 259_200,
    "remote_probe": True,
    "window_detection": True,
}


def test_the_settings_and_meters_of_0_1_0_open_and_can_be_changed(make_heater):
    program("micropython")
    folder = KEPT / "0.1.0"
    files = {f"data/{file.name}": file.read_bytes() for file in (folder / "data").iterdir()}
    files["config.json"] = (folder / "config.json").read_bytes()
    installed = json.loads(files["config.json"])
    tank = make_heater(rig="lockstep", target=Interpreter(files=files), **installed)

    tank.until(lambda: tank.heard["settings"] and "resistance_j" in tank.pull, 300)
    told = tank.heard["settings"][-1]
    assert {name: told["settings"][name] for name in SETTINGS} == SETTINGS
    assert (told["revision"], tank.faults) == (2, [])
    assert (tank.pull["meter"], tank.pull["boot"]) == (464_273_350, 2)
    assert tank.pull["resistance_j"] == 7_500_000

    tank.send("set", {"id": "later", "expires_s": 2**40, "changes": {"mode": "heat"}})
    tank.until(lambda: tank.heard["settings"][-1]["revision"] == 3, 300)
    tank.power_cut()
    tank.until(lambda: tank.heard["settings"], 300)
    assert tank.heard["settings"][-1]["settings"] == told["settings"] | {"mode": "heat"}
