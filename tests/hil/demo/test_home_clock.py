"""The demo's homes live faster than the people who change their settings."""

import time

import pytest

from hypocaust.board.hosted import controller
from hypocaust.transport.mqtt import Broker
from hypocaust_hil.demo import homes
from hypocaust_hil.demo.street import CLOCK_RATE, street

HOUR_MS = 3_600_000


async def test_a_boost_lasts_its_length_on_the_homes_clock_and_ends_on_the_walls(monkeypatch):
    class Link:
        up = True

        def __init__(self, name, login, hear, dial):
            self.hear, self.sent = hear, {}

        def send(self, leaf, message):
            self.sent[leaf] = message

    def view_at(at_ms):
        clock[0] = at_ms
        heater.controller.tick(at_ms)
        return heater.controller.view

    clock, wall_s = [0], 1_800_000_000
    monkeypatch.setattr(controller, "Link", Link)
    monkeypatch.setattr(time, "time", lambda: wall_s)
    heater = homes.DemoHeater(
        street("adaptive", False)[0], Broker("", 0, "", ""), lambda: clock[0], CLOCK_RATE
    )
    heater.probes_mc = (55_000, 55_000)
    assert view_at(1000).unix_s % 86_400 == homes.START_H * 3600 + 1

    clock[0] = 30 * HOUR_MS
    changes = {"boost_until_s": wall_s + 7200}
    heater.link.hear("set", {"id": "a", "expires_s": wall_s + 5, "changes": changes})
    told_s = heater.link.sent["settings"]["settings"]["boost_until_s"]
    assert told_s - wall_s == pytest.approx(7200 / CLOCK_RATE, abs=1)
    assert view_at(32 * HOUR_MS - 60_000).boost
    assert not view_at(32 * HOUR_MS + 60_000).boost

    pull, counted_j = heater.link.sent["pull"], heater.controller.totals.resistance_mj // 1000
    assert (pull["ttl_ms"], heater.link.sent["throttle"]["lease_ms"]) == (15_000, 15_000)
    assert pull["heat_j_per_s"] == 400 * CLOCK_RATE
    assert 0 < pull["resistance_j"] <= counted_j // CLOCK_RATE, "joules leave on the wall's clock"
