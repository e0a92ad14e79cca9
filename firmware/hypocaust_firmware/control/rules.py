"""What a tank's rules and a room's have in common: the heat that no control may withhold."""

from hypocaust_firmware.config import Config
from hypocaust_firmware.control.base import Demand
from hypocaust_firmware.wire.fields import FULL_SPEED_PM
from hypocaust_firmware.wire.settings import FROST_MC

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hypocaust_firmware.safety.guard import Guard

CUT = 2
HYSTERESIS_MK = 200
SECOND_FROST_MC = 6000


class Rules:
    """Each kind adds hear(), review(), overrule() for after the control, and its part of flash."""

    __slots__ = ("alarms", "config", "frost", "guard", "insisting", "least_mc", "over")

    def __init__(self, config: Config, guard: "Guard") -> None:
        self.config, self.guard = config, guard
        self.alarms: tuple[str, ...] = ()  # reported among the faults; they stop nothing
        self.over = 0  # its ceiling: at 1 only boards that hold work stay on, at CUT none
        self.least_mc = FROST_MC  # under this, backup heat is on whatever the control wants
        self.frost = False  # by either probe: the other may be stuck, or in the sun
        self.insisting = False

    def back_up(self, demand: Demand, short_mk: int) -> bool:
        """Insist on the resistance if heat is short. True if there is none, so boards must fill."""
        self.insisting = self.frost or short_mk > HYSTERESIS_MK * (1 - 2 * self.insisting)
        if self.insisting and self.config.resistance_w:
            demand.resistance = True
            return False
        return self.insisting

    def fill(self, demand: Demand) -> None:
        demand.speed_pm, demand.fill = [FULL_SPEED_PM] * self.config.boards, self.config.all_boards
