"""The registry as a running coordinator sees it. Commands change the file at any time."""

import asyncio
import logging
from collections.abc import Callable

from hypocaust.base.home import Home
from hypocaust.base.watched_file import WatchedFile
from hypocaust.services import registry as registries
from hypocaust.services.registry import MAIN_SITE, Registry
from hypocaust.store.accounts import Account, Accounts
from hypocaust.wire.resources import MEASURED_MAX_PM
from hypocaust.wire.site import Rating
from hypocaust_firmware.wire import installation

_LOOK_EVERY_S = 1

log = logging.getLogger(__name__)


class Membership:
    """Says who may speak for a heater, and keeps an account for each enrolled site."""

    def __init__(
        self, home: Home, home_site: str, accounts: Accounts, changed: Callable[[], None]
    ) -> None:
        self.registry = Registry()
        self._home_site, self._accounts, self._changed = home_site, accounts, changed
        self._file = WatchedFile(
            home.registry_file, lambda _: registries.read(home.path), "list of enrolled devices"
        )
        self._applied = True

    def admits(self, site: str, name: str) -> bool:
        """An enrolled heater speaks only through its own site, and an enrolled site only for its
        own heaters. Logins that were made some other way are the broker's business."""
        heater, sites = self.registry.heaters.get(name), self.registry.sites
        if heater is None:
            return site not in sites
        if heater.site == MAIN_SITE:
            home = site == self._home_site
        else:
            home = site == heater.site and sites[site].token is not None
        return home and heater.controller.password is not None

    def ratings(self) -> dict[str, Rating | None]:
        """What each heater was enrolled as. None is one that was revoked."""
        return {name: _rating(name, each) for name, each in self.registry.heaters.items()}

    async def run(self) -> None:
        while True:
            await asyncio.sleep(_LOOK_EVERY_S)
            await self.look()

    async def look(self) -> None:
        if registry := await self._file.read_if_changed():
            self.registry, self._applied = registry, False
        if not self._applied:
            try:
                self._changed()
                await asyncio.to_thread(self._keep_site_accounts)
                self._applied = True
            except Exception as error:  # the database may be busy or full; try again
                log.error("the sites' accounts could not be updated: %s", error)

    def _keep_site_accounts(self) -> None:
        accounts = self._accounts
        for site in self.registry.sites.values():
            name = site.uplink.name
            if site.token and accounts.authenticate(site.token):
                continue
            accounts.revoke_tokens(name)
            if site.token:
                accounts.save(Account(name, "site"))
                accounts.issue_token(name, "enrolment", site.token)


def _rating(name: str, heater: registries.EnrolledHeater) -> Rating | None:
    if heater.controller.password is None:
        return None
    sizes = installation.numbers(heater.config)
    board_w = sizes["cores"] * sizes["core_w"] + sizes["gpu_w"] + sizes["idle_w"]
    most_pm = 0 if "core_pm" in heater.config else MEASURED_MAX_PM
    return Rating(
        name, sizes["boards"], sizes["cores"], board_w, sizes["core_pm"], measured_pm=most_pm
    )
