"""What the coordinator knows of every heater, and its way to reach one at any site.

It lives in memory: controllers are the authority, and say everything again within a report period.
"""

import asyncio
import logging
import secrets
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from hypocaust.base import clock
from hypocaust.client.models import Change
from hypocaust.core.known_heater import KnownHeater
from hypocaust.wire.board import Equipment
from hypocaust.wire.codec import encode
from hypocaust.wire.heater import Answer, Patch, Pull, Settings
from hypocaust_firmware.wire import topics
from hypocaust_firmware.wire.fields import MESSAGE_MAX_BYTES

HEATERS_MAX = 200_000
PATCH_TIMEOUT_S = 5.0

log = logging.getLogger(__name__)

# Takes a heater's name, a leaf and a payload. False if the message was dropped.
Route = Callable[[str, str, bytes], bool]


class HeaterDirectory(Mapping[str, KnownHeater]):
    """Heaters by name. Use it only on the event loop. Subscribers must not wait."""

    def __init__(self, admit: Callable[[str, str], bool] = lambda site, heater: True) -> None:
        self.admit = admit  # whether a site may speak for a heater
        self.on_pull: list[Callable[[KnownHeater, Pull], None]] = []
        self.on_settings: list[Callable[[KnownHeater], None]] = []
        self.on_forget: list[Callable[[KnownHeater], None]] = []
        self.on_update_status: list[Callable[[KnownHeater, bytes], None]] = []  # unchecked bytes
        self._heaters: dict[str, KnownHeater] = {}
        self._routes: dict[str, Route] = {}
        self._patches: dict[tuple[str, str], asyncio.Future[tuple[Answer, Settings]]] = {}

    def __getitem__(self, name: str) -> KnownHeater:
        return self._heaters[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._heaters)

    def __len__(self) -> int:
        return len(self._heaters)

    def publish(self, name: str, leaf: str, payload: bytes) -> bool:
        """Send a message to a heater's controller. False if it was dropped."""
        heater = self._heaters.get(name)
        return heater is not None and self._routes[heater.site](name, leaf, payload)

    async def patch(
        self, name: str, changes: dict[str, Any], timeout_s: float = PATCH_TIMEOUT_S
    ) -> Change:
        """Ask a controller to change some settings. The request expires when the wait ends."""
        if name not in self._heaters:
            return Change("unreachable", "it has not been heard from", None)
        patch = Patch(secrets.token_hex(8), int(clock.now_ms() / 1000 + timeout_s) + 1, changes)
        payload = encode(patch)
        if len(payload) > MESSAGE_MAX_BYTES:
            return Change("refused", f"the change is over {MESSAGE_MAX_BYTES} bytes", None)
        answered = self._patches[name, patch.id] = asyncio.get_running_loop().create_future()
        try:
            for _ in range(3):  # the same patch twice changes nothing more
                self.publish(name, topics.SET, payload)
                await asyncio.wait([answered], timeout=timeout_s / 3)
                if answered.done():
                    answer, settings = answered.result()
                    if answer.applied:
                        return Change("applied", "", settings.settings)
                    return Change("refused", answer.reason, settings.settings)
        finally:
            del self._patches[name, patch.id]
        return Change("unreachable", f"no answer within {timeout_s:g} s", None)

    def forget(self, name: str) -> None:
        if heater := self._heaters.pop(name, None):
            _tell(self.on_forget, heater)

    # The rest is for the shells that hear the heaters.

    def stepped(self, step_ms: int) -> None:
        for heater in self._heaters.values():
            heater.shift(step_ms)

    def add_site(self, site: str, route: Route) -> None:
        self._routes[site] = route

    def pulled(self, site: str, name: str, pull: Pull) -> None:
        now_ms = clock.now_ms()
        heater = self._claim(site, name, now_ms)
        if heater and heater.take(now_ms, pull):
            if heater.settings_wanted(now_ms):
                self.publish(name, topics.SET, encode(Patch("ask", now_ms // 1000 + 60, {})))
            _tell(self.on_pull, heater, pull)

    def settled(self, site: str, name: str, settings: Settings) -> None:
        if heater := self._claim(site, name, clock.now_ms()):
            heater.settings = settings
            if answer := settings.answer:
                waiting = self._patches.get((name, answer.id))
                if waiting and not waiting.done():
                    waiting.set_result((answer, settings))
            _tell(self.on_settings, heater)

    def equipped(self, site: str, name: str, equipment: Equipment) -> bool:
        """Returns whether a site should pass it on."""
        heater = self._heaters.get(name)
        return bool(heater and heater.site == site and heater.equip(clock.now_ms(), equipment))

    def heard(self, site: str, name: str, leaf: str, payload: bytes) -> None:
        heater = self._heaters.get(name)
        if leaf == topics.UPDATE_STATUS:  # all that a controller in safe mode says
            heater = self._claim(site, name, clock.now_ms())
        if heater and heater.site == site:
            if leaf == topics.ONLINE:
                heater.gone = payload in (b"false", b"0")
            elif leaf == topics.UPDATE_STATUS:
                _tell(self.on_update_status, heater, payload)

    def _claim(self, site: str, name: str, now_ms: int) -> KnownHeater | None:
        """A heater may move to another site, but only once it has fallen silent at the first."""
        if not self.admit(site, name):
            return None
        heater = self._heaters.get(name)
        if heater is None:
            if len(self._heaters) < HEATERS_MAX:
                heater = self._heaters[name] = KnownHeater(name, site)
        elif heater.site != site:
            if heater.online(now_ms):
                return None
            heater.site = site
        return heater


def _tell(subscribers: list[Callable[..., None]], *news: object) -> None:
    for subscriber in subscribers:
        try:
            subscriber(*news)
        except Exception:
            log.exception("a subscriber failed; the others carry on")
