"""A PC's controller on the real machine: files for flash, a thermometer, and its agent beside it.

The throttle and the load pass between the two within this process, so no broker stands between a
cold room and its heat. Pulls and settings go to the coordinator's broker while it is there.
"""

import asyncio
import secrets
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path

from hypocaust.base.errors import Failure
from hypocaust.board.hosted.controller import HostedController, Record
from hypocaust.board.hosted.last_reading import LastReading
from hypocaust.board.hosted.machine import Machine
from hypocaust.board.hosted.manners import Manners
from hypocaust.board.hosted.pc import PC_INSTALLATION, PC_SETTINGS, PcController
from hypocaust.board.lasting import Guest
from hypocaust.board.thermometer.source import Thermometer
from hypocaust.transport.mqtt import Broker, Handler, Link, Message
from hypocaust_firmware.config import Config
from hypocaust_firmware.control import load_control
from hypocaust_firmware.drivers.records import Records
from hypocaust_firmware.ports import Readings
from hypocaust_firmware.wire import codec, topics
from hypocaust_firmware.wire.fields import BOUNDS

CUT_OFF_MS = 900_000  # a thermometer that cannot be reached is believed for no longer
_TICK_S = 0.5
_CLOCK_SLACK_S = 2
_SAVE_READING_EVERY_MS = 60_000


@dataclass(frozen=True)
class PcTerms:
    """What the owner has said, or `heat` has found, about this PC."""

    name: str
    cores: int
    core_w: int
    idle_w: int
    chip_mc: int
    most_w: int | None
    silence_ms: int | None
    takes_jobs: bool
    alone: bool  # in no fleet, so a paused job has nowhere to move to


def _uptime_ms() -> int:
    """It runs on while the PC sleeps, so that a reading is not fresh when it wakes."""
    return time.clock_gettime_ns(time.CLOCK_BOOTTIME) // 1_000_000


class PcHeater(HostedController):
    """`on_send` is told of every pull and every settings message, and `on_tick` of every tick."""

    controller: PcController

    def __init__(
        self,
        terms: PcTerms,
        broker: Broker,
        folder: Path,
        thermometer: Thermometer,
        machine: Machine,
        guest: Guest,
    ) -> None:
        sizes = {"cores": terms.cores, "core_w": terms.core_w, "idle_w": terms.idle_w}
        config = Config(PC_INSTALLATION | sizes | {"id": terms.name})
        super().__init__(config, broker, Records(str(folder)), _uptime_ms)
        self.thermometer, self.guest, self._machine = thermometer, guest, machine
        self.on_send: list[Callable[[str, Record], None]] = []
        self.on_tick: list[Callable[[], None]] = []
        self.to_board: Handler = lambda message: None
        self.chip_mc: int | None = None
        self._has_gpu = machine.rating().gpus_w > 0
        self._connections, self._answered_ms, self._reading_due_ms = 0, _uptime_ms(), 0
        self.controller = core = PcController(
            config, load_control(config.control)(config), self, _uptime_ms()
        )
        core.draining = not terms.takes_jobs
        core.guest.manners = Manners(config, terms.chip_mc, terms.most_w)
        core.guest.fills = guest.program is not None
        core.guest.pause_ms = BOUNDS["pause_ms"][1] if terms.alone else None
        core.reading = LastReading(terms.silence_ms, changes=thermometer.only_changes)
        self._follow_calendar()
        self._recall_reading()
        thermometer.on_reading = self._on_reading

    @property
    def reading_age_s(self) -> int:
        return (_uptime_ms() - self.controller.reading.read_ms) // 1000

    def furnish(self, time_zone: str | None, target_mc: int | None, insist: bool) -> None:
        """Make the first settings, and set the target: if it is new, or if the owner insists.

        So a service that starts again does not undo what was set from a phone meanwhile.
        """
        asked = self.load("asked")
        changes: Record = {} if asked else dict(PC_SETTINGS)
        if target_mc is not None and (insist or target_mc != (asked or {}).get("target_mc")):
            changes["target_mc"] = target_mc
        self._patch(changes)
        if not changes.items() <= self.controller.household.settings.items():
            raise Failure("the settings cannot be saved; is the disk of $HYPOCAUST_HOME full?")
        if time_zone and not asked:  # by itself, since a controller may refuse an odd zone
            self._patch({"time_zone": time_zone})
        with suppress(OSError):
            self.save("asked", {"target_mc": target_mc})

    async def run(self) -> None:
        try:
            while True:
                self.chip_mc = await asyncio.to_thread(self._machine.hottest_mc)
                self._tick()
                await asyncio.sleep(_TICK_S)
        finally:
            self.controller.save(last=True)
            self._save_reading()

    def hear_bytes(self, leaf: str, payload: bytes) -> None:
        """From the agent, or from Home Assistant. What the firmware would drop is dropped."""
        try:
            message = codec.decode(leaf, payload)
        except ValueError:
            self.link.session.dropped += 1
        else:
            self.controller.hear(_uptime_ms(), leaf, message)

    def greet(self) -> None:
        """A broker has come back, so everything is said afresh."""
        self.controller.reporter.greet()

    def sense(self, readings: Readings) -> None:
        readings.sink_mc, readings.linked = self.chip_mc, True  # its board is always in reach
        readings.meter_w = self.guest.power_w

    def send(self, leaf: str, message: Record) -> None:
        if leaf == topics.THROTTLE:
            throttle = Message(leaf, codec.encode(message))
            asyncio.get_running_loop().call_soon(self.to_board, throttle)
            return
        super().send(leaf, message)
        for listener in self.on_send:
            listener(leaf, message)

    def _hear(self, leaf: str, message: Record) -> None:
        if leaf not in (topics.LOAD, topics.PROBE):  # it has one board, and one thermometer
            super()._hear(leaf, message)

    def _tick(self) -> None:
        core, now_ms = self.controller, _uptime_ms()
        circumstances = self._machine.circumstances()
        circumstances.owner_pm *= self.guest.idle
        core.guest.manners.circumstances = circumstances
        # A slower clock would slow the owner too, and would not slow a program's use of a GPU.
        present = self.guest.idle and self._machine.owner_present
        self.guest.full_clock, core.guest.gpu_taken = present or self._has_gpu, self.guest.gpu_taken
        if self.thermometer.answering:
            self._answered_ms = now_ms
        core.reading.cut_off = now_ms - self._answered_ms >= CUT_OFF_MS
        if self.link.connections != self._connections:
            self._connections = self.link.connections
            self.greet()
        self._follow_calendar()
        core.tick(now_ms)
        if now_ms >= self._reading_due_ms and core.reading.temp_mc is not None:
            self._reading_due_ms = now_ms + _SAVE_READING_EVERY_MS
            self._save_reading()
        for listener in self.on_tick:
            listener()

    def _follow_calendar(self) -> None:
        view, now_ms, unix_s = self.controller.view, _uptime_ms(), int(time.time())
        if abs((view.unix_s or 0) + (now_ms - view.now_ms) // 1000 - unix_s) > _CLOCK_SLACK_S:
            self.controller.set_clock(now_ms, unix_s)

    def _patch(self, changes: Record) -> None:
        patch = {"id": secrets.token_hex(8), "expires_s": 2**53, "changes": changes}
        self.controller.hear(_uptime_ms(), topics.SET, patch)

    def _on_reading(self, temp_mc: int, unix_s: float | None) -> None:
        age_ms = 0 if unix_s is None else max(0, round(1000 * (time.time() - unix_s)))
        self.controller.reading.take(_uptime_ms() - age_ms, temp_mc)

    def _source(self) -> list[str | None]:
        terms = self.thermometer.terms
        return [self.thermometer.name, terms.field_name, terms.unit]

    def _save_reading(self) -> None:
        """A battery thermometer's next report may be an hour away, so a restart keeps the last."""
        reading = self.controller.reading
        if reading.temp_mc is not None:
            kept = {key: asdict(reading)[key] for key in ("temp_mc", "changes", "repeats")}
            kept["unix_s"] = round(time.time() - (_uptime_ms() - reading.read_ms) / 1000)
            with suppress(OSError):
                self.save("reading", kept | {"of": self._source(), "mark": self.thermometer.mark})

    def _recall_reading(self) -> None:
        kept, reading = self.load("reading"), self.controller.reading
        if kept and kept["of"] == self._source():
            self._on_reading(kept["temp_mc"], kept["unix_s"])
            reading.changes, reading.repeats = kept["changes"], kept["repeats"]
            self.thermometer.mark = kept["mark"]


class BoardLink(Link):
    """The agent's link to its site. What is for its controller, or from it, takes no broker."""

    def __init__(self, heater: PcHeater, broker: Broker, name: str, quiet: bool) -> None:
        super().__init__(broker, name, quiet=quiet)
        self._heater = heater
        self._throttle = topics.heater_topic(heater.config.id, topics.THROTTLE)
        self._load = topics.board_topic(heater.config.id, 0, topics.LOAD)

    def subscribe(self, topic_filter: str, handler: Handler) -> None:
        if topic_filter == self._throttle:
            self._heater.to_board = handler
        else:
            super().subscribe(topic_filter, handler)

    def publish(self, topic: str, payload: bytes, retain: bool = False) -> bool:
        if topic != self._load:
            return super().publish(topic, payload, retain)
        self._heater.hear_bytes(topics.LOAD, payload)
        return True
