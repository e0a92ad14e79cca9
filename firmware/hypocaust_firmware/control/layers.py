"""An estimate of a tank's temperature at every height, from two probes and the heat that went in.

Heat enters at the bottom and rises. If the probes then read colder than the model, water has been
drawn: the model lets mains water in until they agree, and takes the rest from the probes.
"""

from hypocaust_firmware.config import Config

_LAYERS = 12
_LOWER = 2  # the probes sit at a fifth and at three quarters of the height
_UPPER = 9
AIR_C = 20
LOSS_PER_S = 1.8e-6  # of the excess over the air: 1.5 W/K for 200 L
_USEFUL_C = 40
_NOISE_K = 0.1
_PORTION = 0.15  # of a layer, let in at a time
_PORTIONS_MAX = 80
# Lukewarm water shortens a reheat, and barely hot water is soon diluted. So a layer's heat counts
# in part while it is cool, and in full only once it is well above a tap's temperature.
_COOL_C = 30
_HOT_C = 52
_COOL_WORTH = 0.4


class Layers:
    """Amounts of heat are given as the litres of water at 40 C that they would make."""

    def __init__(self, config: Config, lower_c: float, upper_c: float) -> None:
        self._mains_c = config.mains_mc / 1000
        self._j_per_k = config.capacity_j_per_k / _LAYERS
        self._l_per_k = config.volume_l / _LAYERS / (_USEFUL_C - self._mains_c)
        self.j_per_l = self._j_per_k / self._l_per_k
        # Until it has seen better, it takes the water between the probes to be mostly cold.
        self._c: list[float] = []
        for n in range(_LAYERS):
            height = min(1, max(0, (n - _LOWER) / (_UPPER - _LOWER)))
            self._c.append(lower_c + (upper_c - lower_c) * height * height)

    def advance(self, step_s: float, heat_j: int, lower_c: float, upper_c: float) -> float:
        """Move on to these readings, and return the litres that must have been drawn."""
        kept = 1 - min(1, LOSS_PER_S * step_s)
        c = self._c
        for k in range(_LAYERS):
            c[k] = AIR_C + (c[k] - AIR_C) * kept
        total, mixed = c[0] + heat_j / self._j_per_k, 1
        while mixed < _LAYERS and total > c[mixed] * mixed:
            total += c[mixed]
            mixed += 1
        for n in range(mixed):
            c[n] = total / mixed
        before = sum(c)
        for _ in range(_PORTIONS_MAX):
            portion = self._unexplained(c[_LOWER] - lower_c, c[_UPPER] - upper_c)
            if portion < 0.01:
                break
            below = self._mains_c
            for n, layer in enumerate(c):
                c[n], below = layer + portion * (below - layer), layer
        self._correct(lower_c, upper_c)
        return (before - sum(c)) * self._l_per_k

    def _unexplained(self, lower_k: float, upper_k: float) -> float:
        """The part of a layer that must flow in to bring the model down to the probes."""
        if lower_k < _NOISE_K and upper_k < _NOISE_K:
            return 0
        c = self._c
        lower_slope, upper_slope = c[_LOWER] - c[_LOWER - 1], c[_UPPER] - c[_UPPER - 1]
        if lower_k > max(_NOISE_K, upper_k) and lower_slope < 1 and c[_LOWER] > _COOL_C:
            return 0.1  # the cold front has yet to reach the model's probe
        fit = lower_k * lower_slope + upper_k * upper_slope
        return min(_PORTION, fit / (lower_slope**2 + upper_slope**2 + 0.05))

    def _correct(self, lower_c: float, upper_c: float) -> None:
        c = self._c
        low, high = c[_LOWER], c[_UPPER]
        lower_k, upper_k = lower_c - low, upper_c - high
        for n, layer in enumerate(c):
            if n <= _LOWER:
                c[n] = lower_c if low - layer < 0.01 else min(lower_c, layer)
            elif n >= _UPPER:
                c[n] = max(upper_c, layer + upper_k if layer - high < 1 else layer)
            else:
                up = (n - _LOWER) / (_UPPER - _LOWER)
                if high - low > 1:
                    up = min(1, max(0, (layer - low) / (high - low)))
                c[n] = layer + lower_k + (upper_k - lower_k) * up

    def usable_l(self) -> float:
        total = 0.0
        for c in self._c:
            if c >= _USEFUL_C:
                total += c - self._mains_c
        return total * self._l_per_k

    def worth_l(self) -> float:
        """What the stored heat is worth to the coming draws."""
        total = 0.0
        for c in self._c:
            if c >= _HOT_C:
                total += c - self._mains_c
            else:
                hot = (c - _COOL_C) / (_HOT_C - _COOL_C) if c > _COOL_C else 0
                total += (c - self._mains_c) * (_COOL_WORTH + (1 - _COOL_WORTH) * hot)
        return total * self._l_per_k

    def room_l(self, top_c: float) -> float:
        """The heat that would bring every layer up to this."""
        total = 0.0
        for c in self._c:
            if c < top_c:
                total += top_c - c
        return total * self._l_per_k
