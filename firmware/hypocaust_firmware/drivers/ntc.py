"""An NTC thermistor from an analogue pin to ground, with a series resistor to 3.3 V."""

import math

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from hypocaust_firmware.boards import Chip

_SAMPLES = 5
_ZERO_C_K = 273.15


class Ntc:
    def __init__(self, chip: "Chip", parts: "dict[str, Any]") -> None:
        self._chip = chip
        self._converter = chip.converter(parts["ntc"])
        self._beta_k: int = parts["beta_k"]
        self._series_per_r25: float = parts["series_ohm"] / parts["r25_ohm"]

    def read_mc(self) -> int | None:
        chip = self._chip
        counts = sorted([chip.read_counts(self._converter) for _ in range(_SAMPLES)])[_SAMPLES // 2]
        # An open or a short is judged on counts, before the curve turns it into a temperature.
        if not chip.ADC_LEAST <= counts <= chip.ADC_OPEN:
            return None
        # What is too cold to measure reads as the coldest that is not, so a frost still gets heat.
        counts = min(counts, chip.ADC_MOST)
        ratio = self._series_per_r25 * counts / (chip.ADC_FULL_SCALE - counts)
        kelvin = 1 / (1 / (_ZERO_C_K + 25) + math.log(ratio) / self._beta_k)
        return round((kelvin - _ZERO_C_K) * 1000)
