"""What differs between the chips. Both Picos use `pico_w`."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Protocol

    class Chip(Protocol):
        TIMER: int
        ADC_FULL_SCALE: int
        ADC_LEAST: int
        ADC_MOST: int
        ADC_OPEN: int
        PROBLEMS: dict[int, str]  # the link's word for a status of the radio

        def converter(self, pin: int) -> "Any": ...

        def read_counts(self, converter: "Any") -> int: ...

        def radio(self, wifi: "dict[str, Any]") -> "Any":
            """Start the radio, or start it afresh."""

        def join(self, wlan: "Any", ssid: str, key: str, failures: int) -> None: ...


def load_chip(values: "dict[str, Any]") -> "Chip":
    name = "hypocaust_firmware.boards." + values.get("chip", "esp32").replace("pico2", "pico")
    chip: Chip = __import__(name, None, None, ("radio",))
    return chip
