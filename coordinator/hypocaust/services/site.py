"""The site core's shell: turns what devices publish into events, and instructions into messages.

A device is who its topic says it is. What is too big, too frequent or malformed is dropped and
counted, and never reaches the core.
"""

import asyncio
import logging
from collections import Counter
from collections.abc import Callable

from hypocaust.base import clock
from hypocaust.base.timers import Tick, WakeAt
from hypocaust.core.site import events as e
from hypocaust.core.site.core import Site
from hypocaust.services.gate import Gate
from hypocaust.services.heaters import HeaterDirectory
from hypocaust.transport.blobs.site import SiteFiles
from hypocaust.transport.mqtt import Link, Message
from hypocaust.wire.board import BoardReport
from hypocaust.wire.codec import Malformed, decode, encode
from hypocaust.wire.heater import Pull, Settings
from hypocaust.wire.topics import ASSIGN, EQUIPMENT, OUTPUT, REPORT, parse
from hypocaust.wire.work import Chunk
from hypocaust_firmware.wire import topics
from hypocaust_firmware.wire.fields import MESSAGE_MAX_BYTES

# By leaf: the most bytes in a message, and the allowance for each second.
_FROM_CONTROLLERS = {
    topics.PULL: (2 * MESSAGE_MAX_BYTES, 25),
    topics.SETTINGS: (2 * MESSAGE_MAX_BYTES, 25),
    topics.ONLINE: (16, 10),
    topics.UPDATE_STATUS: (MESSAGE_MAX_BYTES, 500),
}
_FROM_BOARDS = {REPORT: (32 * 2**20, 2000), OUTPUT: (2**19, 500)}
_COMPLAIN_EVERY_S = 60
_COMPLAINTS_MAX = 20

log = logging.getLogger(__name__)


class SiteService:
    """A site, on the event loop. `relay` passes what heaters say to a fleet elsewhere."""

    def __init__(
        self,
        name: str,
        core: Site,
        link: Link,
        heaters: HeaterDirectory,
        files: SiteFiles,
        report: Callable[[e.Report], None],
        output: Callable[[Chunk], None],
        relay: Callable[[str, str, bytes], None] | None = None,
    ) -> None:
        self._report, self._output, self._relay = report, output, relay
        self.name, self.core, self.link, self.files = name, core, link, files
        self.dropped: Counter[str] = Counter()  # messages, by "flood", "garbage" or "oversized"
        self._heaters = heaters
        self._gate = Gate()
        self._complained: set[str] = set()
        self._loop = asyncio.get_running_loop()
        self._wake: asyncio.Handle | None = None
        # Unix time, so that sites' times compare, but it never steps while we run.
        self._origin_ms = clock.now_ms() - clock.monotonic_ms()
        heaters.add_site(name, self.publish)
        for leaf in _FROM_CONTROLLERS:
            link.subscribe(topics.heater_topic("+", leaf), self._hear)
        for leaf in _FROM_BOARDS:
            link.subscribe(topics.board_topic("+", "+", leaf), self._hear)

    async def run(self) -> None:
        self._tick()
        try:
            while True:
                for _ in range(_COMPLAIN_EVERY_S):
                    await asyncio.sleep(1)
                    for message in self._gate.next_second():
                        self._loop.call_soon(self._hear, message)
                self._complained.clear()
        finally:
            if self._wake:
                self._wake.cancel()

    def publish(self, heater: str, leaf: str, payload: bytes) -> bool:
        return self.link.publish(topics.heater_topic(heater, leaf), payload)

    def needs(self, user: str, digest: str) -> bool:
        """Whether a board's heater has been given work that starts from this file."""
        heater = self.core.heaters.get(user.rpartition(".")[0])
        attempts = (task.attempt for task in (heater.tasks() if heater else ()))
        return any(f.digest == digest for a in attempts for f in a.program.inputs + a.checkpoint)

    def tell(self, event: e.Event) -> None:
        if isinstance(event, e.Granted):
            self.files.stored(event.grant.stored)
        now_ms = self._origin_ms + clock.monotonic_ms()
        for instruction in self.core.handle(now_ms, event):
            match instruction:
                case WakeAt(at_ms):
                    self._wake_in(at_ms - now_ms)
                case e.Assign(heater, board, assignment):
                    self.link.publish(topics.board_topic(heater, board, ASSIGN), encode(assignment))
                case e.Advise(heater, advice):
                    self.publish(heater, topics.ADVICE, encode(advice))
                case e.Report():
                    self._loop.call_soon(self._report, instruction)  # its answer must not re-enter
                case _:
                    self.files.carry_out(instruction)

    def _wake_in(self, delay_ms: int) -> None:
        """A Tick that is due still waits for the rest of the burst being read: that batches."""
        if self._wake:
            self._wake.cancel()
        if delay_ms > 0:
            self._wake = self._loop.call_later(delay_ms / 1000, self._tick)
        else:
            self._wake = self._loop.call_soon(self._tick)

    def _tick(self) -> None:
        try:
            self.tell(Tick())
        except Exception:
            log.exception("the site's turn failed; it tries again in a second")
            self._wake_in(1000)

    def _hear(self, message: Message) -> None:
        address = parse(message.topic)
        if address is None:
            self._drop("garbage", message, "its topic names no heater or board")
            return
        _, heater, board, leaf = address
        if not message.payload or (message.retained and leaf != topics.SETTINGS):
            return  # the clearing of a retained message, or a replay of unknown age
        most_bytes, allowance = (_FROM_CONTROLLERS if board is None else _FROM_BOARDS)[leaf]
        if len(message.payload) > most_bytes:
            self._drop("oversized", message, f"one is over {most_bytes} bytes")
        elif not self._gate.admits(message, allowance):
            if self._gate.hold(message):
                self._drop("flood", message, "they come too fast")
        elif self._heaters.admit(self.name, heater):
            try:
                self._take(heater, board or 0, leaf, message.payload)
            except Malformed as problem:
                self._gate.fine(message.topic)
                self._drop("garbage", message, str(problem))

    def _take(self, heater: str, board: int, leaf: str, payload: bytes) -> None:
        if leaf == topics.PULL:
            pull = decode(Pull, payload)
            self.tell(e.Pulled(heater, pull))
            self._heaters.pulled(self.name, heater, pull)
        elif leaf == REPORT:
            report = decode(BoardReport, payload)
            self.files.vet(f"{heater}.{board}", report)
            self.tell(e.Reported(heater, board, report))
            has = report.equipment
            if not (has and has.board == board and self._heaters.equipped(self.name, heater, has)):
                return
            leaf, payload = EQUIPMENT, encode(has)
        elif leaf == OUTPUT:
            chunk, sender = decode(Chunk, payload), self.core.heaters.get(heater)
            if not (sender and any(t.attempt.id == chunk.id for t in sender.running.values())):
                return  # no heater may write into the log of another's attempt
            if chunk.id.own or self._relay is None:
                self._output(chunk)
                return
        elif leaf == topics.SETTINGS:
            self._heaters.settled(self.name, heater, decode(Settings, payload))
        else:
            self._heaters.heard(self.name, heater, leaf, payload)
        if self._relay:
            self._relay(heater, leaf, payload)

    def _drop(self, kind: str, message: Message, why: str) -> None:
        self.dropped[kind] += 1
        if message.topic not in self._complained and len(self._complained) < _COMPLAINTS_MAX:
            self._complained.add(message.topic)
            log.warning("dropping messages on %.100r: %.200r", message.topic, why)
