"""What the installer knows about a heater. It changes only over serial, never over the network."""

from hypocaust_firmware.wire.fields import BOARDS_MAX, CORES_MAX
from hypocaust_firmware.wire.topics import is_name

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

WATER_J_PER_L_K = 4183


class Config:
    """Checked hardware facts. The defaults are the reference tank and the reference room."""

    def __init__(self, values: "dict[str, Any]") -> None:
        self._values = values
        self.id: str = values.get("id", "")
        if not is_name(self.id):
            raise ValueError("id must be 1 to 32 letters, digits, - or _")
        self.kind: str = values.get("kind", "")
        if self.kind not in ("tank", "room"):
            raise ValueError("kind must be tank or room")
        self.tank = tank = self.kind == "tank"
        self.control: str = values.get("control", "adaptive")
        number = self._number

        self.boards = number("boards", 1 if tank else 5, 1, BOARDS_MAX)
        self.cores = number("cores", 10 if tank else 1, 1, CORES_MAX)  # on each board
        self.core_pm = number("core_pm", 1000, 1, 100_000)  # against the reference core
        # A board draws idle_w + busy cores * core_w * speed ** power_exponent, or off_w.
        self.core_w = number("core_w", 100 if tank else 90, 1, 1000)
        self.idle_w = number("idle_w", 0 if tank else 10, 0, 1000)
        self.off_w = number("off_w", 0 if tank else 1, 0, 100)
        self.power_exponent = number("power_exponent", 1 if tank else 3, 1, 3)
        self.speeds = number("speeds", 40, 2, 1000)
        self.speed_min_pm = number("speed_min_pm", 350, 10, 1000)
        # A board that has had nothing to do for this long is switched off; 0 is never.
        self.board_sleep_ms = number("board_sleep_ms", 0 if tank else 120_000, 0, 86_400_000)
        self.resistance_w = number("resistance_w", 2000 if tank else 0, 0, 12_000)
        self.dwell_ms = number("dwell_ms", 180_000, 1000, 3_600_000)

        self.volume_l = number("volume_l", 200, 10, 5000)
        self.mains_mc = number("mains_mc", 10_000, 0, 30_000)
        self.capacity_j_per_k = number(
            "capacity_j_per_k", self.volume_l * WATER_J_PER_L_K if tank else 400_000, 1000, 10**9
        )
        # Computing may heat a tank this far; 0 is "no further than the target".
        self.ceiling_mc = number("ceiling_mc", 0, 0, 75_000)
        self.margin_mk = number("margin_mk", 5000 if tank else 1000, 0, 30_000)
        self.trip_mc = number("trip_mc", 80_000 if tank else 35_000, 20_000, 90_000)
        self.sink_trip_mc = number("sink_trip_mc", 85_000, 40_000, 110_000)

        self.tick_ms = number("tick_ms", 1000, 10, 60_000)
        # The link's periods are wall time. clock_rate is control time per wall time (the demo).
        self.renew_ms = number("renew_ms", 5000, 10, 3_600_000)
        self.report_ms = number("report_ms", 30_000, 10, 3_600_000)
        self.clock_rate = number("clock_rate", 1, 1, 10_000)

        self.all_boards = (1 << self.boards) - 1
        self.all_cores = self.boards * self.cores

    def _number(self, name: str, default: int, low: int, high: int) -> int:
        value = self._values.get(name, default)
        if type(value) is not int or not low <= value <= high:
            raise ValueError("%s must be a whole number from %d to %d" % (name, low, high))
        return value
