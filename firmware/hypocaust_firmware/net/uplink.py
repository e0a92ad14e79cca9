"""A board's way to the broker: Wi-Fi, the time of day, TLS and the link. It needs no controller.

Starting the radio can brown a board out, and a handshake can outlast the watchdog. So a mark lies
in flash while either is under way, and a boot that finds it heats alone before it tries again.
"""

import asyncio
import gc
import os

import machine

from hypocaust_firmware.boards import load_chip
from hypocaust_firmware.drivers import calendar
from hypocaust_firmware.net import datagrams
from hypocaust_firmware.net.link import Link
from hypocaust_firmware.net.packets import LinkError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from hypocaust_firmware.net.tls import Tls
    from hypocaust_firmware.ports import Message

_JOIN_S = 15
_JOINS_A_START = 4  # after this many have failed, the radio is started afresh
_RESYNC_S = 6 * 3600
_RETRY_S = 30
_ALONE_S = 75  # times four for each reset in a row: 5 minutes, 20, 80, and then 5 hours
_RESETS_MAX = 4


class Uplink:
    def __init__(
        self,
        values: "dict[str, Any]",
        hear: "Callable[[str, Message], None] | None" = None,
        folder: str = "data",
    ) -> None:
        self._chip = load_chip(values)
        self._wifi = values.get("wifi")
        self._broker = values.get("broker") or {}
        self._ntp: str = values.get("ntp", "pool.ntp.org")
        self._wlan: Any = None
        self._joining = asyncio.Lock()
        self.tls: Tls | None = None
        self._mark, self._marked = folder + "/dialling", False
        self.failures = 0  # to join Wi-Fi
        try:
            self.resets = min(_RESETS_MAX, os.stat(self._mark)[6])
        except OSError:
            self.resets = 0
        hear = hear or (lambda *_: None)
        self.link = Link(values["id"], self._broker, hear, self._dial)
        self.link.client.settle = self._settle

    @property
    def problem(self) -> str:
        """Empty while the link is up, else one word for the last thing that went wrong."""
        return "" if self.link.up else self.link.client.problem

    async def run(self) -> None:
        """Keep the clock set and the link up, until cancelled."""
        if self.resets > (machine.reset_cause() == machine.PWRON_RESET):  # one may be a power cut
            await asyncio.sleep(_ALONE_S << 2 * self.resets)
        if self._broker:
            await asyncio.gather(self.link.run(), self._keep_time())
        else:
            await self._keep_time()

    def _risk(self, begins: bool = True) -> None:
        """Lay the mark, whose length counts the resets, or lift it."""
        if begins != self._marked:
            self._marked = begins
            try:
                if begins:
                    with open(self._mark, "wb") as mark:
                        mark.write(bytes(self.resets + 1))
                else:
                    os.remove(self._mark)
            except OSError:
                pass  # failing flash has an alarm of its own

    def _settle(self, ended: bool) -> None:
        self._risk(False)
        if not ended:
            self.resets = 0
        if self.tls:
            self.tls.settle(ended)

    async def _join(self) -> str:
        """Returns the name server."""
        chip, problem = self._chip, "wifi"
        if not self._wifi:
            raise LinkError(problem)
        try:
            if not self._wlan:
                self._risk()
                self._wlan = chip.radio(self._wifi)
                self._risk(False)
            wlan = self._wlan
            if not wlan.isconnected():
                wlan.disconnect()  # a radio that is still trying refuses to connect
                chip.join(wlan, self._wifi["ssid"], self._wifi.get("key", ""), self.failures)
            for _ in range(4 * _JOIN_S):
                if wlan.isconnected():
                    return str(wlan.ifconfig()[3])
                problem = chip.PROBLEMS.get(wlan.status(), problem)
                if problem == "wifi-key":
                    break
                await asyncio.sleep(0.25)
        except Exception:  # an ESP32 raises RuntimeError for whatever its driver has not listed
            self._wlan, problem = None, "radio"
            self._risk(False)
        self.failures += 1
        if not self.failures % _JOINS_A_START:
            self._wlan = None
        raise LinkError(problem)

    async def _address(self, host: str) -> str:
        async with self._joining:
            name_server = await self._join()
        return await datagrams.resolve(host, name_server)

    async def _keep_time(self) -> None:
        host, _, port = self._ntp.partition(":")
        while host:
            try:
                address = await self._address(host)
                calendar.set_unix_s(await datagrams.ask_time_s(address, int(port or 123)))
            except (OSError, ValueError, MemoryError, RuntimeError, LinkError):
                await asyncio.sleep(_RETRY_S)
            else:
                await asyncio.sleep(_RESYNC_S)
        await asyncio.Event().wait()

    async def _dial(self) -> "tuple[Any, Any]":
        host, port = self._broker["host"], self._broker["port"]
        address = await self._address(host)
        if not self._broker.get("ca"):
            return await asyncio.open_connection(address, port)
        if calendar.unix_s() is None:  # every certificate would look not yet valid
            raise LinkError("no-clock")
        if not self.tls:
            from hypocaust_firmware.net import tls

            self.tls = tls.Tls(self._broker["ca"], self._risk)
        gc.collect()
        context: Any = self.tls
        return await asyncio.open_connection(address, port, ssl=context, server_hostname=host)
