"""Solar in `serve`: keeps the forecasts, hands them to the policy, and books the pool."""

import asyncio
import logging
from contextlib import suppress
from functools import partial
from pathlib import Path

from sqlalchemy import select

from hypocaust.base.clock import now_ms, telling_steps
from hypocaust.base.errors import BadInput
from hypocaust.base.watched_file import WatchedFile
from hypocaust.core.feeds import SolarFeed
from hypocaust.core.ledger.rates import Rates
from hypocaust.formats.forecast import POWER_MAX_W, Forecast, Slot
from hypocaust.formats.forecast_file import read_forecasts
from hypocaust.services.fleet import FleetService
from hypocaust.store import rows
from hypocaust.store.database import Unavailable
from hypocaust.store.ledger import sql, tables
from hypocaust.store.store import Store
from hypocaust.wire.codec import adapter

SITES_MAX = 10_000
_PERIOD_S = 2
_SLOTS = adapter(list[Slot])

log = logging.getLogger(__name__)


class SolarService:
    """The sites' forecasts. One from the API stands over the file's until it is withdrawn."""

    def __init__(self, store: Store, fleet: FleetService, rates: Rates, file: Path | None) -> None:
        self.feed = SolarFeed(rates, now_ms())
        self._store, self._fleet = store, fleet
        self._file = WatchedFile(file, read_forecasts, "solar forecast") if file else None
        self._filed = self._file.read() if self._file else {}
        self._load()
        store.on_restore.append(self._load)

    async def give(self, site: str, forecast: Forecast) -> None:
        if site not in self._given and len(self._given) >= SITES_MAX:
            raise BadInput(f"{SITES_MAX:,} sites have forecasts, the most allowed; delete one")
        row = site, _SLOTS.dump_json(forecast.slots).decode()
        await self._store.write(lambda c: rows.put(c, tables.forecasts, [row], "replace"))
        self._given[site] = forecast
        self._merge()

    async def withdraw(self, site: str) -> None:
        await self._store.write(lambda c: rows.remove(c, tables.forecasts, [(site,)]))
        self._given.pop(site, None)
        self._merge()

    async def run(self) -> None:
        try:
            with telling_steps(self._stepped):
                while True:
                    await self.look()
                    await self.sample(now_ms())
                    await asyncio.sleep(_PERIOD_S)
        finally:
            with suppress(Exception):
                await self._settle(self.feed.sampled_ms)

    async def look(self) -> None:
        """Read the file again if it has changed."""
        if self._file and (filed := await self._file.read_if_changed()) is not None:
            self._filed = filed
            self._merge()

    async def sample(self, at_ms: int) -> None:
        """Nothing measures the panels, so the accounts take the forecast for their output."""
        feed, core = self.feed, self._fleet.core
        self._merge()
        before_ms, loads_w = feed.sampled_ms, {}
        if core and feed.forecasts:
            for name, site in core.sites.items():
                heard = at_ms - site.heard_ms <= core.config.silence_ms
                if heard and site.power_w <= POWER_MAX_W:  # more would overflow the day's sums
                    loads_w[name] = site.power_w
        if feed.sample(at_ms, loads_w, {}):
            if core and (strangers := sorted(feed.forecasts.keys() - core.sites.keys())):
                log.warning("no site called %s has reported; its forecast is unused", strangers[0])
            try:
                await self._settle(before_ms)
            except Unavailable as problem:
                log.warning("a quarter of an hour is missing from the solar accounts: %s", problem)

    def _stepped(self, step_ms: int) -> None:
        self.feed.sampled_ms += step_ms

    async def _settle(self, at_ms: int) -> None:
        if settled := self.feed.pool.settle():
            await self._store.write(partial(sql.book_sites, at_ms=at_ms, settled=settled))

    def _load(self) -> None:
        with self._store.reading() as connection:
            found = connection.execute(select(tables.forecasts))
            self._given = {site: Forecast(_SLOTS.validate_json(slots)) for site, slots in found}
        self._merge()

    def _merge(self) -> None:
        """The file names its sites in lower case, whatever case they report in."""
        core, filed = self._fleet.core, self._filed
        spelt = {name.lower(): name for name in core.sites} if core and filed else {}
        self.feed.forecasts = {spelt.get(name, name): filed[name] for name in filed} | self._given
        self.feed.tell(core)
