"""Keeping to a share of the site's power cap. Only a heater that has been given one loads this."""

from hypocaust_firmware.config import Config
from hypocaust_firmware.control.base import Demand, View
from hypocaust_firmware.control.power import boards_w, core_w, speed_pm, wish_w
from hypocaust_firmware.control.rules import CUT, Rules
from hypocaust_firmware.wire.fields import NO_CLASS

_STAGGER_S = 270
_SETTLE_MS = 20_000  # for agents, or a meter, to report what a slower speed draws
_BLIP_MS = 3000  # a board that has just booted runs flat out until it hears its throttle
_RELAX_MS = 1_800_000
_DOUBT_MAX = 30
_REFUSED_MS = 1_800_000  # three turns, so that boards are not started for a short wait
_HOT_MC = 50_000
_STARVED_MS = 900_000  # longer than a turn, so boards are not shut down for each
# The boards' turn pays for their start. The element's is enough to show whether it has come back.
_BOARDS_TURN_MS, _ELEMENT_TURN_MS = 5_400_000, 2_700_000


def _patience_ms(config: Config) -> int:
    """How long a share outlives its lease, so that a building's heaters start one by one."""
    turn = 0
    for byte in config.id.encode():
        turn = (turn + byte) * 103 % _STAGGER_S
    return (30 + turn) * 1000


class Cap:
    """Plans by the installer's figures, and corrects them by the watts that are reported."""

    def __init__(self, config: Config) -> None:
        self._config = config
        self._doubt = 1.0  # a busy core is taken to draw this many times what is believed
        self._left_w = self._settled_ms = self._speed_pm = 0  # as of the last tick
        self._over = False
        self._granted_w: int | None = 0  # after a power cut, nothing until the site speaks
        self.share_w: int | None = 0  # the same, or the part of an earlier one that is still held
        self.asked_w = (0, 0)  # what the heater wanted and needed, before the cap
        self._until_ms = self._refused_ms = self._starved_ms = self._dead_ms = self._booted_ms = 0

    def keep_to_share(self, view: View, demand: Demand, rules: Rules) -> object:
        """Hold the demand to the share while there is one. The site must hear what this returns."""
        config = self._config
        if view.cap_w is not None:
            self._granted_w, self._until_ms = view.cap_w, 0
        elif not self._until_ms:
            self._until_ms = view.now_ms + _patience_ms(config)
        elif view.now_ms >= self._until_ms:
            self._granted_w = None
        self.asked_w = wish_w(config, view, demand)
        self.share_w = cap_w = self._granted_w
        if cap_w is None:
            return self.asked_w
        if demand.resistance:
            self._stand_in(cap_w, view, demand, rules)
            self._give_way(cap_w, view, demand)
        self._dead_ms *= view.no_heat
        self._keep_to(cap_w, view, demand)
        self.share_w = max(cap_w, self._mind_idle_boards(cap_w, view, demand, rules))
        # The site hands power on only once it hears that this heater has let go of it.
        return self.share_w, self.asked_w, max(0, view.boards_w - cap_w) // 10

    def _mind_idle_boards(self, cap_w: int, view: View, demand: Demand, rules: Rules) -> int:
        """Even paused boards draw power. Return that of those which may be booting, unheard."""
        config = self._config
        idle_w = config.idle_w * config.boards
        if demand.resistance and cap_w < config.resistance_w + idle_w:
            rules.over = CUT
        starved = cap_w < idle_w and not max(demand.speed_pm)
        self._starved_ms = min(_STARVED_MS, self._starved_ms + view.step_ms) * starved
        if self._starved_ms >= _STARVED_MS:  # another heater may be waiting for that power
            rules.over = max(1, rules.over)
        unheard = view.boards_w < idle_w
        if demand.fill and unheard and not rules.over:
            self._booted_ms = view.now_ms + config.board_boot_ms
        return idle_w * (unheard and view.now_ms < self._booted_ms)

    def _stand_in(self, cap_w: int, view: View, demand: Demand, rules: Rules) -> None:
        """The boards fill in for a resistance that never fits, as they do for a dead one."""
        config = self._config
        refused_ms = min(_REFUSED_MS, self._refused_ms + view.step_ms)
        self._refused_ms = refused_ms * (config.resistance_w > cap_w)
        short = rules.insisting or (view.upper_mc or view.temp_mc) < _HOT_MC
        if self._refused_ms >= _REFUSED_MS and short and not rules.over:
            rules.fill(demand)
            self.asked_w = wish_w(config, view, demand)[0], self.asked_w[1]

    def _give_way(self, cap_w: int, view: View, demand: Demand) -> None:
        """An element that seems to give no heat takes turns with boards that it would crowd out.

        If the whole tank is hot, other heaters may have those turns, since comfort needs nothing.
        """
        if not view.no_heat:
            return
        config = self._config
        self._dead_ms = (self._dead_ms + view.step_ms) % (_BOARDS_TURN_MS + _ELEMENT_TURN_MS)
        if self._dead_ms < _BOARDS_TURN_MS:
            wanted_w = boards_w(config, view, demand)
            useful = demand.fill and 10 * wanted_w >= config.resistance_w
            demand.resistance = not useful or cap_w - config.resistance_w >= wanted_w // 2
            if view.temp_mc >= _HOT_MC:
                self.asked_w = self.asked_w[0], 0

    def _keep_to(self, cap_w: int, view: View, demand: Demand) -> None:
        """The resistance comes first if it fits. The boards are slowed to the rest, or paused."""
        config = self._config
        idle_w = config.idle_w * config.boards
        demand.resistance = demand.resistance and config.resistance_w <= cap_w
        # A resistance that has just been refused may still be on, for its relay's dwell.
        left_w = cap_w - (config.resistance_w if demand.resistance else view.resistance_w) - idle_w
        self._learn(view, view.boards_w - idle_w, left_w)
        wanted_w = boards_w(config, view, demand)
        if wanted_w and wanted_w - idle_w > left_w / self._doubt:
            self._slow(max(0, left_w / self._doubt), view, demand)
        self._speed_pm = max(demand.speed_pm)

    def _learn(self, view: View, drawn_w: int, left_w: int) -> None:
        config = self._config
        settled_ms = view.now_ms + _SETTLE_MS
        if left_w < self._left_w:
            self._settled_ms = settled_ms
        self._left_w = left_w
        was_over, self._over = self._over, drawn_w > left_w > 0
        if self._over and not was_over:
            self._settled_ms = max(self._settled_ms, view.now_ms + _BLIP_MS)
        elif self._over:
            if view.now_ms >= self._settled_ms and self._speed_pm:
                # Enough in one step, even if power is only linear in speed.
                over = drawn_w / left_w + 0.01
                slower = min(over, self._speed_pm / config.speed_min_pm)
                doubt = self._doubt * over * slower ** (config.power_exponent - 1)
                self._doubt, self._settled_ms = min(_DOUBT_MAX, doubt), settled_ms
        elif drawn_w < 0.9 * left_w and (self._speed_pm or not view.busy):
            self._doubt -= (self._doubt - 1) * view.step_ms / _RELAX_MS

    def _slow(self, left_w: float, view: View, demand: Demand) -> None:
        config, busy = self._config, view.board_busy
        # Where power is linear in speed, a few fast cores leave room to slow down later.
        slowest_w = core_w(config, config.speed_min_pm)
        each_w = config.core_w if config.power_exponent == 1 else slowest_w
        demand.slots = min(demand.slots, max(1, int(left_w / each_w)))
        # If not all can run even at their slowest, boards with work come first.
        fit, cores, paused, fill = int(left_w / slowest_w), 0, 0, 0
        for board in range(config.boards):
            if cores + busy[board] <= fit:
                cores += busy[board]
            else:
                paused |= 1 << board
        for board in range(0 if view.alone or paused else config.boards):
            spare = config.cores - busy[board]
            if demand.fill >> board & 1 and cores + spare <= fit:
                cores, fill = cores + spare, fill | 1 << board
        if paused or not fit:
            demand.accepts = NO_CLASS
        else:  # leave room for the work that may start on boards that run no filler
            cores = max(cores, demand.slots)
        limit_pm = (speed_pm(config, left_w / max(1, cores)) or config.speed_min_pm) if cores else 0
        demand.fill = fill
        demand.speed_pm = [
            0 if paused >> board & 1 else min(speed, limit_pm)
            for board, speed in enumerate(demand.speed_pm)
        ]
