"""One controller on CPython with its tank or room, and boards that obey it at once. No site."""

import itertools

from hypocaust_firmware.wire.fields import NO_CLASS
from hypocaust_hil.plant.draws import Draw
from hypocaust_hil.plant.heater import HeaterSpec
from hypocaust_hil.plant.plant import Plant
from hypocaust_hil.plant.rooms import RoomSpec
from hypocaust_hil.plant.tanks import TankSpec
from hypocaust_hil.plant.traits import RoomTraits, TankTraits
from hypocaust_hil.sim.driver import CoreDriver

MONDAY_S = 1_767_571_200  # 5 January 2026, 00:00 UTC
HOUR, DAY = 3600, 86_400


def tap(at_s, litres):
    return Draw(at_s, 6 * litres, litres)


def daily(*hours_and_litres):
    for day in itertools.count():
        yield from (tap(day * DAY + hour * HOUR, litres) for hour, litres in hours_and_litres)


class Home:
    """`work` is how many cores could be given work. `stuck` cores hold work that never ends.

    `plant` holds fields of TankSpec or RoomSpec; or else `traits` holds keys as a scenario does.
    """

    def __init__(
        self,
        kind,
        settings=None,
        *,
        draws=(),
        plant=None,
        traits=None,
        work=0,
        unix_s=MONDAY_S,
        **config,
    ):
        values = {"id": kind, "kind": kind, "tick_ms": 60_000, "board_sleep_ms": 0}
        values |= {"renew_ms": 300_000, "report_ms": 300_000} | config
        self.sent = {"pull": [], "throttle": [], "settings": []}
        self.driver = CoreDriver(values, settings or {}, lambda to, m: self.sent[to].append(m))
        self.config = self.driver.config
        tank = kind == "tank"
        if traits:
            spec = HeaterSpec.of(self.config, (TankTraits if tank else RoomTraits)(**traits), draws)
        else:
            spec = HeaterSpec(self.config, (TankSpec if tank else RoomSpec)(**plant or {}), draws)
        self.whole = Plant([spec], day_s=(unix_s or 0) % DAY)
        self.heater = self.whole.heaters[0]
        self.plant = self.whole.tanks if tank else self.whole.rooms
        self.work, self.stuck, self.outdoor_c = work, 0, 5
        self.probes = lambda main_mc, other_mc: (main_mc, other_mc)
        self.now_s = self.boards_w = self.resistance_w = 0
        self.kwh = {"work": 0, "filler": 0, "resistance": 0}
        self._unix_s, self._ids = unix_s, itertools.count()
        self.boot()

    def boot(self, dark_s=0):
        """Only the flash is kept, and the plant stands still while it is dark."""
        self._booted_s = self.now_s
        self._unix_s = self._unix_s and self._unix_s + dark_s
        self.driver.boot((self._unix_s or 0) + self.now_s)
        self.controller = self.driver.controller
        if self._unix_s is None:
            self.controller._clock = None
        self.view, self.demand = self.controller.view, self.controller.demand

    @property
    def now_ms(self):
        return 1000 * (self.now_s - self._booted_s)

    @property
    def unix_s(self):
        return self._unix_s + self.now_s

    @property
    def pull(self):
        return self.sent["pull"][-1]

    @property
    def temp_c(self):
        """The air, or the water at the lower probe."""
        return self.plant.probes_mc()[0][0] / 1000

    def strike(self, kind, begins=True):
        self.whole.strike(self.whole.now_ms, 0, kind, begins)

    def hear(self, leaf, **message):
        self.driver.hear(self.now_ms, leaf, message)

    def set(self, **changes):
        self.hear("set", id=str(next(self._ids)), expires_s=2**40, changes=changes)
        assert self.sent["settings"][-1]["answer"]["applied"]
        self.step()

    def step(self):
        tank, step_s = self.config.tank, self.config.tick_ms // 1000
        main_mc, other_mc = self.probes(*(each[0] for each in self.whole.probes.readings_mc))
        others = (other_mc, None) if tank else (None, other_mc)
        outputs = self.driver.tick(self.now_ms, main_mc, *others)
        self.heater.drive(self.whole.now_ms, outputs)
        self.resistance_w = self.heater.resistance_w
        self.kwh["resistance"] += self.resistance_w * step_s / 3.6e6
        self._obey(step_s)
        self.heater.set_boards_w(self.whole.now_ms, self.boards_w)
        self.whole.advance(self.whole.now_ms + 1000 * step_s, self.outdoor_c)
        for _, temp_mc in self.whole.reports_mc:
            self.hear("probe", temp_mc=temp_mc)
        self.now_s += step_s

    def _obey(self, step_s):
        config, demand = self.config, self.demand
        left = max(self.stuck, 0 if demand.accepts == NO_CLASS else min(self.work, demand.slots))
        self.boards_w = 0
        for board, speed_pm in enumerate(demand.speed_pm):
            busy = min(left, config.cores)
            filling = (config.cores - busy) * (demand.fill >> board & 1)
            left -= busy
            core_w = config.core_w * (speed_pm / 1000) ** config.power_exponent
            self.kwh["work"] += busy * core_w * step_s / 3.6e6
            self.kwh["filler"] += filling * core_w * step_s / 3.6e6
            power_w = round((busy + filling) * core_w + (config.idle_w if busy or filling else 0))
            self.boards_w += power_w
            self.hear("load", board=board, busy=busy, power_w=power_w)

    def run(self, seconds, watch=lambda: None):
        """Returns what `watch` said after each step."""
        end_s, seen = self.now_s + seconds, []
        while self.now_s < end_s:
            self.step()
            seen.append(watch())
        return seen

    def until(self, condition, within_s):
        """Returns the seconds that it took."""
        start_s = self.now_s
        while not condition():
            assert self.now_s - start_s < within_s, f"still false, at {self.temp_c} C"
            self.step()
        return self.now_s - start_s
