"""A fortnight in a small heap, from just before the ticks wrap, with daily outages."""

import ast
from pathlib import Path

import pytest

import hypocaust_firmware
from hypocaust_firmware.drivers.records import Records
from hypocaust_hil.rig.targets import Interpreter
from tests.support.home import DAY, MONDAY_S, Home, daily

HEAP_KB = 164  # the rig's fakes share it; on a board those modules are in ROM
DAYS = 14
OUTAGES = ("down", "silent", "stalled", "no-wifi")
WEEK = [[31, 360, 20_000], [31, 1320, 16_000], [96, 480, 21_000], [96, 1380, 16_000]]


def outage(heater, kind, seconds):
    wifi = heater.bench.wifi
    if kind == "no-wifi":
        heater.bench.wifi = None
    else:
        heater.rig.broker.state = kind
    heater.run(seconds)
    heater.bench.wifi, heater.rig.broker.state = wifi, "up"


@pytest.mark.timeout(900)
@pytest.mark.parametrize("kind", ["tank", "room"])
def test_fourteen_days_fit_the_heap_and_lose_no_time_or_energy(heater, kind):
    settings = {"time_zone": "CET-1CEST,M3.5.0,M10.5.0/3"}
    settings |= {"schedule": WEEK} if kind == "room" else {"cheap_hours": [[60, 360]]}
    periods = {"tick_ms": 60_000, "renew_ms": 300_000, "report_ms": 300_000}
    home = heater(
        kind, control="adaptive", settings=settings, target=Interpreter(HEAP_KB), **periods
    )
    free = []
    for day in range(DAYS):
        for hours, litres in ((7, 60), (6, 10), (7, 90)):
            home.run(hours * 3600)
            if kind == "tank":
                home.vessel.draw(litres)
            home.send("board/0/load", {"board": 0, "busy": 0, "power_w": 0, "queued_ms": day})
        outage(home, OUTAGES[day % len(OUTAGES)], 3 * 3600)
        home.run(600)
        prices = {"start_s": home.rig.unix_s + int(home.now_s), "step_s": 3600}
        home.send("tariff", prices | {"prices": [9000 + 100 * hour for hour in range(48)]})
        assert home.set(comfort=2 + day % 2)["applied"]
        home.run(86_400 * (day + 1) - home.now_s)
        assert not home.rig.crashes
        free.append(home.rig.free_bytes())
    print("free bytes at each midnight:", free)
    assert home.faults == ["board-silent"] * (kind == "room")  # which restarts a board that is mute
    # A message in flight can only lower a reading, so the best of several days is compared.
    assert max(free[-5:]) > max(free[2:6]) - 1024

    home.heard.clear()
    home.until(lambda: home.pull, 600)
    assert (home.pull["boot"], home.pull["uptime_s"]) == (1, home.now_s)
    assert home.pull["resistance_j"] == home.vessel.resistance_j
    assert home.vessel.resistance_j + home.vessel.boards_j > 2**24  # past a single float's integers
    assert Records(str(home.rig.target.flash / "data")).load("totals")["boot"] == 1


def test_time_and_energy_never_pass_through_a_float():
    """The unix port has doubles, which would hide what a board's single floats lose."""
    package = Path(hypocaust_firmware.__file__).parent
    paths = [*package.glob("*.py"), *package.glob("safety/*.py"), *package.glob("drivers/*.py")]
    for path in paths:
        if path.name == "ntc.py":  # temperatures, which need five digits
            continue
        for line in ast.walk(ast.parse(path.read_text())):
            if isinstance(
                line, ast.Assign | ast.AugAssign | ast.AnnAssign | ast.Return | ast.Compare
            ):
                for node in ast.walk(line):
                    floating = isinstance(node, ast.Constant) and isinstance(node.value, float)
                    assert not floating and not isinstance(node, ast.Div), f"{path}:{line.lineno}"


class Aged(Home):
    """A home whose controller has run, and counted, since long ago."""

    def __init__(self, kind, days, **options):
        self._days = days
        super().__init__(kind, **options)
        self.controller.set_clock(self.now_ms, MONDAY_S + days * DAY)
        self.step()
        totals = self.controller.totals
        totals.resistance_mj = totals.boards_mj = totals.standby_mj = 1000 * days * DAY

    @property
    def now_ms(self):
        return super().now_ms + 1000 * DAY * self._days


@pytest.mark.parametrize("control", ["adaptive", "defab", "qarnot"])
@pytest.mark.parametrize("kind", ["tank", "room"])
def test_no_control_puts_a_clock_or_a_total_into_a_float(kind, control):
    """Past 2**53 a double is as coarse as a board's single float is past 2**24."""

    def day(days):
        settings = {"schedule": WEEK} if kind == "room" else {"cheap_hours": [[60, 360]]}
        options = {"settings": settings, "control": control, "draws": daily((7, 60), (20, 90))}
        home = Aged(kind, days, work=3, tick_ms=59_000, **options)
        seen = home.run(DAY, lambda: (home.resistance_w, home.boards_w, home.demand.energy_j))
        return seen, [home.pull[name] - days * DAY for name in ("resistance_j", "boards_j")]

    assert day(7 * 2**60) == day(7 * 2**10)
