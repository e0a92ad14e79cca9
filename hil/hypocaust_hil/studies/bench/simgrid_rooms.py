"""The yardstick for `bench sim`: one SimGrid actor a room, each a bare regulator.

It has no safety layer, jobs, agents or messages. It is run as a script, by whichever Python has
SimGrid's bindings, and prints its CPU seconds and the rooms' mean distance from their target.
"""

import json
import math
import sys
import tempfile
import time

import simgrid

_STEP_S = 30
_PLATFORM = """<?xml version="1.0"?>
<!DOCTYPE platform SYSTEM "https://simgrid.org/simgrid.dtd">
<platform version="4.1"><zone id="town" routing="None">%s</zone></platform>"""


def regulate(steps: int, errors_k: list[float]) -> None:
    air_c = walls_c = sink_c = 18.0
    speed = 39
    error_k = 0.0
    for step in range(steps):
        hour = step * _STEP_S / 3600 % 24
        short_k = (20 if 6 <= hour < 22 else 16) - air_c
        speed = (
            min(39, speed + 1) if short_k >= 1 else max(0, speed - 1) if short_k <= -1 else speed
        )
        power_w = 5 * (10 + 90 * (0.35 + speed / 60) ** 3) if short_k > -1 else 5
        outdoors_c = 15 + 5 * math.cos(math.tau * (hour - 15) / 24)
        to_air_w, to_walls_w = 12 * (sink_c - air_c), 150 * (air_c - walls_c)
        sink_c += (power_w - to_air_w) * _STEP_S / 22_500
        air_c += (to_air_w - to_walls_w - 6 * (air_c - outdoors_c)) * _STEP_S / 400_000
        walls_c += (to_walls_w - 12 * (walls_c - outdoors_c)) * _STEP_S / 2_500_000
        error_k += abs(short_k)
        simgrid.this_actor.sleep_for(_STEP_S)
    errors_k.append(error_k / steps)


def main(rooms: int, steps: int) -> None:
    began_s = time.process_time()
    engine = simgrid.Engine(["rooms", "--log=root.thresh:critical"])
    with tempfile.NamedTemporaryFile("w", suffix=".xml") as platform:
        platform.write(_PLATFORM % "".join(f'<host id="r{k}" speed="1Gf"/>' for k in range(rooms)))
        platform.flush()
        engine.load_platform(platform.name)
    errors_k: list[float] = []
    for k in range(rooms):
        simgrid.Actor.create(f"r{k}", simgrid.Host.by_name(f"r{k}"), regulate, steps, errors_k)
    engine.run()
    cpu_s = time.process_time() - began_s
    print(json.dumps({"cpu_s": cpu_s, "rooms": len(errors_k), "error_k": sum(errors_k) / rooms}))


if __name__ == "__main__":
    main(int(sys.argv[1]), int(sys.argv[2]))
