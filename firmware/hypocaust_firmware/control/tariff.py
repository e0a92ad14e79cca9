"""Which of the coming hours are cheap: the household's off-peak hours, or the lowest prices."""

from hypocaust_firmware.control.base import View
from hypocaust_firmware.control.schedule import local_time_s

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_STEP_S = 900
_STEPS = 96
_DAY_S = _STEPS * _STEP_S
_LIKELY_S = 3600
_LATE_S = 3600  # a contactor's clock may miss the change to summer time
_ADRIFT_S = 5400  # and drift too
_CHEAP_PERCENT = 30  # of the coming day, at most
_SAVING_PERCENT = 10  # under the mean price, at least: stored heat leaks


def _within(hours: list[list[int]], local_s: int) -> bool:
    return any(start <= local_s // 60 % 1440 < end for start, end in hours)


def review(
    view: View, tariff: "dict[str, Any] | None", booted_s: int
) -> tuple[bool | None, bool | None]:
    """Fill in the view's cheap_s and dear_s, and say if an off-peak supply is on. None: maybe.

    The second answer is whether it is surely off, or None while a late contactor is waited for.
    With no clock, both go by when the coordinator says that this start was, or else by a guess.
    """
    _find_spells(view, tariff)
    hours, local_s = view.settings["cheap_hours"], view.local_s
    if not hours:
        return True, False
    if view.unix_s is None or local_s is None:
        if booted_s <= 0:
            # A guess is behind by as long as the power was cut, so only its night's start counts.
            begun = view.guess_s > 0 and _within(hours, view.guess_s)
            return (begun and not _within(hours, view.guess_s - _LIKELY_S)) or None, False
        local_s = local_time_s(view, booted_s + view.now_ms // 1000)
    if _within(hours, local_s):
        ahead = range(local_s, local_s + 2 * _LATE_S + 1, _STEP_S)
        waiting = all(_within(hours, at_s) for at_s in ahead)  # a short spell must not be missed
        return (None, None) if waiting and not _within(hours, local_s - _LATE_S) else (True, False)
    since_s = min((local_s - 60 * end) % _DAY_S for _, end in hours)
    until_s = min((60 * start - local_s) % _DAY_S for start, _ in hours)
    return False, min(since_s, until_s - _STEP_S) >= min(_ADRIFT_S, (since_s + until_s) // 3)


def _find_spells(view: View, tariff: "dict[str, Any] | None") -> None:
    view.cheap_s = view.dear_s = 0
    hours = view.settings["cheap_hours"]
    if view.unix_s is None or view.local_s is None:
        return
    cheap = bytearray()  # a list would take 1 kB of the heap in one piece
    if hours:
        for step in range(_STEPS):
            cheap.append(_within(hours, view.local_s + step * _STEP_S))
    elif tariff:
        step_s, into_s = tariff["step_s"], view.unix_s - tariff["start_s"]
        first = into_s // step_s
        prices = sorted(tariff["prices"][first : first + _STEPS * _STEP_S // step_s])
        if prices and into_s >= 0:
            mean = sum(prices) // len(prices)
            low = prices[len(prices) * _CHEAP_PERCENT // 100]
            low = min(low, mean - abs(mean) * _SAVING_PERCENT // 100 - 1)
            end_s = (first + len(prices)) * step_s
            for at_s in range(into_s, end_s, _STEP_S):
                cheap.append(tariff["prices"][at_s // step_s] <= low)
    for is_cheap in cheap:
        if is_cheap and not view.dear_s:
            view.cheap_s += _STEP_S
        elif view.cheap_s and not is_cheap:
            view.dear_s += _STEP_S
        else:
            break
