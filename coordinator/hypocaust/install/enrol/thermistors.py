"""Refuses a thermistor's divider that takes an ESP32's converter out of its specified range."""

import math
from typing import Any

from hypocaust_firmware.wire.installation import NTC_DEFAULTS, numbers

_SUPPLY_MV, _LEAST_MV, _MOST_MV = 3300, 170, 2450  # as in the firmware's boards/esp32.py
_COLDEST_C = 5  # under the temperatures at which frost is fought
_PAST_TRIP_K = 2


def check_thermistors(config: dict[str, Any]) -> None:
    """Raises ValueError unless each can be read from frost to its trip."""
    if config.get("chip", "esp32") != "esp32":
        return
    for role, probe in config.get("probes", {}).items():
        if "ntc" in probe:
            parts = NTC_DEFAULTS | probe
            trip_c = numbers(config)["sink_trip_mc" if role == "sink" else "trip_mc"] / 1000
            least = math.ceil(_ohm(parts, _COLDEST_C) * (_SUPPLY_MV / _MOST_MV - 1))
            most = math.floor(_ohm(parts, trip_c + _PAST_TRIP_K) * (_SUPPLY_MV / _LEAST_MV - 1))
            if not least <= parts["series_ohm"] <= most:
                mend = f"fit a series resistor of {least} to {most} ohms, and give it as SERIES"
                raise ValueError(
                    f"probes.{role}: an ESP32 cannot read it from {_COLDEST_C} to {trip_c:g} C; "
                    + (mend if least <= most else "use a DS18B20, or a lower trip")
                )


def _ohm(parts: dict[str, int], celsius: float) -> float:
    return parts["r25_ohm"] * math.exp(parts["beta_k"] * (1 / (celsius + 273.15) - 1 / 298.15))
