"""The Raspberry Pi Pico W."""

import machine
import network

TIMER = -1

ADC_FULL_SCALE = 65_535
ADC_LEAST = 1000
ADC_MOST = 64_000

WRONG_KEY = (network.STAT_WRONG_PASSWORD,)
NO_ACCESS_POINT = (network.STAT_NO_AP_FOUND,)


def converter(pin: int) -> machine.ADC:
    return machine.ADC(machine.Pin(pin))


def read_counts(converter: machine.ADC) -> int:
    return converter.read_u16()


def radio() -> network.WLAN:
    wlan = network.WLAN(network.STA_IF)
    wlan.active(True)
    wlan.config(pm=wlan.PM_NONE)  # a dozing radio delays loads by hundreds of milliseconds
    return wlan
