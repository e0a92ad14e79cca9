"""Whether a room heater's probes agree with each other and with its power.

Sun and open windows move the air as much as the heater does, so the test is the heat sink's lead
over the air, which follows the power. With the lead that it has learned (room_lead.py), the heat
sink stands in for an air probe that cannot be believed.
"""

from hypocaust_firmware.config import Config
from hypocaust_firmware.safety.physics import Physics
from hypocaust_firmware.safety.probe_watch import LAG_MS, PLAY_MK, ProbeWatch
from hypocaust_firmware.safety.room_lead import OFFSET_MK, SINK_LAG_MS, AirTrend, LeadWatch, believe
from hypocaust_firmware.safety.room_order import REST, Order
from hypocaust_firmware.safety.room_trial import DROPPED, FIRST_LEAD_MK, SURE
from hypocaust_firmware.wire import faults

_HOUR_MS = 3_600_000
_PERSIST_MS = 2_400_000
_KNOWN = 12  # spans
_BUSY_PM, _BUSY_W = 500, 200
_LEAST_MK_PER_W = 20
_QUIET_PM, _FULL_PM = 150, 800
_CHANGED_PM = 300
_STEADY_PM = 80
_SUNNY_MK = 15_000  # a lead without power: sun, or a relay that has welded
_WELDED_MK = 30_000  # more than the sun can give
_COOLING_MK = 200
_ASTRAY_MK = 6000
_STRAINED_MK = 15_000
_MARGIN_MK = 7000  # under where the guard holds all heat back
_PULSE_MK = 12_000  # a shorter pulse is not worth the relay's wear
_LIKELY_MK_PER_W = 100  # at most, for a heat sink that is fit for an element
_MISSED_MK = 1000
_DEAD_MS = 6 * _HOUR_MS


class RoomPhysics(Physics):
    __slots__ = (
        "_air", "_air_pm", "_astray_ms", "_before_pm", "_busy_pm", "_cold_ms", "_config",
        "_dead_ms", "_full_w", "_hot_ms", "_lead_mk", "_order", "_power_pm", "_proving", "_quiet_w",
        "_shown_pm", "_sink", "_sink_pm", "_steady_lead_mk", "_steady_ms", "_steady_pm",
        "_strained", "_trend", "_vouched_mk", "_watch", "_weak",
    )  # fmt: skip

    period_ms = 290_000  # so that ticks of about a minute make it five

    def __init__(self, config: Config, air: ProbeWatch, sink: ProbeWatch) -> None:
        super().__init__()
        self._config, self._air, self._sink = config, air, sink
        # An element takes the power past 1000, but its heat sink is not made for tiny boards.
        boards_w, element_w = config.boards * config.board_w, config.resistance_w
        share_w = min(FIRST_LEAD_MK // _LIKELY_MK_PER_W, (boards_w + element_w) // 5)
        self._full_w = max(boards_w, share_w, min(_BUSY_W, element_w // 2))
        self._quiet_w = self._full_w * _QUIET_PM // 1000 + 3 * config.idle_w * config.boards // 2
        busy_w = min(_BUSY_W, (boards_w + element_w) * _BUSY_PM // 1000)
        self._busy_pm = max(_BUSY_PM, max(busy_w, _BUSY_W // 4) * 1000 // self._full_w)
        # What may be left of the power before a restart, which a failed probe would not show.
        self._before_pm = (boards_w + element_w) * 1000 // self._full_w
        self._strained = self._weak = self.used = False
        self.air_mc = None
        self._unlearn()
        self._power_pm = self._shown_pm = self._air_pm = self._sink_pm = self._steady_pm = 0
        self._lead_mk = self._steady_lead_mk = 0
        self.forget()

    def forget(self) -> None:
        """Someone has seen to the heater, so the evidence against it starts afresh."""
        self._steady_ms = self._astray_ms = self._dead_ms = self.owing = self.element = 0
        self._cold_ms = self._hot_ms = 0
        self.frozen_mc = None
        self.welded = self.isolate = self._proving = self.swapped = self.trying = False
        self._order = Order()
        self._watch.forget()

    def _unlearn(self) -> None:
        self.full_lead_mk, self.offset_mk, self.seen, self.owing = FIRST_LEAD_MK, None, 0, 0
        self._vouched_mk: tuple[int, int] | None = None  # as they were when the air last moved
        self._trend = AirTrend()
        self._watch = LeadWatch(self._air, self._trend, self._config.resistance_w > 0)

    def review(self, span_ms: int, roof_mc: int, supplied: bool | None) -> None:
        air, sink, watch, order = self._air, self._sink, self._watch, self._order
        now_pm = (self.drawn_j + self.boards_j) * 1_000_000 // (self._full_w * span_ms)
        self._power_pm += (now_pm - self._power_pm) * span_ms // (SINK_LAG_MS + span_ms // 2)
        self._find_frozen()
        alarms: tuple[str, ...] = ()
        air_mc = air.plausible_mc if air.fault == faults.PROBE_DISPLACED else air.trusted_mc
        sink_mc = sink.trusted_mc
        self.air_mc = None
        watch.wants_rest = self.closing = False
        read_mk = None if air_mc is None or sink_mc is None else sink_mc - air_mc
        if order.review(span_ms, self, self._power_pm, read_mk):
            self._unlearn()  # what was learned may be of the wrong probes
            self.used = True
        if air.moved_mk or self._vouched_mk is None:
            self._vouched_mk = self.full_lead_mk * (self.seen >= _KNOWN), self.offset_mk or 0
        if sink_mc is not None:
            self._before_pm *= self.offset_mk is not None  # a new heater has no past
            lead_mk = (self.offset_mk or 0) + self.full_lead_mk * self._power_pm // 1000
            self.air_mc = sink_mc - lead_mk
            if air_mc is not None and not self.trying:
                self._trend.follow(span_ms, air_mc)  # even a displaced one tells of a change sooner
                self.air_mc += air_mc - self._trend.lagged_mc
                alarms = self._compare(span_ms, sink_mc - air_mc)
                self._follow_steady_power(span_ms, sink_mc - air_mc)
                if not alarms and (self.offset_mk is None or not self._weak):
                    steady = self._steady_ms >= SINK_LAG_MS
                    watch.review(span_ms, self, self._power_pm, steady, sink_mc)
                    self.air_mc -= watch.left_mk * (self.owing == DROPPED)
                    alarms = (faults.PROBES_DISAGREE,) * (watch.astray and not air.fault)

        # A day without the smallest change is a settled room, or frozen probes. A rest tells which.
        # Where only the heat sink's limit holds the heater back, a flicker is no change.
        if not self._proving:
            self._strained = (sink_mc or 0) >= self._config.sink_trip_mc - _STRAINED_MK
        still_ms = air.calm_ms if self._strained else air.still_ms
        unproven = still_ms >= 24 * _HOUR_MS and now_pm + self._proving > 0
        if still_ms >= 25 * _HOUR_MS and (unproven or sink_mc is None):
            air.doubt(faults.FROZEN_PROBE, 2 * PLAY_MK * self._strained)
        if air.fault == faults.FROZEN_PROBE:  # a liar may have taught the lead and the offset
            lead_mk, self.offset_mk = self._vouched_mk
            self.full_lead_mk = min(lead_mk or self.full_lead_mk, FIRST_LEAD_MK)
        self._proving = unproven and not air.fault
        self.hold_boards = self._proving or watch.wants_rest or order.stage == REST
        if self._config.resistance_w:
            self.element_ms = self._fitting_ms(span_ms) * (not self.hold_boards)

        # Once the boards fill in, nothing more can be told of the element, so it is tried again.
        self._dead_ms = 0 if self.metered and self.drawn_j else self._dead_ms - span_ms
        if self._cold_ms >= _PERSIST_MS and self.driven_j:
            self._dead_ms = _DEAD_MS
        self.no_heat = self._dead_ms > 0
        self.alarms = alarms + (faults.HEAT_WITHOUT_RISE,) * self.no_heat
        self.alarms += (faults.PROBES_DISAGREE,) * (self.swapped or self.trying)
        self.trying = order.stage > 0
        if self.trying:  # any doubt was of the other probe
            believe(air)
        # It may be a cellar, so it is free to heat, which would show.
        self.alarms += (faults.FROZEN_PROBE,) * (min(air.still_ms, sink.still_ms) >= 48 * _HOUR_MS)

    def _fitting_ms(self, span_ms: int) -> int:
        """How long the element may heat from now. The heat sink's probe may be slow, or lost."""
        config, full_w, power_pm = self._config, self._full_w, self._power_pm
        self._shown_pm += (power_pm - self._shown_pm) * span_ms // (LAG_MS + span_ms // 2)
        lead_mk = likely_mk = self.full_lead_mk
        sink_mc, slope_mk = self._sink.trusted_mc or 0, 0
        stuck = self._sink.still_ms >= LAG_MS  # so it may have taught a young lead wrongly
        if self.seen < (SURE if stuck else _KNOWN) or self._order.stage:
            likely_mk = _LIKELY_MK_PER_W * full_w
            lead_mk, slope_mk = max(FIRST_LEAD_MK, likely_mk), 3 * self._sink.lead_mk // 2
        elif self._weak or self._sink.trusted_mc is None:  # no probe corrects it
            likely_mk += lead_mk // 8
        air_mc, limit_mc = self._air.trusted_mc or 0, config.sink_trip_mc - _MARGIN_MK
        most_pm = (limit_mc - air_mc) * 1000 // max(1, likely_mk)
        self._before_pm = min(self._before_pm, most_pm) * SINK_LAG_MS // (SINK_LAG_MS + span_ms)
        if sink_mc + slope_mk >= limit_mc:
            return 0
        by_probe_mc = sink_mc + lead_mk * max(0, power_pm - self._shown_pm) // 1000
        by_air_mc = 0
        if config.second_probe or self.offset_mk is not None:  # it has a probe on its heat sink
            power_pm += self._before_pm
            by_air_mc = air_mc + likely_mk * power_pm // 1000
        left_mk = limit_mc - max(by_probe_mc, by_air_mc)
        next_pm = (self.boards_j * 1000 // span_ms + config.resistance_w) * 1000 // full_w
        step_mk = lead_mk * (next_pm - power_pm) // 1000 * self.period_ms // SINK_LAG_MS
        if step_mk < left_mk:
            return self.period_ms
        return self.period_ms * left_mk // step_mk if left_mk >= _PULSE_MK else 0

    def _find_frozen(self) -> None:
        air, sink, power_pm = self._air, self._sink, self._power_pm
        if self.frozen_mc is not None and air.trusted_mc is not None:
            if abs(air.trusted_mc - self.frozen_mc) <= 2 * PLAY_MK:
                air.doubt(faults.FROZEN_PROBE, 2 * PLAY_MK)
            self.frozen_mc = None
        if not sink.calm_ms:
            self._sink_pm = power_pm
        elif sink.still_ms >= _PERSIST_MS and abs(power_pm - self._sink_pm) >= _CHANGED_PM:
            sink.doubt(faults.FROZEN_PROBE, 0)
        # Good control holds the air within a step or two, but not through a large change of power.
        if air.still_ms < _PERSIST_MS:
            self._air_pm = power_pm
        elif min(2, abs(power_pm - self._air_pm) // _CHANGED_PM) * air.still_ms >= 6 * _HOUR_MS:
            air.doubt(faults.FROZEN_PROBE, 0)
        # The heat sink follows the air at any power, and at rest nothing else moves it far.
        sink.missed_mk += air.moved_mk
        air.missed_mk = (air.missed_mk + sink.moved_mk) * (power_pm < _STEADY_PM // 8)
        for probe in (air, sink):
            if probe.still_ms >= 6 * _HOUR_MS and abs(probe.missed_mk) >= _MISSED_MK:
                probe.doubt(faults.FROZEN_PROBE, 0)

    def _compare(self, span_ms: int, lead_mk: int) -> tuple[str, ...]:
        power_pm, before_mk, self._lead_mk = self._power_pm, self._lead_mk, lead_mk
        gain_mk = lead_mk - max(0, self.offset_mk or 0)
        cold = gain_mk < 2000 and (power_pm >= self._busy_pm or self.driven_j > 0)
        # Beside working boards, a dead element only makes the lead far too small.
        if self.driven_j and self.seen >= SURE:
            due_mk = self.full_lead_mk * power_pm // 1000
            cold |= gain_mk < min(due_mk - _SUNNY_MK, 3 * due_mk // 5)
        # No heat sink sheds its heat with so little lead, so this must not be learned.
        power_w = power_pm * self._full_w // 1000
        self._weak = cold or (power_w >= _BUSY_W // 2 and gain_mk < _LEAST_MK_PER_W * power_w)
        self._weak |= self.seen < SURE and self.driven_j > 0 and self._sink.still_ms > span_ms
        self._cold_ms = self._cold_ms + span_ms if cold else 0
        quiet = (self.most_j + self.driven_j) * 1000 <= self._quiet_w * span_ms
        idle_mk = FIRST_LEAD_MK * min(power_pm, _QUIET_PM) // 1000
        hot = quiet and gain_mk >= _SUNNY_MK + idle_mk and lead_mk > before_mk - _COOLING_MK
        self._hot_ms = self._hot_ms + span_ms if hot else 0

        self.isolate = self._hot_ms >= _PERSIST_MS
        unseen = self._config.resistance_w > 0 and not self.metered
        # What it gains once its probe has felt the open contactor is not the relay's doing.
        unseen &= self._hot_ms < _PERSIST_MS + LAG_MS
        self.welded = self.isolate and lead_mk >= _WELDED_MK and unseen
        if self.isolate:
            return (faults.RISE_WITHOUT_HEAT,)
        still = max(self._air.still_ms, self._sink.still_ms) >= 3 * _HOUR_MS
        if self._order.suspect(span_ms, self, power_pm, lead_mk, still):
            return (faults.PROBES_DISAGREE,)
        return (faults.HEAT_WITHOUT_RISE,) * (self._cold_ms >= _PERSIST_MS)

    def _follow_steady_power(self, span_ms: int, lead_mk: int) -> None:
        """Under a steady power the lead is steady too, but for sun on one of the probes."""
        air = self._air
        self._steady_ms += span_ms
        if abs(self._power_pm - self._steady_pm) > _STEADY_PM:
            self._steady_pm, self._steady_ms = self._power_pm, 0
        level_mk = lead_mk - FIRST_LEAD_MK * self._power_pm // 1000  # which a drift of power leaves
        if self._steady_ms < _HOUR_MS or air.moved_mk:
            self._steady_lead_mk = level_mk
        grown_mk, offset_mk = level_mk - self._steady_lead_mk, max(-OFFSET_MK, self.offset_mk or 0)
        # A lead that falls back to what is due has only lost the sun.
        if grown_mk < 0:
            due_mk = min(self.full_lead_mk, FIRST_LEAD_MK) * self._power_pm // 1000
            grown_mk = min(-grown_mk, 2 * (offset_mk + due_mk - lead_mk))
        elif self._power_pm >= _FULL_PM and air.calm_ms > self._steady_ms:
            grown_mk *= 3  # the probe did not feel this power come on, either
        self._astray_ms = self._astray_ms + span_ms if grown_mk >= _ASTRAY_MK else 0
        if self._astray_ms >= _HOUR_MS and air.calm_ms >= 2 * _HOUR_MS:
            air.doubt(faults.FROZEN_PROBE, 2 * PLAY_MK)
            self._steady_ms = 0
