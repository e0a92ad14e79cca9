"""Prices as a controller takes them: a short list of equal intervals."""

from hypocaust.formats.prices import Prices
from hypocaust.wire.heater import Tariff
from hypocaust_firmware.wire.fields import BOUNDS

_INTERVALS_MAX = 48
_STEPS_S = (3600, 1800, 900)


def tariff_at(prices: Prices, unix_s: int) -> Tariff | None:
    """From now until the first gap, in the longest step that loses no change of price."""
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
        per_kwh = prices.per_kwh(tariff.start_s + (k + 0.5) * step_s)
        if per_kwh is None:
            break
        tariff.prices.append(min(high, max(low, round(per_kwh * 100_000))))
    return tariff if tariff.prices else None
