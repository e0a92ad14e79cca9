"""The rules that hold for a room under every control: frost, its ceiling, and heating alone."""

from hypocaust_firmware.config import Config
from hypocaust_firmware.control.base import Demand, View
from hypocaust_firmware.control.rules import CUT, SECOND_FROST_MC, Rules
from hypocaust_firmware.wire import faults, topics

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hypocaust_firmware.control.remote_probe import RemoteProbe
    from hypocaust_firmware.ports import Message
    from hypocaust_firmware.safety.guard import Guard

_OVER_MK, _FAR_OVER_MK = 1000, 3000
_NEAR_TRIP_MK = 10_000
_LEAD_MAX_MK = 45_000
_CALM_MS = 3_600_000  # an air probe that has not moved for this long may be the liar


class RoomRules(Rules):
    __slots__ = ("_limited", "_remote", "_remote_kept", "_remote_mc")

    def __init__(self, config: Config, guard: "Guard", limited: bool) -> None:
        super().__init__(config, guard)
        self._limited = limited  # one baseline is let overheat its room, as published
        self._remote_mc: int | None = None
        self._remote: RemoteProbe | None = None
        self._remote_kept: list[int] = []

    def hear(self, leaf: str, message: "Message") -> None:
        if leaf == topics.PROBE:
            self._remote_mc = message["temp_mc"]

    def remember(self) -> "Message":
        physics, air = self.guard.physics, self.guard.main
        sink = [physics.offset_mk, physics.seen]
        return {
            "hygiene": None,
            "lead_mk": physics.full_lead_mk,
            "sink": sink,
            "frozen_mc": air.raw_mc if air.fault == faults.FROZEN_PROBE else physics.frozen_mc,
            "remote": self._remote_kept,
        }

    def recall(self, kept: "Message") -> None:
        physics = self.guard.physics
        physics.full_lead_mk = int(kept.get("lead_mk") or physics.full_lead_mk)
        physics.used = "sink" not in kept
        offset_mk, seen = kept.get("sink") or (None, 0)
        if offset_mk is not None:
            physics.offset_mk, physics.seen = int(offset_mk), max(0, int(seen))
        if kept.get("frozen_mc") is not None:
            physics.frozen_mc = int(kept["frozen_mc"])
        if kept.get("remote"):
            own_mc, offset_mk, quiet_ms, missed_ms = map(int, kept["remote"])
            self._remote_kept = [own_mc, offset_mk, max(0, quiet_ms), max(0, missed_ms)]

    def review(self, view: View, minute: int, target_mc: int) -> int:
        physics = self.guard.physics
        sink_mc, view.no_heat = view.sink_mc, physics.no_heat
        # The heater's own heat now leads the air, unless that probe has left the heat sink.
        if self.frost and sink_mc is not None:
            alarms = physics.alarms
            alarmed = faults.HEAT_WITHOUT_RISE in alarms or faults.PROBES_DISAGREE in alarms
            if not alarmed or self.guard.main.calm_ms >= _CALM_MS:
                sink_mc = max(sink_mc - _LEAD_MAX_MK, physics.air_mc or 0)
        self.frost = sink_mc is not None and sink_mc < SECOND_FROST_MC + 1000 * self.frost
        if view.settings["remote_probe"]:
            from hypocaust_firmware.control import remote_probe

            self._remote = self._remote or remote_probe.RemoteProbe(view.now_ms, self._remote_kept)
            heard = self._remote.review(view, self._remote_mc)
            self.alarms = () if heard else (faults.REMOTE_PROBE_LOST,)
            self._remote_kept = self._remote.remember()
        else:
            self._remote, self._remote_kept, self.alarms, view.offset_mk = None, [], (), 0
        self._remote_mc = None
        return target_mc

    def overrule(self, view: View, demand: Demand, target_mc: int) -> None:
        temp_mc, config = view.temp_mc, self.config
        if self._limited:
            if temp_mc > view.target_mc + _OVER_MK:
                demand.pause()
            over_mk = temp_mc - max(view.target_mc, target_mc)  # an open window is no ceiling
            if over_mk > _OVER_MK:
                self.over = int(config.idle_w > 0 or view.boards_w > 0 or self.over)
                # Boards that wait with paused work still give heat, and a stop would cut them.
                hot = over_mk > _FAR_OVER_MK and temp_mc >= config.trip_mc - _NEAR_TRIP_MK
                if hot and not view.alone:
                    self.over *= CUT
            elif over_mk < _OVER_MK // 2:
                self.over = 0
        else:  # only a site's cap sets it, afresh at each step
            self.over = 0
        short_mk = self.least_mc - (temp_mc - view.offset_mk if view.offset_mk > 0 else temp_mc)
        if view.alone and not config.resistance_w:  # the line is all or nothing
            short_mk, demand.fill = max(short_mk, view.target_mc - temp_mc), 0
        if self.guard.physics.trying:
            short_mk = _OVER_MK
        if (short_mk > 0 or self.insisting or self.frost) and self.back_up(demand, short_mk):
            self.over = 0
            self.fill(demand)
        elif demand.resistance and view.no_heat:
            self.fill(demand)
