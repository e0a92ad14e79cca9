"""Sends heaters the coming prices from a file, which is read again whenever it changes."""

import asyncio
import logging
import time
from pathlib import Path

from hypocaust.base.errors import BadInput
from hypocaust.formats.prices import Prices, read_prices
from hypocaust.formats.tariff import tariff_at
from hypocaust.services.heaters import Heater, HeaterDirectory
from hypocaust.wire.codec import encode
from hypocaust_firmware.wire.topics import TARIFF

_RENEW_S = 1800  # which also mends a lost message
_LOOK_EVERY_S = 10

log = logging.getLogger(__name__)


def _read(file: Path) -> Prices:
    prices = read_prices(file)
    log.info("%s: prices are %s, and times are in %s", file, prices.unit, prices.zone)
    return prices


class Tariffs:
    """Each heater is told at its next pull, so a large fleet is told over a report period."""

    def __init__(self, file: Path, heaters: HeaterDirectory) -> None:
        self._file, self._heaters = file, heaters
        self._stamp = self._stamp_now()
        self._prices = _read(file)
        self._payload = b""
        self._told: dict[str, int] = {}  # to which boot of each controller
        self._renew()
        heaters.on_pull(self._pulled)

    async def run(self) -> None:
        while True:
            await asyncio.sleep(_LOOK_EVERY_S)
            await self.look()

    async def look(self) -> None:
        if (stamp := self._stamp_now()) != self._stamp:
            self._stamp = stamp
            try:
                self._prices = await asyncio.to_thread(_read, self._file)
                self._renew()
            except BadInput as problem:
                log.warning("keeping the earlier prices: %s", problem)
        if time.monotonic() >= self._renew_s:
            self._renew()

    def _stamp_now(self) -> tuple[int, int] | None:
        try:
            status = self._file.stat()
        except OSError:
            return None
        return status.st_mtime_ns, status.st_size

    def _renew(self) -> None:
        tariff = tariff_at(self._prices, int(time.time()))
        if tariff is None:
            log.warning("%s has no price for the present time; add the coming hours", self._file)
        self._payload = encode(tariff) if tariff else b""
        self._renew_s = time.monotonic() + _RENEW_S
        self._told.clear()

    def _pulled(self, heater: Heater) -> None:
        name, boot = heater.name, heater.pull.boot if heater.pull else 0
        due = self._payload and self._told.get(name) != boot
        if due and self._heaters.publish(name, TARIFF, self._payload):
            self._told[name] = boot
