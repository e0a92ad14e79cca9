"""Prices as a controller takes them: a short list of equal intervals."""

from statistics import fmean

from hypocaust.formats.prices import Prices
from hypocaust.wire.heater import Tariff
from hypocaust_firmware.wire.fields import BOUNDS

_INTERVALS_MAX = 48
_STEPS_S = (3600, 1800)  # any shorter, and the list would not reach a day ahead
_QUARTER_S = 900


def tariff_at(prices: Prices, unix_s: int) -> Tariff | None:
    """From now until the first gap, by the hour if that loses no change of price.

    Finer prices are sent as each half hour's mean.
    """
    horizon_s = unix_s + _INTERVALS_MAX * _STEPS_S[0]
    edges = [
        edge
        for start_s, end_s, _ in prices.intervals
        for edge in (start_s, end_s)
        if end_s > unix_s and start_s < horizon_s
    ]
    step_s = next((s for s in _STEPS_S if not any(edge % s for edge in edges)), _STEPS_S[-1])
    tariff = Tariff(unix_s - unix_s % step_s, step_s, [])
    low, high = BOUNDS["price"]
    for k in range(_INTERVALS_MAX):
        first_s = tariff.start_s + k * step_s + _QUARTER_S // 2
        quarters = map(prices.per_kwh, range(first_s, first_s + step_s, _QUARTER_S))
        if not (known := [per_kwh for per_kwh in quarters if per_kwh is not None]):
            break
        tariff.prices.append(min(high, max(low, round(fmean(known) * 100_000))))
    return tariff if tariff.prices else None
