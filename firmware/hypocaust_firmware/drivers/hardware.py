"""One heater's pins and probes, as config.json describes them. It needs no controller."""

from hypocaust_firmware.boards import load_chip
from hypocaust_firmware.drivers.ds18b20 import CONVERSION_MS, Bus, Ds18b20
from hypocaust_firmware.drivers.switches import Switches
from hypocaust_firmware.ports import Readings
from hypocaust_firmware.safety.sample import Sample

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from hypocaust_firmware.drivers.meter import Meter
    from hypocaust_firmware.drivers.ntc import Ntc


def _meter(pin: int | None, sizes: dict[str, int]) -> "Meter | None":
    if pin is None:
        return None
    from hypocaust_firmware.drivers import meter

    return meter.Meter(pin, sizes["meter_pulses_per_kwh"])


class Hardware:
    def __init__(self, values: "dict[str, Any]") -> None:
        # Code lives in the heap, so only the drivers of the parts that are fitted get imported.
        from hypocaust_firmware.wire import installation

        self.pins = pins = installation.pin_map(values)
        self.switches = Switches(pins)
        self.chip = chip = load_chip(values)
        sizes = installation.numbers(values)
        self.bus = bus = None if pins["one_wire"] is None else Bus(pins["one_wire"])
        self.probes: dict[str, Ds18b20 | Ntc] = {}
        for role, probe in (values.get("probes") or {}).items():
            if bus and "rom" in probe:
                self.probes[role] = Ds18b20(bus, probe["rom"])
            else:
                from hypocaust_firmware.drivers import ntc

                parts = dict(installation.NTC_DEFAULTS)
                parts.update(probe)
                self.probes[role] = ntc.Ntc(chip, parts)
        self._samples: dict[str, Sample] = {}
        for role in ("main", "upper", "sink"):
            self._samples[role] = Sample(sizes["tick_ms"])
        self._meter = _meter(pins["meter"], sizes)
        self._resistance_meter = _meter(pins["resistance_meter"], sizes)
        self._converted_ms: int | None = None

    def off(self) -> None:
        self.switches.off()

    def sense(self, now_ms: int, readings: Readings) -> None:
        """Collect the conversion that an earlier call started, and start the next."""
        samples, converted_ms = self._samples, self._converted_ms
        if converted_ms is None or now_ms >= converted_ms:
            if converted_ms is not None:
                for role, probe in self.probes.items():
                    samples[role].offer(now_ms, probe.read_mc())
            if self.bus:
                self.bus.convert()
            self._converted_ms = now_ms + CONVERSION_MS
        readings.main_mc = samples["main"].value_mc(now_ms)
        readings.upper_mc = samples["upper"].value_mc(now_ms)
        readings.sink_mc = samples["sink"].value_mc(now_ms)
        readings.meter_w = self._meter.power_w() if self._meter else None
        if self._resistance_meter:
            readings.resistance_w = self._resistance_meter.mean_w(now_ms)
