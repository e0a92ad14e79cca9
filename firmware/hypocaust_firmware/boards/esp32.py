"""The original ESP32, as on a DevKitC."""

import machine
import network

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

TIMER = 0

# Its raw counts are far from linear, so this reads the factory-calibrated voltage, in millivolts.
# The converter is specified from 150 to 2,450 mV, and saturates near 3.1 V.
ADC_FULL_SCALE = 3300
ADC_LEAST = 170
ADC_MOST = 2450
ADC_OPEN = 3050

# By ESP-IDF's reasons. A wrong WPA2 key times the handshake out. MicroPython calls 202 a wrong
# password, but gives it for any failure to connect as well.
PROBLEMS = {15: "wifi-key", 204: "wifi-key", 202: "wifi-refused", 201: "no-access-point"}


def converter(pin: int) -> machine.ADC:
    return machine.ADC(machine.Pin(pin), atten=machine.ADC.ATTN_11DB)


def read_counts(converter: machine.ADC) -> int:
    return converter.read_uv() // 1000


def radio(wifi: "dict[str, Any]") -> network.WLAN:
    """It takes no country from MicroPython, but follows the access point's."""
    wlan = network.WLAN(network.STA_IF)
    wlan.active(False)
    wlan.active(True)
    wlan.config(pm=wlan.PM_NONE)
    return wlan


def join(wlan: network.WLAN, ssid: str, key: str, failures: int) -> None:
    wlan.connect(ssid, key)  # it chooses between WPA2 and WPA3 by itself
