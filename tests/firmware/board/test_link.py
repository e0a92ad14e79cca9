import itertools

import pytest

from hypocaust.wire.codec import encode
from hypocaust.wire.heater import WorkOutlook
from hypocaust_firmware.net import packets

OFF = {"id": "once", "expires_s": 2**40, "changes": {"mode": "off"}}


@pytest.mark.parametrize("state", ["down", "silent", "stalled"])
def test_control_never_waits_for_the_broker_and_retries_for_ever_with_jitter(heater, state):
    tank = heater(start_c=40, tick_ms=2000, power=False)
    tank.rig.broker.state = state
    tank.rig.power(True)
    assert tank.until(lambda: tank.outputs.resistance, 10)
    tank.run(1000)
    gaps_s = [(b - a) / 1000 for a, b in itertools.pairwise(tank.rig.dials_ms)]
    assert gaps_s[0] < 20
    assert all(30 <= gap_s <= 80 for gap_s in gaps_s[-8:])
    assert len(set(gaps_s[-8:])) > 1
    tank.rig.broker.state = "up"
    tank.until(lambda: tank.pull, 90)


@pytest.mark.parametrize("state", ["silent", "stalled"])
def test_a_broker_that_goes_quiet_is_noticed_by_the_keep_alive(heating, state):
    tank = heating(tick_ms=1000)
    tank.rig.broker.state = state
    tank.until(lambda: len(tank.rig.dials_ms) > 1, 35)


def test_after_nine_hours_without_wifi_the_subscriptions_return(heater):
    tank = heater(tick_ms=60_000)
    tank.run(600)
    wifi, tank.bench.wifi = tank.bench.wifi, None
    tank.run(3600)
    free = tank.rig.free_bytes()
    tank.run(8 * 3600)
    assert tank.rig.free_bytes() > free - 1500
    tank.heard.clear()
    tank.bench.wifi = wifi
    tank.until(lambda: tank.pull, 300)
    assert tank.heard["online"][-1] is True
    assert tank.heard["settings"][-1]["answer"] is None
    assert tank.set(target_mc=58_000)["applied"]


def test_an_unacknowledged_answer_is_sent_again_on_the_next_connection(heating):
    tank = heating()
    tank.rig.broker.receive, receive = lambda data: None, tank.rig.broker.receive
    tank.send("set", OFF)
    tank.step()
    tank.rig.broker.receive = receive
    tank.until(lambda: any(each["answer"] for each in tank.heard["settings"]), 120)
    assert len(tank.rig.dials_ms) == 2


def test_a_retained_command_is_ignored(heater):
    tank = heater(power=False)
    tank.send("set", OFF, retain=True)
    tank.send("board/0/load", {"board": 0, "busy": 10, "power_w": 1000}, retain=True)
    tank.rig.power(True)
    tank.run(60)
    assert (tank.pull["mode"], tank.pull["revision"], tank.pull["boards_j"]) == ("heat", 0, 0)


def test_a_command_acts_once_even_across_a_reboot_and_only_until_it_expires(heating):
    tank = heating()
    tank.send("set", OFF)
    assert tank.set(mode="heat")["applied"]
    tank.power_cut()
    tank.send("set", OFF)
    tank.send("set", OFF | {"id": "late", "expires_s": tank.rig.unix_s})
    tank.run(60)
    assert (tank.pull["mode"], tank.pull["revision"]) == ("heat", 2)
    answers = [each["answer"] for each in tank.heard["settings"] if each["answer"]]
    assert answers[-1] == {"id": "late", "applied": False, "reason": "the request has expired"}


def test_oversized_and_malformed_messages_are_dropped_and_counted(heating):
    tank = heating()
    bad = [
        ("set", b'{"id":"x","expires_s":1e999,"changes":{}}'),
        ("set", b'{"id":"x" "expires_s":9999999999 "changes":{"mode":"off"}}'),
        ("set", b"[" * 2000),
        ("set", b'{"id":"\xff\xfe"}'),
        ("advice", b" " * 300_000 + b'{"lease_ms":1}'),
        ("advice", b'{"lease_ms":true}'),
        ("board/0/load", b'{"board":1,"busy":0,"power_w":0}'),
        ("board/0/load", b'{"board":0,"busy":-1,"power_w":0}'),
    ]
    for path, payload in bad:
        if len(payload) < 4000:
            tank.send(path, payload)
            continue
        data = packets.publish(f"hypocaust/v1/heater/tank/{path}", payload)
        for start in range(0, len(data), 4000):
            tank.rig.broker.inject(data[start : start + 4000])
            tank.step(1)
    tank.run(60, always=lambda: tank.outputs.resistance)
    assert (tank.pull["dropped"], tank.pull["revision"], len(tank.rig.dials_ms)) == (len(bad), 0, 1)


def test_bytes_that_are_not_mqtt_cost_only_the_connection(heating):
    tank = heating()
    tank.rig.broker.inject(b"\xff" * 20)
    tank.run(60, always=lambda: tank.outputs.resistance)
    assert len(tank.rig.dials_ms) == 2
    assert tank.set(target_mc=58_000)["applied"]


def test_a_stale_load_does_not_hold_the_resistance_off(heater):
    tank = heater(start_c=40)
    tank.load = {"busy": 10, "power_w": 1000}
    tank.run(400)
    assert not tank.outputs.resistance
    tank.load = None
    tank.until(lambda: tank.outputs.resistance, 60)


@pytest.mark.parametrize("chip", ["esp32", "pico_w"])
def test_a_radio_that_fails_to_start_is_started_again_and_ends_nothing(heater, chip):
    tank = heater(start_c=40, chip=chip, tick_ms=2000, power=False)
    wifi, tank.bench.wifi = tank.bench.wifi, tank.bench.wifi | {"raises": True}
    tank.rig.power(True)
    tank.run(200)
    assert tank.outputs.resistance and not tank.pull and not tank.rig.crashes
    tank.bench.wifi = wifi
    tank.until(lambda: tank.pull, 90)


def test_a_pico_joins_wpa3_on_a_channel_that_only_its_country_has(heater):
    wifi = {"ssid": "rig", "key": "rig-wifi-key", "country": "GB"}
    tank = heater(chip="pico2_w", wifi=wifi, tick_ms=1000, power=False)
    tank.bench.wifi = wifi | {"wpa3": True}
    tank.rig.power(True)
    tank.until(lambda: tank.pull, 30)


def test_a_board_that_connecting_resets_heats_alone_and_tries_ever_later(heater):
    tank = heater(start_c=15, power=False)
    wifi, tank.bench.wifi = tank.bench.wifi, tank.bench.wifi | {"resets": True}
    tank.rig.power(True)
    heating = []
    tank.run(3600, always=lambda: heating.append(tank.outputs.resistance) or True)
    assert len(tank.rig.line.resets) == 3 and sum(heating) > 0.8 * len(heating)
    tank.bench.wifi = wifi
    tank.until(lambda: tank.pull, 3600)
    assert not (tank.rig.target.flash / "data/dialling").exists()


def test_an_outlook_makes_room_for_work_until_its_lease_ends(heating):
    tank = heating(control="adaptive", start_c=48, settings={"hygiene": False})
    tank.load, tank.vessel.boards_w = {"busy": 0, "power_w": 0}, 0
    tank.send("outlook", encode(WorkOutlook(900_000, 1000, 1_767_571_200)))
    tank.until(lambda: not tank.outputs.resistance, 400)
    assert tank.until(lambda: tank.outputs.resistance, 1200) > 400
