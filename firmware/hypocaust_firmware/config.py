"""What the installer knows about a heater. It changes only over serial, never over the network."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class Config:
    """Checked hardware facts. Their limits and defaults are in wire/installation.py."""

    __slots__ = (
        "all_boards", "all_cores", "board_boot_ms", "board_shutdown_ms", "board_sleep_ms",
        "board_w", "boards", "capacity_j_per_k", "ceiling_mc", "control", "core_pm", "core_w",
        "cores", "dwell_ms", "id", "idle_w", "kind", "mains_mc", "margin_mk", "off_w",
        "power_exponent", "renew_ms", "report_ms", "resistance_w", "second_probe", "sink_trip_mc",
        "speed_min_pm", "speeds", "tank", "tick_ms", "trip_mc", "volume_l",
    )  # fmt: skip

    def __init__(self, values: "dict[str, Any]") -> None:
        from hypocaust_firmware.wire.installation import numbers  # app.py unloads it after boot

        number = numbers(values)
        self.id: str = values["id"]
        self.kind: str = values["kind"]
        self.tank = self.kind == "tank"
        self.control: str = values.get("control", "adaptive")

        self.boards = number["boards"]
        self.cores = number["cores"]  # on each board
        self.core_pm = number["core_pm"]  # against the reference core
        # A board draws idle_w + busy cores * core_w * speed ** power_exponent, or off_w.
        self.core_w = number["core_w"]
        self.idle_w = number["idle_w"]
        self.off_w = number["off_w"]
        self.power_exponent = number["power_exponent"]
        self.speeds = number["speeds"]
        self.speed_min_pm = number["speed_min_pm"]
        # A board that has had nothing to do for this long is switched off; 0 is never.
        self.board_sleep_ms = number["board_sleep_ms"]
        self.board_boot_ms = number["board_boot_ms"]
        self.board_shutdown_ms = number["board_shutdown_ms"]
        self.resistance_w = number["resistance_w"]
        self.dwell_ms = number["dwell_ms"]

        self.volume_l = number["volume_l"]
        self.mains_mc = number["mains_mc"]
        self.capacity_j_per_k = number["capacity_j_per_k"]
        # Computing may heat a tank this far; 0 is "no further than the target".
        self.ceiling_mc = number["ceiling_mc"]
        self.margin_mk = number["margin_mk"]
        self.trip_mc = number["trip_mc"]
        self.sink_trip_mc = number["sink_trip_mc"]

        self.tick_ms = number["tick_ms"]
        self.renew_ms = number["renew_ms"]
        self.report_ms = number["report_ms"]

        self.all_boards = (1 << self.boards) - 1
        self.all_cores = self.boards * self.cores
        self.board_w = self.idle_w + self.cores * self.core_w + number["gpu_w"]
        # Whether to miss a tank's upper probe, or a room's heat-sink probe, that was never seen.
        probes = values.get("probes")
        self.second_probe = ("upper" if self.tank else "sink") in probes if probes else self.tank
