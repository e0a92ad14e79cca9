import asyncio
from dataclasses import replace

import pytest

from hypocaust.services import heaters as module
from hypocaust.services.heaters import HeaterDirectory
from hypocaust.wire.codec import decode
from hypocaust.wire.heater import Answer, Patch, Pull, Settings

PULL = Pull(1, 1, 90_000, "tank", 1, 4, 1, 4, 10**6, 100, 800_000, 40_000, 60_000, 1)


class World:
    def __init__(self):
        self.now_ms = 1_800_000_000_000
        self.sent = []
        self.heaters = HeaterDirectory()
        for site in ("north", "south"):
            self.heaters.add_site(site, lambda *message, site=site: self.send(site, *message))

    def send(self, site, heater, leaf, payload):
        self.sent.append((site, heater, decode(Patch, payload)))
        return True


@pytest.fixture
def world(monkeypatch):
    world = World()
    monkeypatch.setattr(module.clock, "now_ms", lambda: world.now_ms)
    world.heaters.settled("north", "t1", Settings(0, {}))
    world.heaters.pulled("north", "t1", PULL)
    return world


def test_a_late_pull_is_ignored_but_a_restarted_controller_is_believed(world):
    world.heaters.pulled("north", "t1", replace(PULL, seq=9))
    world.heaters.pulled("north", "t1", replace(PULL, seq=8))
    assert world.heaters["t1"].pull.seq == 9
    world.heaters.pulled("north", "t1", replace(PULL, boot=2))
    assert world.heaters["t1"].pull.seq == 1


def test_another_site_cannot_take_a_heater_that_is_still_heard(world):
    world.heaters.pulled("south", "t1", replace(PULL, seq=2))
    assert world.heaters["t1"].site == "north"
    world.now_ms += PULL.ttl_ms
    world.heaters.pulled("south", "t1", replace(PULL, seq=3))
    assert world.heaters["t1"].site == "south"


def test_a_will_takes_a_heater_offline_until_its_next_pull(world):
    world.heaters.heard("north", "t1", "online", b"false")
    assert not world.heaters["t1"].online(world.now_ms)
    world.heaters.pulled("north", "t1", replace(PULL, seq=2))
    assert world.heaters["t1"].online(world.now_ms)


def test_missed_settings_are_asked_for_but_not_with_every_pull(world):
    for seq in range(2, 6):
        world.heaters.pulled("north", "t1", replace(PULL, seq=seq, revision=1))
    assert [(site, name, patch.changes) for site, name, patch in world.sent] == [
        ("north", "t1", {})
    ]


def test_a_failing_subscriber_does_not_starve_the_next(world):
    heard = []
    world.heaters.on_pull.append(lambda heater, pull: 1 / 0)
    world.heaters.on_pull.append(lambda heater, pull: heard.append(heater))
    world.heaters.pulled("north", "t1", replace(PULL, seq=2))
    assert heard == [world.heaters["t1"]]


@pytest.mark.parametrize(("applied", "outcome"), [(True, "applied"), (False, "refused")])
async def test_a_patch_takes_only_its_own_heaters_answer(world, applied, outcome):
    asking = asyncio.create_task(world.heaters.patch("t1", {"mode": "off"}, timeout_s=60))
    await asyncio.sleep(0)
    id = world.sent[0][2].id
    world.heaters.settled("north", "t2", Settings(1, {}, Answer(id, not applied)))
    world.heaters.settled("north", "t1", Settings(1, {}, Answer("other", not applied)))
    world.heaters.settled("north", "t1", Settings(1, {}, Answer(id, applied)))
    assert (await asking).outcome == outcome


async def test_a_silent_or_unknown_heater_is_unreachable(world):
    assert (await world.heaters.patch("t1", {}, timeout_s=0.03)).outcome == "unreachable"
    assert len(world.sent) == 3
    assert (await world.heaters.patch("nobody", {})).outcome == "unreachable"
    assert (await world.heaters.patch("t1", {"x": "y" * 3000})).outcome == "refused"
