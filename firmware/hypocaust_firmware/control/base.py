"""The --control plug point: a control reads a View and fills in a Demand, once a tick.

A control does no I/O and reads no clock. The regulator and the safety layer may overrule it.
"""

from hypocaust_firmware.config import Config
from hypocaust_firmware.wire.fields import FULL_SPEED_PM, NO_CLASS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class View:
    """What is known at this tick. A control is only called while there is a valid temperature."""

    __slots__ = (
        "__dict__",
        "alone",
        "board_busy",
        "boards_w",
        "boost",
        "busy",
        "cap_w",
        "cheap_s",
        "dear_s",
        "guess_s",
        "idle_ms",
        "local_s",
        "next_mc",
        "next_s",
        "no_heat",
        "now_ms",
        "off_peak",
        "offset_mk",
        "queued_ms",
        "reduced",
        "resistance_w",
        "settings",
        "sink_mc",
        "step_ms",
        "target_mc",
        "temp_mc",
        "unix_s",
        "upper_for_boards_mc",
        "upper_mc",
        "work_pm",
    )  # fmt: skip

    def __init__(self, config: Config, settings: "dict[str, Any]") -> None:
        self.settings = settings  # replaced, never changed in place
        self.now_ms = 0  # monotonic, and never wraps
        self.step_ms = 0  # since the last tick, capped
        self.unix_s: int | None = None  # None until the clock is set
        self.local_s: int | None = None  # the same in the household's time zone, to the minute
        self.guess_s = 0  # without a clock, local_s if the power cut took no time; 0 if unknown
        self.temp_mc = 0  # a tank's lower probe, or a room's air
        self.offset_mk = 0  # the part of temp_mc that is a remote probe's correction
        self.upper_mc: int | None = None
        self.upper_for_boards_mc = 0  # the same, but less while their heat can only go under it
        self.sink_mc: int | None = None
        self.reduced = False  # one of a tank's probes stands in for both
        self.target_mc = 0  # a control that aims elsewhere, as for an early start, writes that here
        self.next_mc = 0  # the schedule's next target
        self.next_s = 0  # how long until then; 0 if there is none
        self.boost = False
        self.cheap_s = 0  # what is left of a cheap spell; 0 outside one
        self.dear_s = 0  # the length of the dear spell that follows it
        self.work_pm = 0  # the coordinator's outlook: 1000 if every core will have work for hours
        self.busy = 0  # cores that hold a customer's attempt
        self.board_busy = [0] * config.boards
        self.idle_ms = 0  # since a core was last busy
        self.queued_ms = 0  # estimated work left on the boards
        self.boards_w = 0  # a meter, else fresh loads, else zero
        self.resistance_w = 0  # as it was driven during the last step
        self.no_heat = False  # the resistance seems to give none, so the boards fill in for it
        self.off_peak = False  # it has been found to have no supply outside the cheap hours
        self.alone = False  # the boards cannot hear the throttle, only the heat-enable line
        self.cap_w: int | None = None  # the site's limit on this heater's power


class Demand:
    """What the control wants. The object lives on between ticks, so a control may leave a field."""

    __slots__ = (
        "__dict__",
        "accepts",
        "bounded",
        "energy_j",
        "fill",
        "keeps",
        "pause_ms",
        "resistance",
        "slots",
        "speed_pm",
    )  # fmt: skip

    def __init__(self, config: Config) -> None:
        self.resistance = False
        self.speed_pm = [FULL_SPEED_PM] * config.boards  # 0 pauses a board
        self.fill = 0  # bit n: board n's idle cores run filler
        self.accepts = NO_CLASS  # the lowest priority class that may start
        self.keeps = 0  # the lowest class that may go on running
        self.slots = config.all_cores  # the most cores that may be busy
        self.energy_j = 0  # heat that reaches the target
        self.bounded = False  # start only work that fits within energy_j
        self.pause_ms = 1_800_000  # work paused for this long moves elsewhere

    def stop(self) -> None:
        """Ask for no heat of any kind."""
        self.pause()
        self.resistance, self.energy_j, self.keeps = False, 0, NO_CLASS

    def pause(self) -> None:
        """Ask for none from the boards, which keep their work."""
        self.speed_pm, self.fill, self.accepts = [0] * len(self.speed_pm), 0, NO_CLASS


class Control:
    """Subclass this, and name the subclass CONTROL in its module."""

    def __init__(self, config: Config) -> None:
        self.config = config

    def step(self, view: View, demand: Demand) -> None:
        raise NotImplementedError

    def describe(self, view: View, pull: "dict[str, Any]") -> None:
        """Add optional fields, such as forecast_j, to a pull that is about to be sent."""

    def remember(self) -> "dict[str, Any] | None":
        """What has been learned, to be kept in flash."""
        return None

    def recall(self, learned: "dict[str, Any]") -> None:
        """Take back what remember() gave before a reboot."""
