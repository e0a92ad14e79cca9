"""Stand-ins for very many heaters, which say what real ones say at the rate that they say it."""

import asyncio
import json
import time
from typing import Any

from hypocaust.transport.mqtt import Broker, Link, Message
from hypocaust.wire.board import Assignment, BoardReport
from hypocaust.wire.codec import decode, encode
from hypocaust.wire.topics import ASSIGN, REPORT, parse
from hypocaust.wire.work import Ending, Totals
from hypocaust_firmware import VERSION
from hypocaust_firmware.net.link import Link as FirmwareLink
from hypocaust_firmware.wire import settings, topics
from hypocaust_firmware.wire.fields import BACKGROUND, FORECAST_HOURS, NO_CLASS

REPORT_S = 30
ASKING_SHARE = 0.5
_IDLE_BOARD_PERIODS = 20  # an agent with nothing to say reports this seldom
_FIRST_ROUND_PER_S = 1500
_BATCH_S = 0.005
_CONNECTS_PER_S = 1000
_SETTINGS = {"revision": 0, "settings": settings.defaults("tank"), "answer": None}


def heater_name(number: int) -> str:
    return f"heater-{number:05}"


def pull_of(number: int, period: int) -> dict[str, Any]:
    """A tank's whole pull. Its temperature moves with every one, so its offer does too."""
    asking = number % 100 < 100 * ASKING_SHARE
    temp_mc = (45_000 if asking else 60_000) + (number * 37 + period * 62) % 4000
    short_j = max(0, 60_000 - temp_mc) * 837
    pull: dict[str, Any] = {"forecast_j": [300_000 + number] * FORECAST_HOURS}
    pull |= {
        "boot": 1,
        "seq": period + 1,
        "ttl_ms": 3000 * REPORT_S,
        "kind": "tank",
        "mode": "heat",
    }
    pull |= {"boards": 1, "cores": 10, "core_pm": 1000, "up": 1, "holding": 0, "speed_pm": 1000}
    pull |= {"accepts": BACKGROUND if asking else NO_CLASS, "slots": 10 * asking, "bounded": False}
    pull |= {"energy_j": short_j, "mflop_per_core": short_j * 10, "backup_j": short_j // 4}
    pull |= {"heat_j_per_s": 100, "capacity_j_per_k": 836_600, "boards_w": 0, "resistance_w": 0}
    pull |= {"temp_mc": temp_mc, "upper_mc": temp_mc + 900, "sink_mc": None, "target_mc": 60_000}
    pull |= {"meter": number + 1, "resistance_j": 10**8, "boards_j": 10**9, "standby_j": period}
    pull |= {"faults": [], "revision": 0, "uptime_s": 10**6 + period * REPORT_S, "dropped": 0}
    pull |= {"control": "adaptive", "version": VERSION, "usable_l": 240, "drawn_l": 52_000}
    return pull


class _Crowd:
    """Controllers and their boards, all behind one connection."""

    def __init__(self, broker: Broker, size: int) -> None:
        self.link, self._size, self._seq = Link(broker, "crowd"), size, 0
        self.link.subscribe(topics.board_topic("+", 0, ASSIGN), self._assigned)

    async def report(self) -> None:
        """The first round is quick, and also brings every heater's settings."""
        await self.link.up.wait()
        per_s = self._size / REPORT_S
        await self._round(0, max(per_s, _FIRST_ROUND_PER_S))
        for period in range(1, 2**31):
            await self._round(period, per_s)

    async def _round(self, period: int, per_s: float) -> None:
        began_s = time.monotonic()
        for number in range(self._size):
            if (early_s := began_s + (number + 1) / per_s - time.monotonic()) > 0:
                await asyncio.sleep(max(early_s, _BATCH_S))
            elif number % 100 == 0:
                await asyncio.sleep(0)
            name = heater_name(number)
            if period == 0:
                self._say(name, topics.SETTINGS, _SETTINGS)
            self._say(name, topics.PULL, pull_of(number, period))
            if (number + period) % _IDLE_BOARD_PERIODS == 0:
                self._board_report(name, [])

    def _say(self, name: str, leaf: str, message: object) -> None:
        payload = json.dumps(message, separators=(",", ":")).encode()
        self.link.publish(topics.heater_topic(name, leaf), payload)

    def _assigned(self, message: Message) -> None:
        address, assignment = parse(message.topic), decode(Assignment, message.payload)
        now = str(time.time_ns())
        endings = [Ending(s.attempt.id, "completed", "", 0, now) for s in assignment.starts]
        if address and (endings or not assignment.stored):
            self._board_report(address.name, endings)

    def _board_report(self, name: str, endings: list[Ending]) -> None:
        self._seq += 1
        kept = [ending.id for ending in endings]
        report = BoardReport(1, self._seq, 4000 * REPORT_S, [], endings, kept, Totals(1))
        self.link.publish(topics.board_topic(name, 0, REPORT), encode(report))


async def shared_connection(broker: Broker, size: int) -> None:
    crowd = _Crowd(broker, size)
    await asyncio.gather(crowd.link.run(), crowd.report())


async def own_connections(broker: Broker, size: int, report_s: float, connected: Any) -> None:
    """Each heater has the firmware's own client, with its back-off, and speaks as it connects.

    `connected` is a shared integer, kept at the number of heaters whose link is up.
    """
    login = {"user": broker.username, "password": broker.password}
    address = {"host": broker.host, "port": broker.port} | login
    links: list[FirmwareLink] = []
    greeted, periods = [0] * size, [0] * size
    due_s = [0.0] * size
    async with asyncio.TaskGroup() as tasks:
        while True:
            for number in range(len(links), min(size, len(links) + _CONNECTS_PER_S // 4)):
                links.append(FirmwareLink(heater_name(number), address, lambda leaf, m: None))
                tasks.create_task(links[-1].run())
            await asyncio.sleep(0.25)
            now_s = time.monotonic()
            for number, link in enumerate(links):
                if link.up and (link.connections != greeted[number] or now_s >= due_s[number]):
                    if link.connections != greeted[number]:
                        link.send(topics.SETTINGS, _SETTINGS)
                    periods[number] += 1
                    link.send(topics.PULL, pull_of(number, periods[number]))
                    greeted[number], due_s[number] = link.connections, now_s + report_s
            connected.value = sum(link.up for link in links)
