"""The original ESP32, as on a DevKitC."""

import machine
import network

TIMER = 0

# Its raw counts are far from linear, so this reads the factory-calibrated voltage, in millivolts.
# The converter is blind under about 150 mV and saturates near 3.1 V.
ADC_FULL_SCALE = 3300
ADC_LEAST = 170
ADC_MOST = 3050

WRONG_KEY = (network.STAT_WRONG_PASSWORD, network.STAT_HANDSHAKE_TIMEOUT)
NO_ACCESS_POINT = (network.STAT_NO_AP_FOUND,)


def converter(pin: int) -> machine.ADC:
    return machine.ADC(machine.Pin(pin), atten=machine.ADC.ATTN_11DB)


def read_counts(converter: machine.ADC) -> int:
    return converter.read_uv() // 1000


def radio() -> network.WLAN:
    wlan = network.WLAN(network.STA_IF)
    wlan.active(True)
    wlan.config(pm=wlan.PM_NONE)
    return wlan
