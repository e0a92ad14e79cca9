"""The controller's only contact with the world. Boards, the simulator and the demo supply it."""

TYPE_CHECKING = False


class Readings:
    """What the sensors say now. None is "no reading". One object is reused for every tick."""

    __slots__ = ("linked", "main_mc", "meter_w", "resistance_w", "sink_mc", "upper_mc")

    def __init__(self) -> None:
        self.main_mc: int | None = None  # a tank's lower probe, or a room's air
        self.upper_mc: int | None = None  # a tank's upper probe
        self.sink_mc: int | None = None  # a room heater's heat sink
        self.meter_w: int | None = None  # the boards' measured power
        self.resistance_w: int | None = None  # its measured mean since the last tick
        self.linked = False  # the broker is reachable


class Outputs:
    """What the pins should do until the next tick."""

    __slots__ = ("boards", "contactor", "heat_enable", "resistance")

    def __init__(self) -> None:
        self.contactor = False  # in series with the resistance; opens on a fault
        self.resistance = False
        self.boards = 0  # bit n powers board n
        self.heat_enable = False


if TYPE_CHECKING:
    from typing import Any, Protocol

    Message = dict[str, Any]

    class Ports(Protocol):
        def sense(self, readings: Readings) -> None:
            """Fill in the latest readings, without waiting."""

        def drive(self, outputs: Outputs) -> None:
            """Set the outputs. They are a lease: left unrenewed, they must fall back to off."""

        def send(self, leaf: str, message: Message) -> None:
            """Publish under this heater's topic, without waiting. The message may be lost."""

        def load(self, name: str) -> Message | None:
            """Read a record from flash."""

        def save(self, name: str, record: Message) -> None:
            """Write a record so that a power cut leaves the old one or the new one."""

        def nonce(self) -> int:
            """Thirty random bits."""
