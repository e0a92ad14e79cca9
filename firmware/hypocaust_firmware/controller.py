"""The controller's core: sense, judge, regulate, veto, drive, tell. No I/O, clock or randomness.

Boards, the rig, the simulator and the demo all call this same tick() and hear().
"""

from hypocaust_firmware import VERSION
from hypocaust_firmware.config import Config
from hypocaust_firmware.control.base import Control, Demand, View
from hypocaust_firmware.control.regulator import Regulator
from hypocaust_firmware.loads import Loads
from hypocaust_firmware.ports import Outputs, Readings
from hypocaust_firmware.safety.guard import Guard
from hypocaust_firmware.wire import settings as rules
from hypocaust_firmware.wire import topics
from hypocaust_firmware.wire.fields import MFLOP_PER_WORK_MS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hypocaust_firmware.ports import Message, Ports

_STEP_MAX_MS = 60_000
_SAVE_EVERY_MS = 3_600_000


class Controller:
    def __init__(self, config: Config, control: Control, ports: "Ports", now_ms: int) -> None:
        self.config = config
        self._ports = ports
        stored = ports.load("settings") or {}
        self.revision: int = stored.get("revision", 0)
        settings = rules.defaults(config.kind)
        settings.update(stored.get("settings", {}))
        totals = ports.load("totals") or {"meter": ports.nonce()}
        self._meter: int = totals["meter"]
        self._boot: int = totals.get("boot", 0) + 1
        self._resistance_mj: int = totals.get("resistance_j", 0) * 1000
        self._boards_mj: int = totals.get("boards_j", 0) * 1000
        self._standby_mj: int = totals.get("standby_j", 0) * 1000

        self.view = View(config, settings)
        self.demand = Demand(config)
        self.readings = Readings()
        self.outputs = Outputs()
        self.guard = Guard(config)
        self.loads = Loads(config, now_ms)
        self.regulator = Regulator(config, control)
        learned = ports.load("learned")
        if learned:
            self.regulator.recall(learned)

        self._booted_ms = self.view.now_ms = now_ms
        self._clock: tuple[int, int] | None = None
        self._cap_until_ms = self._throttle_due_ms = self._pull_due_ms = now_ms
        self._seq = self._pulled_mc = self._standby_w = 0
        self._throttled: object = None
        self._pulled: object = None
        self._linked = False
        self._save(now_ms)

    def set_clock(self, now_ms: int, unix_s: int) -> None:
        self._clock = (now_ms, unix_s)

    def tick(self, now_ms: int) -> None:
        config, view, demand = self.config, self.view, self.demand
        readings, outputs, guard, loads = self.readings, self.outputs, self.guard, self.loads
        step_ms = now_ms - view.now_ms
        view.step_ms = step_ms = step_ms if step_ms < _STEP_MAX_MS else _STEP_MAX_MS
        view.now_ms = now_ms
        if self._clock:
            view.unix_s = self._clock[1] + (now_ms - self._clock[0]) // 1000
        if now_ms >= self._cap_until_ms:
            view.cap_w = None

        self._ports.sense(readings)
        loads.update(now_ms, view)
        view.boards_w = loads.power_w if readings.meter_w is None else readings.meter_w
        view.resistance_w = config.resistance_w if outputs.resistance else 0
        self._resistance_mj += view.resistance_w * step_ms
        self._boards_mj += view.boards_w * step_ms
        self._standby_mj += self._standby_w * step_ms

        guard.observe(now_ms, readings, view.boards_w + view.resistance_w)
        temp_mc = readings.upper_mc if readings.main_mc is None else readings.main_mc
        if guard.stopped or temp_mc is None:
            demand.stop()
        else:
            view.temp_mc = temp_mc
            view.upper_mc, view.sink_mc = readings.upper_mc, readings.sink_mc
            view.reduced = config.tank and None in (readings.main_mc, readings.upper_mc)
            self.regulator.step(view, demand)

        outputs.resistance = demand.resistance
        outputs.heat_enable = demand.fill != 0
        outputs.boards = loads.wanted(now_ms, demand.fill)
        guard.veto(now_ms, outputs)
        self._ports.drive(outputs)
        if outputs.boards != loads.powered:
            loads.power(now_ms, outputs.boards)
            self._standby_w = config.off_w * (config.boards - bin(outputs.boards).count("1"))

        if readings.linked:
            self._tell(now_ms)
        self._linked = readings.linked
        if now_ms >= self._save_due_ms:
            self._save(now_ms)

    def hear(self, now_ms: int, leaf: str, message: "Message") -> None:
        """Take a message whose fields the codec has checked. It acts at the next tick."""
        if leaf == topics.LOAD:
            self.loads.hear(now_ms, message)
        elif leaf == topics.ADVICE:
            lease_ms = message["lease_ms"] * self.config.clock_rate
            self.loads.wake(now_ms, message.get("wake", 0), lease_ms)
            self.view.cap_w = message.get("cap_w")
            self._cap_until_ms = now_ms + lease_ms
        elif leaf == topics.SET:
            self._patch(now_ms, message)
        else:
            self.regulator.hear(now_ms, leaf, message)

    def _patch(self, now_ms: int, patch: "Message") -> None:
        config = self.config
        answer = {"id": patch["id"], "applied": False, "reason": ""}
        try:
            if self._clock:
                wall_s = self._clock[1] + (now_ms - self._clock[0]) // (1000 * config.clock_rate)
                if wall_s > patch["expires_s"]:
                    raise ValueError("the request has expired")
            settings = rules.patched(
                self.view.settings, patch["changes"], config.kind, config.ceiling_mc
            )
        except ValueError as error:
            answer["reason"] = str(error)
        else:
            answer["applied"] = True
            if settings != self.view.settings:
                self.view.settings = settings
                self.revision += 1
                self._ports.save("settings", {"revision": self.revision, "settings": settings})
        self._send_settings(answer)

    def _send_settings(self, answer: "Message | None") -> None:
        self._ports.send(
            topics.SETTINGS,
            {"revision": self.revision, "settings": self.view.settings, "answer": answer},
        )

    def _tell(self, now_ms: int) -> None:
        config, view, demand, loads = self.config, self.view, self.demand, self.loads
        if not self._linked:
            self._throttled = self._pulled = None
            self._send_settings(None)
        throttle = (demand.speed_pm, demand.fill, demand.keeps, loads.up)
        if loads.powered and (
            throttle != self._throttled
            or now_ms >= self._throttle_due_ms
            or (loads.up != loads.powered and not view.alone)
        ):
            self._throttled = (list(demand.speed_pm), demand.fill, demand.keeps, loads.up)
            self._throttle_due_ms = now_ms + config.renew_ms * config.clock_rate
            self._ports.send(topics.THROTTLE, self._throttle())
        pull = (
            demand.accepts,
            demand.slots,
            loads.up,
            view.target_mc,
            view.resistance_w,
            self.guard.faults,
        )
        if (
            pull != self._pulled
            or now_ms >= self._pull_due_ms
            or abs(view.temp_mc - self._pulled_mc) > (100 if demand.bounded else 500)
        ):
            self._pulled, self._pulled_mc = pull, view.temp_mc
            self._pull_due_ms = now_ms + config.report_ms * config.clock_rate
            self._ports.send(topics.PULL, self._pull(now_ms))

    def _throttle(self) -> "Message":
        demand = self.demand
        self._seq += 1
        return {
            "boot": self._boot,
            "seq": self._seq,
            "lease_ms": 3 * self.config.renew_ms,
            "speed_pm": list(demand.speed_pm),
            "fill": demand.fill,
            "filler": self.view.settings["filler"],
            "keeps": demand.keeps,
            "pause_ms": demand.pause_ms,
        }

    def _pull(self, now_ms: int) -> "Message":
        config, view, demand, readings = self.config, self.view, self.demand, self.readings
        busy_w = config.core_w + config.idle_w // config.cores
        heat_j_per_s = max(1, busy_w * config.clock_rate * 1000 // config.core_pm)
        work_ms = demand.energy_j * 1000 // heat_j_per_s
        self._seq += 1
        pull: Message = {
            "boot": self._boot,
            "seq": self._seq,
            "ttl_ms": 3 * config.report_ms,
            "kind": config.kind,
            "boards": config.boards,
            "cores": config.cores,
            "core_pm": config.core_pm,
            "accepts": demand.accepts,
            "slots": demand.slots,
            "bounded": demand.bounded,
            "energy_j": demand.energy_j,
            "mflop_per_core": work_ms * MFLOP_PER_WORK_MS // config.all_cores,
            "heat_j_per_s": heat_j_per_s,
            "capacity_j_per_k": config.capacity_j_per_k,
            "temp_mc": readings.main_mc,
            "upper_mc": readings.upper_mc,
            "sink_mc": readings.sink_mc,
            "target_mc": view.target_mc,
            "up": self.loads.up,
            "holding": self.loads.holding,
            "speed_pm": sum(demand.speed_pm) // config.boards,
            "boards_w": view.boards_w,
            "resistance_w": view.resistance_w,
            "faults": self.guard.faults + self.regulator.alarms,
            "mode": view.settings["mode"],
            "revision": self.revision,
            "meter": self._meter,
            "resistance_j": self._resistance_mj // 1000,
            "boards_j": self._boards_mj // 1000,
            "standby_j": self._standby_mj // 1000,
            "uptime_s": (now_ms - self._booted_ms) // 1000,
            "control": config.control,
            "version": VERSION,
        }
        self.regulator.describe(view, pull)
        return pull

    def _save(self, now_ms: int) -> None:
        self._save_due_ms = now_ms + _SAVE_EVERY_MS
        self._ports.save(
            "totals",
            {
                "meter": self._meter,
                "boot": self._boot,
                "resistance_j": self._resistance_mj // 1000,
                "boards_j": self._boards_mj // 1000,
                "standby_j": self._standby_mj // 1000,
            },
        )
        learned = self.regulator.remember()
        if learned:
            self._ports.save("learned", learned)
