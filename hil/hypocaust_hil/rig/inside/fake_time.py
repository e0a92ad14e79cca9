"""`time` as a board has it: ticks that wrap at 2**30, and a calendar that starts unset."""

import time as real

from .world import world

_PERIOD = 2**30
_UNSET_S = 1_609_459_200
_EPOCH_S = 946_684_800 if real.gmtime(0)[0] == 2000 else 0
gmtime = real.gmtime


def ticks_ms() -> int:
    ticks: int = (world.state["ticks_at_boot"] + world.now_ms()) % _PERIOD
    return ticks


def ticks_add(ticks: int, delta: int) -> int:
    return (ticks + delta) % _PERIOD


def ticks_diff(later: int, earlier: int) -> int:
    return (later - earlier + _PERIOD // 2) % _PERIOD - _PERIOD // 2


def sleep_ms(ms: int) -> None:
    if world.live:
        real.sleep_ms(ms // world.state["speed"])
    else:
        world.virtual_ms += ms


def sleep(seconds: float) -> None:
    sleep_ms(int(seconds * 1000))


def set_calendar(year: int, month: int, day: int, second_of_day: int) -> None:
    year -= month < 3
    days = year * 365 + year // 4 - year // 100 + year // 400 + (153 * ((month + 9) % 12) + 2) // 5
    unix_s = (days + day - 719_469) * 86_400 + second_of_day
    world.state["unix_s_at_boot"] = unix_s - world.now_ms() // 1000


def time() -> int:
    at_boot_s: int = world.state["unix_s_at_boot"] or _UNSET_S
    return at_boot_s + world.now_ms() // 1000 - _EPOCH_S
