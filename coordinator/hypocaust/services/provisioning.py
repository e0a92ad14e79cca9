"""The coordinator's part: it follows the registry, and carries a rollout's messages."""

import asyncio
import logging
import os
from collections import deque
from typing import TYPE_CHECKING

from hypocaust.base.errors import BadInput
from hypocaust.core.site.events import Removed
from hypocaust.services import registry as registries
from hypocaust.services.heaters import Heater
from hypocaust.services.registry import MAIN_SITE, Registry
from hypocaust.store.accounts import Account
from hypocaust.wire.codec import Malformed, decode
from hypocaust.wire.site import Rating
from hypocaust.wire.update import Heard, Status
from hypocaust_firmware.wire import installation
from hypocaust_firmware.wire.topics import UPDATE_STATUS

if TYPE_CHECKING:
    from hypocaust.app.serve import Coordinator

HEARD_MAX = 4096
_LOOK_EVERY_S = 1

log = logging.getLogger(__name__)


class Statuses:
    """The latest `update-status` messages, numbered so that a reader can ask for what is new."""

    def __init__(self) -> None:
        self.count = 0
        self._heard: deque[Heard] = deque(maxlen=HEARD_MAX)
        self._news = asyncio.Event()
        self._in_safe_mode: set[str] = set()

    def hear(self, heater: Heater, payload: bytes) -> None:
        try:
            status = decode(Status, payload)
        except Malformed:
            return
        if not status.safe_mode:
            self._in_safe_mode.discard(heater.name)
        elif heater.name not in self._in_safe_mode:
            self._in_safe_mode.add(heater.name)
            log.error("%s is in safe mode and not heating: %r", heater.name, status.reason)
        self.count += 1
        self._heard.append(Heard(self.count, heater.name, status))
        self._news.set()
        self._news = asyncio.Event()

    async def after(self, number: int, wait_s: float) -> list[Heard]:
        if number == self.count:
            try:
                await asyncio.wait_for(self._news.wait(), wait_s)
            except TimeoutError:
                return []
        return [each for each in self._heard if each.number > number]


class Membership:
    """The registry as the running coordinator sees it. Commands change the file at any time."""

    def __init__(self, coordinator: "Coordinator") -> None:
        self._coordinator = coordinator
        self._stamp: tuple[int, int] | None = None
        self.registry = Registry()

    def admits(self, site: str, name: str) -> bool:
        """An enrolled heater speaks only through its own site, and an enrolled site only for its
        own heaters. Logins that were made some other way are the broker's business."""
        heater, sites = self.registry.heaters.get(name), self.registry.sites
        if heater is None:
            return site not in sites
        if heater.site == MAIN_SITE:
            home = site == self._coordinator.options.site_name
        else:
            home = site == heater.site and sites[site].token is not None
        return home and heater.controller.password is not None

    async def run(self) -> None:
        coordinator, file = self._coordinator, registries.file_of(self._coordinator.home)
        while True:
            if file.exists() and (stamp := _stamp(file.stat())) != self._stamp:
                try:
                    self.registry = await asyncio.to_thread(registries.read, coordinator.home)
                    self._stamp = stamp
                    self._forget_outsiders()
                    heaters = self.registry.heaters.items()
                    coordinator.fleet.enrol({name: _rating(name, each) for name, each in heaters})
                    await asyncio.to_thread(self._keep_site_accounts)
                except BadInput as error:
                    self._stamp = stamp
                    log.error("%s", error)
                except Exception as error:  # the database may be busy or full; try again
                    self._stamp = None
                    log.error("the sites' accounts could not be updated: %s", error)
            await asyncio.sleep(_LOOK_EVERY_S)

    def _forget_outsiders(self) -> None:
        coordinator = self._coordinator
        for heater in list(coordinator.heaters.values()):
            if not self.admits(heater.site, heater.name):
                coordinator.heaters.forget(heater.name)
                if heater.site == coordinator.options.site_name:
                    coordinator.site.tell(Removed(heater.name))

    def _keep_site_accounts(self) -> None:
        accounts = self._coordinator.backend.accounts
        for site in self.registry.sites.values():
            name = site.uplink.name
            if site.token and accounts.authenticate(site.token):
                continue
            accounts.revoke_tokens(name)
            if site.token:
                accounts.save(Account(name, "site"))
                accounts.issue_token(name, "enrolment", site.token)


def _rating(name: str, heater: registries.Heater) -> Rating | None:
    if heater.controller.password is None:
        return None
    sizes = installation.numbers(heater.config)
    board_w = (sizes["cores"] * sizes["core_w"] + sizes["idle_w"]) * sizes["clock_rate"]
    return Rating(name, sizes["boards"], sizes["cores"], board_w, sizes["core_pm"])


def _stamp(status: os.stat_result) -> tuple[int, int]:
    return status.st_ino, status.st_mtime_ns


def attach(coordinator: "Coordinator") -> None:
    statuses, membership = Statuses(), Membership(coordinator)
    coordinator.heaters.on_leaf(UPDATE_STATUS, statuses.hear)
    coordinator.heaters.admit = membership.admits
    coordinator.backend.provide(statuses)
    coordinator.backend.provide(membership)
    coordinator.spawn(membership.run())
