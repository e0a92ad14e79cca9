"""The chip's real-time clock, in Unix seconds. TLS reads the same clock to check certificates."""

import time

import machine

# A clock that has never been set starts in 2000 or 2021.
_SET_SINCE_S = 1_672_531_200  # 2023
_EPOCH_S = 946_684_800 if time.gmtime(0)[0] == 2000 else 0


def unix_s() -> int | None:
    now_s = int(time.time()) + _EPOCH_S
    return now_s if now_s >= _SET_SINCE_S else None


def set_unix_s(now_s: int) -> None:
    year, month, day, hour, minute, second, weekday = time.gmtime(now_s - _EPOCH_S)[:7]
    machine.RTC().datetime((year, month, day, weekday, hour, minute, second, 0))
