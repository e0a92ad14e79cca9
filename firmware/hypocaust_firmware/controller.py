"""The controller's core: sense, judge, regulate, veto, drive, tell. No I/O, clock or randomness.

Boards, the rig, the simulator and the demo all call this same tick() and hear().
"""

from hypocaust_firmware.board_power import BoardPower
from hypocaust_firmware.config import Config
from hypocaust_firmware.control.base import Control, Demand, View
from hypocaust_firmware.control.regulator import Regulator
from hypocaust_firmware.control.rules import CUT
from hypocaust_firmware.flash import Flash
from hypocaust_firmware.household import Household
from hypocaust_firmware.loads import Loads
from hypocaust_firmware.ports import Outputs, Readings
from hypocaust_firmware.reporter import Reporter
from hypocaust_firmware.safety.guard import Guard
from hypocaust_firmware.totals import Totals
from hypocaust_firmware.wire import topics
from hypocaust_firmware.wire.faults import BOARD_SILENT

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hypocaust_firmware.ports import Message, Ports

_STEP_MAX_MS = 60_000
_SAVE_EVERY_MS = 3_600_000
_BOOST_S = 3600


class Controller:
    __slots__ = (
        "_cap_until_ms", "_clock", "_flash", "_kept", "_linked", "_ports", "_save_due_ms",
        "board_power", "closing", "config", "demand", "draining", "guard", "household", "loads",
        "outputs", "readings", "regulator", "reporter", "totals", "view",
    )  # fmt: skip

    def __init__(self, config: Config, control: Control, ports: "Ports", now_ms: int) -> None:
        self.config = config
        self._ports = ports
        self._flash = flash = Flash(ports)
        self.household = Household(config, flash, now_ms)
        self.totals = Totals(flash, ports.nonce)
        kept = flash.load("latches")

        self.view = View(config, self.household.settings)
        self.demand = Demand(config)
        self.readings = Readings()
        self.outputs = Outputs()
        self.guard = guard = Guard(config, tuple(kept.get("faults", ())))
        physics = guard.physics
        physics.element = kept.get("element") or physics.element
        physics.owing, physics.gain = kept.get("owing", 0), kept.get("gain", 0)
        self._kept = (guard.latched, physics.element, physics.owing, physics.gain)
        self.loads = Loads(config, now_ms)
        self.board_power = BoardPower(self.loads, now_ms)
        self.regulator = Regulator(config, control, guard)
        learned = flash.load("learned")
        if learned:
            self.regulator.recall(learned)
        if self.totals.boot > 1:  # a reboot loop must not wear the relay out
            self.guard.interrupted(now_ms)
        self.draining = False  # take no more work
        self.closing = False  # a restart is coming, so the boards shut down

        self.reporter = Reporter(self, ports, now_ms)
        self.view.now_ms = self._cap_until_ms = now_ms
        self._clock: tuple[int, int] | None = None
        self._linked = False
        self._save_due_ms = now_ms + _SAVE_EVERY_MS
        self.totals.save()

    @property
    def faults(self) -> tuple[str, ...]:
        """Everything that is wrong, worst first."""
        alarms = self._flash.alarms + self.household.alarms + self.regulator.rules.alarms
        return self.guard.faults + alarms + (BOARD_SILENT,) * (self.board_power.silent > 0)

    def set_clock(self, now_ms: int, unix_s: int) -> None:
        self._clock = (now_ms, unix_s)

    def tick(self, now_ms: int) -> None:
        view, demand, guard = self.view, self.demand, self.guard  # four at once would make a tuple
        readings, outputs, loads = self.readings, self.outputs, self.loads
        before_ms, view.now_ms = view.now_ms, now_ms
        step_ms = now_ms - before_ms
        view.step_ms = step_ms = step_ms if step_ms < _STEP_MAX_MS else _STEP_MAX_MS
        if self._clock:
            view.unix_s = self._clock[1] + (now_ms - self._clock[0]) // 1000
        if now_ms >= self._cap_until_ms:
            view.cap_w = None

        # The step that has just ended ran on the loads and outputs of the last tick.
        self._ports.sense(readings)
        meter_w = readings.meter_w
        boards_w = loads.power_w if meter_w is None else meter_w
        heat_w = loads.boards_w if meter_w is None else meter_w
        board_power, totals = self.board_power, self.totals
        if outputs.heat_enable:
            board_power.line_ms = now_ms
            most_w = loads.rated_w
            # The line heats, unless an agent says how gently it is filling.
            if meter_w is None and boards_w <= loads.idle_w and not loads.filling:
                heat_w = most_w
        elif before_ms < self.reporter.leased_until_ms:
            most_w = loads.most_w
        else:
            most_w = loads.idle_w
        guard.observe(now_ms, readings, heat_w, most_w if most_w > heat_w else heat_w)
        if self.config.resistance_w:
            view.resistance_w = self.config.resistance_w if outputs.resistance else 0
            measured_w = readings.resistance_w
            if measured_w is None:
                measured_w = 0 if view.no_heat else view.resistance_w
            totals.resistance_mj += measured_w * step_ms
        if boards_w:
            totals.boards_mj += boards_w * step_ms
        if loads.standby_w:
            totals.standby_mj += loads.standby_w * step_ms
        loads.update(now_ms, view)
        view.boards_w = loads.power_w if meter_w is None else meter_w

        regulator, physics = self.regulator, guard.physics
        if guard.stopped or guard.temp_mc is None:
            demand.stop()
        else:
            view.temp_mc = guard.temp_mc
            view.upper_mc = guard.upper.trusted_mc
            view.sink_mc = guard.sink.trusted_mc
            regulator.step(view, demand)
            if physics.hold_boards or guard.derated:
                demand.pause()

        outputs.resistance = demand.resistance
        over = CUT if self.closing or physics.closing else regulator.rules.over
        outputs.boards = board_power.wanted(now_ms, demand.fill, over, readings.linked)
        outputs.heat_enable = demand.fill != 0 and not board_power.leaving & ~loads.down
        guard.veto(now_ms, outputs)
        self._ports.drive(outputs)
        if outputs.boards != loads.powered:
            board_power.switched(now_ms, outputs.boards)

        kept = (guard.latched, physics.element, physics.owing, physics.gain)
        if kept != self._kept:
            self._kept = kept
            self._save_latches()
        if readings.linked:
            if not self._linked:
                self.reporter.greet()
            self.reporter.tell(now_ms)
        self._linked = readings.linked
        if now_ms >= self._save_due_ms or regulator.schedule.unsaved:
            self._save_due_ms = now_ms + _SAVE_EVERY_MS
            self.save()

    def hear(self, now_ms: int, leaf: str, message: "Message") -> None:
        """Take a message whose fields the codec has checked. It acts at the next tick."""
        if leaf == topics.LOAD:
            self.loads.hear(now_ms, message)
        elif leaf == topics.ADVICE:
            lease_ms = message["lease_ms"]
            self.board_power.wake(now_ms, message.get("wake", 0), lease_ms)
            self.view.cap_w = message.get("cap_w")
            self._cap_until_ms = now_ms + lease_ms
        elif leaf == topics.SET:
            self._patch(now_ms, message)
        else:
            self.regulator.rules.hear(leaf, message)
            self.regulator.stale()

    def boost(self, now_ms: int) -> None:
        """The button: start an hour's boost, or end the one that is running."""
        unix_s = self.view.unix_s
        if unix_s is None:
            self.regulator.schedule.boost(now_ms)
            self.regulator.stale()
            return
        until_s = 0 if self.view.settings["boost_until_s"] > unix_s else unix_s + _BOOST_S
        press = "button-%d-%d" % (self.totals.boot, now_ms)
        self._patch(
            now_ms, {"id": press, "expires_s": 2**53, "changes": {"boost_until_s": until_s}}
        )

    def save(self, last: bool = False) -> None:
        """Write the totals and what has been learned. `last` says that a reboot follows."""
        self.totals.save(last)
        if self._flash.alarms:  # a latch may be what could not be written
            self._save_latches()
        self._flash.save("learned", self.regulator.remember(self.view))

    def _save_latches(self) -> None:
        latched, element, owing, gain = self._kept
        record = {"faults": list(latched), "element": element, "owing": owing, "gain": gain}
        self._flash.save("latches", record)

    def _patch(self, now_ms: int, patch: "Message") -> None:
        wall_s = None
        if self._clock:
            wall_s = self._clock[1] + (now_ms - self._clock[0]) // 1000
        answer = self.household.patch(now_ms, wall_s, patch)
        self.view.settings = self.household.settings
        if answer["applied"]:
            self.regulator.schedule.changed(self.view, patch["changes"])
            self.regulator.stale()
        self.reporter.settings(answer)
