"""A board's way to the broker: Wi-Fi, the time of day, TLS and the link. It needs no controller."""

import asyncio
import gc

from hypocaust_firmware.boards import load_chip
from hypocaust_firmware.drivers import calendar
from hypocaust_firmware.net import datagrams
from hypocaust_firmware.net.link import Link
from hypocaust_firmware.net.packets import LinkError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from hypocaust_firmware.ports import Message

_JOIN_S = 15
_RESYNC_S = 6 * 3600
_RETRY_S = 30


class Uplink:
    def __init__(
        self, values: "dict[str, Any]", hear: "Callable[[str, Message], None] | None" = None
    ) -> None:
        self._chip = load_chip(values)
        self._wifi = values.get("wifi")
        self._broker = values.get("broker") or {}
        self._ntp: str = values.get("ntp", "pool.ntp.org")
        self._wlan: Any = None
        self._joining = asyncio.Lock()
        self._tls: Any = None
        self.link = Link(values["id"], self._broker, hear or (lambda *_: None), self._dial)

    @property
    def problem(self) -> str:
        """Empty while the link is up, else one word for the last thing that went wrong."""
        return "" if self.link.up else self.link.client.problem

    async def run(self) -> None:
        """Keep the clock set and the link up, until cancelled."""
        if self._broker:
            await asyncio.gather(self.link.run(), self._keep_time())
        else:
            await self._keep_time()

    async def _join(self) -> None:
        if not self._wifi:
            raise LinkError("wifi")
        async with self._joining:
            wlan = self._wlan = self._wlan or self._chip.radio()
            if wlan.isconnected():
                return
            wlan.disconnect()  # a radio that is still trying refuses to connect
            wlan.connect(self._wifi["ssid"], self._wifi.get("key", ""))
            for _ in range(4 * _JOIN_S):
                if wlan.isconnected():
                    return
                status = wlan.status()
                if status in self._chip.WRONG_KEY:
                    break
                await asyncio.sleep(0.25)
        if status in self._chip.WRONG_KEY:
            raise LinkError("wifi-key")
        raise LinkError("no-access-point" if status in self._chip.NO_ACCESS_POINT else "wifi")

    async def _address(self, host: str) -> str:
        await self._join()
        return await datagrams.resolve(host, self._wlan.ifconfig()[3])

    async def _keep_time(self) -> None:
        host, _, port = self._ntp.partition(":")
        while host:
            try:
                address = await self._address(host)
                calendar.set_unix_s(await datagrams.ask_time_s(address, int(port or 123)))
            except (OSError, ValueError, MemoryError, LinkError):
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
        self._tls = self._tls or _verifying_context(self._broker["ca"])
        gc.collect()
        return await asyncio.open_connection(address, port, ssl=self._tls, server_hostname=host)


def _verifying_context(ca_path: str) -> "Any":
    import ssl

    context: Any = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.verify_mode = ssl.CERT_REQUIRED
    try:
        with open(ca_path, "rb") as ca:
            context.load_verify_locations(cadata=ca.read())
    except (OSError, ValueError):
        raise LinkError("certificate") from None
    return context
