"""The whole loop, with every part real but the water: Mosquitto, `serve`, `agent`, and the flashed
firmware on MicroPython.
"""

import contextlib
import json

import paho.mqtt.client as paho

from hypocaust_firmware.wire.fields import NO_CLASS
from hypocaust_hil.rig.bench import wired
from hypocaust_hil.rig.targets import Interpreter
from tests.support import program, until
from tests.support.live_heater import LiveHeater
from tests.support.services import Services

CORES, CORE_W, SPEED = 2, 500, 60  # the board and its water live this much faster than the rest
TANK = {"id": "t1", "kind": "tank", "control": "defab", "volume_l": 40, "cores": CORES}
TANK |= {"core_w": CORE_W, "tick_ms": 5000, "renew_ms": 1000 * SPEED, "report_ms": 1000 * SPEED}


def test_a_cold_tank_asks_is_warmed_by_jobs_and_falls_back_on_its_resistance(tmp_path, mosquitto):
    program("micropython")
    login = {"user": mosquitto.user, "password": mosquitto.password, "keepalive_s": 30 * SPEED}
    values = wired(TANK | {"broker": {"host": "127.0.0.1", "port": mosquitto.port} | login})
    pull = {}

    def overhear(_, __, message):
        if message.topic.endswith("/load"):  # the board's power goes into the water
            vessel.boards_w = json.loads(message.payload)["power_w"]
        else:
            pull.update(json.loads(message.payload))

    with Services(tmp_path) as services:
        heater = services.enter_context(contextlib.closing(LiveHeater(values, SPEED, start_c=57)))
        vessel, bench = heater.vessel, heater.bench
        ear = paho.Client(paho.CallbackAPIVersion.VERSION2)
        ear.username_pw_set(mosquitto.user, mosquitto.password)
        ear.on_message = overhear
        ear.connect("127.0.0.1", mosquitto.port)
        ear.subscribe([(f"hypocaust/v1/heater/t1/{leaf}", 0) for leaf in ("pull", "board/0/load")])
        ear.loop_start()
        services.callback(ear.loop_stop)
        serve = services.serve(broker=mosquitto.url, policy="rla")
        services.agent("t1", broker=mosquitto.url, site=serve.url, cores=CORES, core_w=CORE_W)
        board = services.enter_context(contextlib.closing(Interpreter()))
        board.install(values, {})
        board.start(heater.server.port)
        client = serve.client()

        def asking():
            return pull.get("up") and pull["accepts"] < NO_CLASS and pull["energy_j"] > 0

        until(asking, "the cold tank to ask")
        # This estimate lets work start until the tank is 0.04 K from its target.
        job = client.submit(
            ["sh", "-c", "timeout 1 sha256sum /dev/zero; true"],
            array="1-500",
            estimate_s=0.1 * SPEED,
        )
        until(lambda: not asking(), "the tank to reach its target and stop asking", 180)
        assert pull["temp_mc"] >= 60_000
        assert vessel.boards_j > 400_000
        assert vessel.resistance_j == 0
        until(lambda: vessel.boards_w == 0, "the last instance to end")
        assert next(client.results(job.id)).exit_status == 0

        warmed_j = vessel.boards_j
        vessel.draw(12)
        until(asking, "the draw to restart the asking")
        until(lambda: vessel.boards_j > warmed_j, "work to start again")

        client.cancel(job.id)
        vessel.draw(25)
        until(lambda: bench.switched.resistance, "the resistance to take over")
        until(lambda: pull["resistance_j"] > 0, "the controller to count it")
        assert pull["faults"] == []
