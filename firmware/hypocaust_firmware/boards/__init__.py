"""What differs between the chips. Each module is named as config.json's `chip` names it."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Protocol

    class Chip(Protocol):
        TIMER: int
        ADC_FULL_SCALE: int
        ADC_LEAST: int
        ADC_MOST: int
        WRONG_KEY: tuple[int, ...]
        NO_ACCESS_POINT: tuple[int, ...]

        def converter(self, pin: int) -> "Any": ...

        def read_counts(self, converter: "Any") -> int: ...

        def radio(self) -> "Any": ...


def load_chip(values: "dict[str, Any]") -> "Chip":
    name = "hypocaust_firmware.boards." + values.get("chip", "esp32")
    chip: Chip = __import__(name, None, None, ("radio",))
    return chip
