"""The messages that a controller sends: a throttle to its boards, and a pull to its site.

Each goes when what it says has changed, and is repeated before it lapses.
"""

from hypocaust_firmware import VERSION
from hypocaust_firmware.wire import topics
from hypocaust_firmware.wire.fields import MFLOP_PER_WORK_MS, NO_CLASS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Protocol

    from hypocaust_firmware.board_power import BoardPower
    from hypocaust_firmware.config import Config
    from hypocaust_firmware.control.base import Demand, View
    from hypocaust_firmware.control.regulator import Regulator
    from hypocaust_firmware.household import Household
    from hypocaust_firmware.loads import Loads
    from hypocaust_firmware.ports import Message, Ports, Readings
    from hypocaust_firmware.safety.guard import Guard
    from hypocaust_firmware.totals import Totals

    class Reported(Protocol):
        """The parts of a controller that its messages are made from."""

        config: Config
        readings: Readings
        view: View
        demand: Demand
        loads: Loads
        board_power: BoardPower
        guard: Guard
        regulator: Regulator
        household: Household
        totals: Totals
        draining: bool

        @property
        def faults(self) -> tuple[str, ...]: ...


_LEASE_RENEWALS = 3
_ALL_W = 100_000  # flat out, it takes whatever its boards can draw


class Reporter:
    __slots__ = (
        "_booted_ms", "_controller", "_ports", "_pull_due_ms", "_pulled", "_pulled_mc", "_seq",
        "_throttle_due_ms", "_throttled", "leased_until_ms",
    )  # fmt: skip

    def __init__(self, controller: "Reported", ports: "Ports", now_ms: int) -> None:
        self._controller, self._ports = controller, ports
        self._booted_ms = self._throttle_due_ms = self._pull_due_ms = now_ms
        self.leased_until_ms = now_ms + _LEASE_RENEWALS * controller.config.renew_ms
        self._seq = self._pulled_mc = 0
        self._throttled: object = None
        self._pulled: object = None

    def settings(self, answer: "Message | None") -> None:
        household = self._controller.household
        told = {"revision": household.revision, "settings": household.settings, "answer": answer}
        self._ports.send(topics.SETTINGS, told)

    def greet(self) -> None:
        """The link is new, so everything is said afresh."""
        self._throttled = self._pulled = None
        self.settings(None)

    def tell(self, now_ms: int) -> None:
        core = self._controller
        view, demand, loads = core.view, core.demand, core.loads
        leaving = core.board_power.leaving
        if loads.powered and (
            (demand.speed_pm, demand.fill, demand.keeps, loads.up, leaving) != self._throttled
            or now_ms >= self._throttle_due_ms
            or (loads.up != loads.powered and not view.alone)
        ):
            self._throttle(now_ms)
        accepts = NO_CLASS if core.draining else demand.accepts
        asleep = core.guard.boards & ~(loads.powered | core.board_power.barred)
        gist = (
            accepts,
            demand.slots,
            loads.up & ~leaving,
            asleep,
            view.target_mc,
            view.resistance_w,
            core.guard.faults,
            core.regulator.rules.alarms,
            core.regulator.news,
        )
        if (
            gist != self._pulled
            or now_ms >= self._pull_due_ms
            or (
                view.temp_mc != self._pulled_mc
                and abs(view.temp_mc - self._pulled_mc) > (100 if demand.bounded else 500)
            )
        ):
            self._pulled, self._pulled_mc = gist, view.temp_mc
            self._pull(now_ms, accepts, asleep)

    def _throttle(self, now_ms: int) -> None:
        core = self._controller
        demand, renew_ms = core.demand, core.config.renew_ms
        off = core.board_power.leaving
        self._throttled = (list(demand.speed_pm), demand.fill, demand.keeps, core.loads.up, off)
        self._throttle_due_ms = now_ms + renew_ms
        self.leased_until_ms = now_ms + _LEASE_RENEWALS * renew_ms
        self._seq += 1
        throttle = {
            "boot": core.totals.boot,
            "seq": self._seq,
            "lease_ms": _LEASE_RENEWALS * renew_ms,
            "speed_pm": list(demand.speed_pm),
            "fill": demand.fill,
            "filler": core.view.settings["filler"],
            "keeps": demand.keeps,
            "pause_ms": demand.pause_ms,
            "off": off,
            "sleep_ms": core.config.board_sleep_ms,
        }
        self._ports.send(topics.THROTTLE, throttle)

    def _pull(self, now_ms: int, accepts: int, asleep: int) -> None:
        core = self._controller
        config, view = core.config, core.view
        demand, guard = core.demand, core.guard
        busy_w = config.core_w + config.idle_w // config.cores
        heat_j_per_s = busy_w * 1000 // config.core_pm or 1
        work_ms = demand.energy_j * 1000 // heat_j_per_s
        work_w = demand.slots * config.board_w // config.cores
        self._pull_due_ms = now_ms + config.report_ms
        self._seq += 1
        pull: Message = {
            "boot": core.totals.boot,
            "seq": self._seq,
            "ttl_ms": _LEASE_RENEWALS * config.report_ms,
            "kind": config.kind,
            "boards": config.boards,
            "cores": config.cores,
            "core_pm": config.core_pm,
            "accepts": accepts,
            "slots": demand.slots,
            "work_w": min(work_w, _ALL_W) if demand.slots < config.all_cores else _ALL_W,
            "bounded": demand.bounded,
            "energy_j": demand.energy_j,
            "mflop_per_core": work_ms * MFLOP_PER_WORK_MS // config.all_cores,
            "heat_j_per_s": heat_j_per_s,
            "capacity_j_per_k": config.capacity_j_per_k,
            "temp_mc": guard.main.trusted_mc,
            "upper_mc": guard.upper.trusted_mc,
            "sink_mc": guard.sink.trusted_mc,
            "target_mc": view.target_mc,
            "up": core.loads.up & ~core.board_power.leaving,
            "holding": core.loads.holding,
            "asleep": asleep,
            "speed_pm": sum(demand.speed_pm) // config.boards,
            "boards_w": view.boards_w,
            "resistance_w": view.resistance_w,
            "faults": core.faults,
            "mode": view.settings["mode"],
            "revision": core.household.revision,
            "meter": core.totals.meter,
            "uptime_s": (now_ms - self._booted_ms) // 1000,
            "control": config.control,
            "version": VERSION,
        }
        if guard.latched:
            pull["latched"] = True
        if core.readings.resistance_w is not None:
            pull["resistance_metered"] = True
        core.totals.report(pull)
        core.regulator.describe(view, demand, pull, guard.stopped)
        self._ports.send(topics.PULL, pull)
