"""Which of the coming hours are cheap: the household's off-peak hours, or the lowest prices."""

from hypocaust_firmware.control.base import View

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_STEP_S = 900
_STEPS = 96
_CHEAP_PERCENT = 30  # of the coming day, at most
_SAVING_PERCENT = 10  # under the mean price, at least: stored heat leaks


def review(view: View, tariff: "dict[str, Any] | None") -> None:
    """Fill in the view's cheap_s and dear_s."""
    view.cheap_s = view.dear_s = 0
    if view.unix_s is None or view.local_s is None:
        return
    hours = view.settings["cheap_hours"]
    cheap = []
    if hours:
        for step in range(_STEPS):
            minute = (view.local_s + step * _STEP_S) // 60 % 1440
            cheap.append(any(start <= minute < end for start, end in hours))
    elif tariff:
        prices = []
        for step in range(_STEPS):
            at = (view.unix_s + step * _STEP_S - tariff["start_s"]) // tariff["step_s"]
            if not 0 <= at < len(tariff["prices"]):
                break
            prices.append(tariff["prices"][at])
        if prices:
            mean = sum(prices) // len(prices)
            low = sorted(prices)[len(prices) * _CHEAP_PERCENT // 100]
            low = min(low, mean - abs(mean) * _SAVING_PERCENT // 100 - 1)
            cheap = [price <= low for price in prices]
    for is_cheap in cheap:
        if is_cheap and not view.dear_s:
            view.cheap_s += _STEP_S
        elif view.cheap_s and not is_cheap:
            view.dear_s += _STEP_S
        else:
            break
