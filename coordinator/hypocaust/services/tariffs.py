"""Sends heaters the coming prices from a file, which is read again whenever it changes."""

import asyncio
import logging
import time
from pathlib import Path

from hypocaust.base.watched_file import WatchedFile
from hypocaust.core.feeds import TARIFF_RENEW_S, TariffFeed
from hypocaust.formats.prices import Prices, read_prices
from hypocaust.formats.tariff import tariff_at
from hypocaust.services.heaters import HeaterDirectory
from hypocaust.wire.codec import encode
from hypocaust_firmware.wire.topics import TARIFF

_LOOK_EVERY_S = 10

log = logging.getLogger(__name__)


def _read(file: Path) -> Prices:
    prices = read_prices(file)
    log.info("%s: prices are %s, and times are in %s", file, prices.unit, prices.zone)
    return prices


class TariffService:
    def __init__(self, file: Path, heaters: HeaterDirectory) -> None:
        self._file = WatchedFile(file, _read, "prices")
        self._prices = self._file.read()
        self._feed = TariffFeed(lambda name, tariff: heaters.publish(name, TARIFF, encode(tariff)))
        self._renew()
        heaters.on_pull.append(lambda heater, pull: self._feed.on_pull(heater.name, pull.boot))

    async def run(self) -> None:
        while True:
            await asyncio.sleep(_LOOK_EVERY_S)
            await self.look()

    async def look(self) -> None:
        prices = await self._file.read_if_changed()
        if prices or time.monotonic() >= self._renew_s:
            self._prices = prices or self._prices
            self._renew()

    def _renew(self) -> None:
        tariff = tariff_at(self._prices, int(time.time()))
        if tariff is None:
            log.warning(
                "%s has no price for the present time; add the coming hours", self._file.path
            )
        self._feed.renew(tariff)
        self._renew_s = time.monotonic() + TARIFF_RENEW_S
