"""The Raspberry Pi Pico W and Pico 2 W."""

import machine
import network

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

TIMER = -1

ADC_FULL_SCALE = 65_535
ADC_LEAST = 1000
ADC_MOST = ADC_OPEN = 64_000

PROBLEMS = {network.STAT_WRONG_PASSWORD: "wifi-key", network.STAT_NO_AP_FOUND: "no-access-point"}


def converter(pin: int) -> machine.ADC:
    return machine.ADC(machine.Pin(pin))


def read_counts(converter: machine.ADC) -> int:
    return converter.read_u16()


def radio(wifi: "dict[str, Any]") -> network.WLAN:
    network.country(wifi.get("country", "XX"))  # without one it may miss channels 12 and 13
    wlan = network.WLAN(network.STA_IF)
    wlan.deinit()
    wlan.active(True)
    wlan.config(pm=wlan.PM_NONE)  # a dozing radio delays loads by hundreds of milliseconds
    return wlan


def join(wlan: "Any", ssid: str, key: str, failures: int) -> None:
    """It must be told to use WPA3, so every other try does."""
    wpa3 = key and failures % 2 and getattr(wlan, "SEC_WPA2_WPA3", None)
    wlan.connect(ssid, key, security=wpa3 or -1)
