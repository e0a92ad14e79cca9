"""The board's half of commissioning, called over serial. The installer's computer does the judging.

A pulse ends here, by itself, whatever becomes of the cable.
"""

import asyncio
import time

from hypocaust_firmware.boot.safe_mode import outputs_off
from hypocaust_firmware.drivers.ds18b20 import CONVERSION_MS, Ds18b20
from hypocaust_firmware.drivers.hardware import Hardware
from hypocaust_firmware.net.uplink import Uplink
from hypocaust_firmware.ports import Outputs

_LEASE_MS = 5000
_JOINS = 3  # a weak signal can look like a wrong key once
_FINAL = ("certificate", "login", "not-mqtt")  # waiting longer will not mend these


class Bench:
    def __init__(self) -> None:
        self._values = outputs_off()
        self._hardware = Hardware(self._values)
        probes = self._values.get("probes") or {}
        self._analogue = [role for role in probes if "ntc" in probes[role]]

    def read(self) -> dict[str, int | None]:
        """Every DS18B20 on the bus by its id, and every NTC as ntc-ROLE."""
        readings = self._read()
        # One spoilt frame, as a switching relay can cause, is not a loose wire.
        return self._read() if None in readings.values() else readings

    def _read(self) -> dict[str, int | None]:
        bus, probes = self._hardware.bus, self._hardware.probes
        readings = {"ntc-" + role: probes[role].read_mc() for role in self._analogue}
        if bus:
            bus.convert()
            time.sleep_ms(CONVERSION_MS)
            readings.update({rom: Ds18b20(bus, rom).read_mc() for rom in bus.scan()})
        return readings

    def pulse(
        self, on: dict[str, int], seconds: int, stop_at_mc: dict[str, int]
    ) -> tuple[int, dict[str, int | None]]:
        """Hold outputs on, but no longer than every named probe reads below its limit.

        Returns the milliseconds that it lasted, and the readings at its end.
        """
        outputs, switches = Outputs(), self._hardware.switches
        for name, value in on.items():
            setattr(outputs, name, value)
        started = time.ticks_ms()
        try:
            while True:
                switches.lease(self._hardware.chip.TIMER, _LEASE_MS)
                switches.drive(outputs)
                time.sleep_ms(250)
                readings = self.read()
                lasted_ms = time.ticks_diff(time.ticks_ms(), started)
                for name, limit_mc in stop_at_mc.items():
                    reading_mc = readings.get(name)
                    if reading_mc is None or reading_mc >= limit_mc:
                        return lasted_ms, readings
                if lasted_ms >= seconds * 1000:
                    return lasted_ms, readings
        finally:
            switches.off()

    def link(self, seconds: int) -> str:
        """Try to reach the broker. Returns "", or the uplink's word for what stood in the way."""
        try:
            return asyncio.run(self._link(seconds))
        finally:
            asyncio.new_event_loop()

    async def _link(self, seconds: int) -> str:
        uplink = Uplink(self._values)
        uplink.resets = 0
        task = asyncio.create_task(uplink.run())
        for _ in range(4 * seconds):
            await asyncio.sleep(0.25)
            wrong_key = uplink.problem == "wifi-key" and uplink.failures >= _JOINS
            if uplink.link.up or wrong_key or uplink.problem in _FINAL:
                break
        problem = "" if uplink.link.up else uplink.problem or "silent"
        task.cancel()
        await asyncio.sleep(0.25)
        return problem
