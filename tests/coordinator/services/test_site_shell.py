"""The site's shell and the fleet's end of the relay, with messages handed straight to them."""

import asyncio
from dataclasses import replace
from types import SimpleNamespace

import pytest

from hypocaust.core.site.config import SiteConfig
from hypocaust.core.site.core import Site
from hypocaust.policies import load_policy
from hypocaust.services.heaters import HeaterDirectory
from hypocaust.services.relay import RemoteFleet, RemoteSites
from hypocaust.services.site import SiteService
from hypocaust.transport.blobs.site import SiteFiles
from hypocaust.transport.mqtt import Broker, Link, Message
from hypocaust.wire.board import BoardReport
from hypocaust.wire.codec import encode
from hypocaust.wire.heater import Pull
from hypocaust.wire.site import SiteReport
from hypocaust.wire.work import AttemptId, AttemptStatus, Chunk, Totals
from tests.support.links import eventually, running

PULL = Pull(1, 1, 90_000, "tank", 1, 4, 1, 4, 10**6, 100, 800_000, 40_000, 60_000, 1)


def unconnected():
    return Link(Broker("127.0.0.1", 1, "never", "dialled"), "test")


def say(link, topic, message, retained=False):
    payload = message if isinstance(message, bytes) else encode(message)
    link._deliver(Message("hypocaust/v1/" + topic, payload, retained))


@pytest.fixture
async def it(tmp_path):
    it = SimpleNamespace(link=unconnected(), heaters=HeaterDirectory())
    it.reports, it.relayed, it.chunks = [], [], []
    core = Site(SiteConfig(), load_policy("standard").site, 1, [])
    it.site = SiteService(
        *("north", core, it.link, it.heaters, SiteFiles(tmp_path, print)),
        report=lambda report: report.own or it.reports.append(report.report),
        output=it.chunks.append,
        relay=lambda heater, leaf, payload: it.relayed.append((heater, leaf)),
    )
    async with running(it.site):
        await eventually(lambda: it.reports, "the first report")
        yield it


async def test_a_burst_of_pulls_costs_one_report(it):
    for number in range(50):
        say(it.link, f"heater/t{number}/pull", PULL)
    await eventually(lambda: len(it.reports) > 1, "the offers")
    assert len(it.reports[1].offers) == 50


async def test_garbage_is_counted_and_reaches_neither_the_core_nor_the_fleet(it):
    say(it.link, "heater/t1/pull", b"{")
    say(it.link, "heater/t1/pull", replace(PULL, cores=10**6))
    say(it.link, "heater/-t1/pull", PULL)
    say(it.link, "heater/t1/pull", encode(PULL) + b" " * 5000)
    say(it.link, "heater/t1/pull", PULL, retained=True)
    assert it.site.dropped == {"garbage": 3, "oversized": 1}
    assert not (it.site.core.heaters or it.heaters or it.relayed)


async def test_a_flood_is_thinned_to_its_newest_message_and_others_are_heard_at_once(it):
    for seq in range(1, 1001):
        say(it.link, "heater/loud/pull", replace(PULL, seq=seq))
    say(it.link, "heater/quiet/pull", PULL)
    assert "quiet" in it.site.core.heaters
    await eventually(lambda: it.heaters["loud"].pull.seq == 1000, "the newest pull")
    assert it.site.dropped["flood"] + it.relayed.count(("loud", "pull")) == 1000
    assert it.site.dropped["flood"] > 900


async def test_a_local_jobs_output_stays_at_the_site(it):
    ids = [AttemptId(1, 1, 1, own) for own in (True, False)]
    running = [
        AttemptStatus(id, core=core, priority_class=1, work_ms=1000) for core, id in enumerate(ids)
    ]
    for heater in "t1", "t2":
        say(it.link, f"heater/{heater}/pull", PULL)
    say(it.link, "heater/t1/board/0/report", BoardReport(1, 1, 60_000, running, [], [], Totals(1)))
    it.relayed.clear()
    for id in ids:
        for heater in "t1", "t2":  # and only the heater that runs an attempt speaks for it
            say(it.link, f"heater/{heater}/board/0/output", Chunk(id, "stdout", 0, "x"))
    assert [chunk.id.own for chunk in it.chunks] == [True]
    assert it.relayed == [("t1", "output")]


async def test_a_heater_that_is_not_admitted_gets_no_work(it):
    it.heaters.admit = lambda site, heater: heater != "revoked"
    say(it.link, "heater/revoked/pull", PULL)
    await asyncio.sleep(0)
    assert not it.site.core.heaters


def test_no_site_speaks_for_the_built_in_one():
    link, heaters, heard = unconnected(), HeaterDirectory(), []
    sites = RemoteSites(link, "main", heaters, lambda site, report: heard.append(site), print)
    for site in ("main", "north"):
        say(link, f"site/{site}/report", SiteReport(1, 1, 1, 0, (0, 0, 0, 0), []))
        say(link, f"site/{site}/up/{site}-tank/pull", PULL)
    say(link, "site/north/report", b"[]")
    assert (heard, list(heaters), sites.dropped) == (["north"], ["north-tank"], 3)


def test_the_fleet_reaches_only_the_leaves_that_are_its_to_write():
    link, passed = unconnected(), []
    RemoteFleet(link, "north", print, lambda heater, leaf, payload: passed.append(leaf))
    for leaf in ("set", "throttle", "advice", "update"):
        say(link, f"site/north/down/t1/{leaf}", b"{}")
    say(link, "site/north/down/t1/set", b"{}", retained=True)
    assert passed == ["set", "update"]
