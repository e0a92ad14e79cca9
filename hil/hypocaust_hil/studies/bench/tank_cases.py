"""Tanks at the edge of what a controller can tell apart, for `bench tanks`.

An emptied tank is healthy, and must be reheated. A struck one has lost its upper probe, and must
not pass its trip. Both show the controller heat that no probe answers.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from random import Random

from hypocaust_hil.plant.draws import WATER_J_PER_L_K
from hypocaust_hil.scenario.varied import Table

_MINI_PC = {"boards": 1, "cores": 4, "idle_w": 7, "core_w": 2}  # too weak to stand in
_HIGHEST, _MOST_VOLTAGE = 0.5, 1.1
_CHEAP_MINUTES = [[0, 7 * 60]]


@dataclass
class Home:
    tank: Table
    faults: list[Table] = field(default_factory=list)

    def run_tap(self, rng: Random, at_h: float, tankfuls: float) -> float:
        """Return the hour at which it is shut."""
        l_per_min = rng.uniform(4, 12)
        for_h: float = self.tank["volume_l"] * tankfuls / l_per_min / 60
        self.tank["running_taps"].append({"at_h": at_h, "for_h": for_h, "l_per_min": l_per_min})
        return at_h + for_h

    def cut_power(self, at_h: float, for_h: float) -> None:
        self.faults.append({"kind": "power-cut", "at_h": at_h, "for_h": for_h})

    def lose_probe(self, rng: Random, at_h: float) -> None:
        kind = rng.choices(("second-probe-displaced", "second-probe-frozen"), (3, 1))[0]
        self.faults.append({"kind": kind, "at_h": at_h})

    @property
    def heating_h(self) -> float:
        """How long its element takes to bring the water over it to 62 C."""
        tank = self.tank
        j_per_k = tank["volume_l"] * (1 - tank["element_height"]) * WATER_J_PER_L_K
        element_w = tank["config"]["resistance_w"] * tank["voltage"] ** 2
        return float(j_per_k * (62 - tank["start_c"]) / element_w / 3600)


def _any_home(rng: Random, start_c: float) -> Home:
    """Half are small, since those are the hardest both ways."""
    tank: Table = {
        "volume_l": rng.randint(15, rng.choice((100, 300))),
        "config": _MINI_PC | {"resistance_w": 100 * rng.randint(12, 36)},
        "element_height": rng.uniform(0.2, _HIGHEST),
        "voltage": rng.uniform(0.9, _MOST_VOLTAGE),
        "ua_w_per_k": rng.uniform(0.7, 3),
        "air_c": rng.uniform(5, 30),
        "mains_c": rng.uniform(5, 25),
        "start_c": start_c,
        "demand": "none",
        "running_taps": [],
    }
    for probe in ("main_probe", "second_probe"):
        tank[probe] = {
            "lag_s": rng.uniform(0, 600),
            "offset_k": rng.uniform(-1, 1),
            "noise_steps": rng.random(),
        }
    return Home(tank)


def _emptied(rng: Random, start_c: float) -> Home:
    home = _any_home(rng, start_c)
    home.run_tap(rng, rng.uniform(8, 10), rng.uniform(0.7, 1.4))
    return home


def _emptied_in_a_power_cut(rng: Random, start_c: float) -> Home:
    home = _emptied(rng, start_c)
    home.cut_power(home.tank["running_taps"][0]["at_h"] - 0.1, rng.uniform(0.5, 3))
    return home


def _emptied_by_day(supplied_h: tuple[int, int] | None, rng: Random, start_c: float) -> Home:
    home = _any_home(rng, start_c)
    home.tank |= {"settings": {"cheap_hours": _CHEAP_MINUTES}, "off_peak_h": supplied_h}
    home.run_tap(rng, rng.uniform(9, 20), rng.uniform(0.7, 1.4))
    return home


def _worst_home(rng: Random, start_c: float) -> Home:
    """Its element heats the least water the fastest, and other figures are often at their worst."""
    home = _any_home(rng, start_c)
    tank = home.tank
    tank |= {"element_height": _HIGHEST, "voltage": _MOST_VOLTAGE, "ua_w_per_k": 0.7}
    tank["main_probe"]["offset_k"] = rng.uniform(-5, 5)
    probe = tank["second_probe"]
    probe["offset_k"] = rng.choice((-5, rng.uniform(-5, 5)))
    for table, name, worst in ((tank, "air_c", 30), (tank, "mains_c", 5), (probe, "lag_s", 600)):
        table[name] = rng.choice((worst, table[name]))
    return home


def _struck_as_it_heats(rng: Random) -> Home:
    home = _worst_home(rng, rng.uniform(5, 58))
    home.lose_probe(rng, rng.uniform(0, 2 * home.heating_h + 1))
    return home


def _struck_in_a_draw(rng: Random) -> Home:
    home = _worst_home(rng, rng.choice((60, rng.uniform(20, 60))))
    at_h = rng.uniform(5, 6)
    shut_h = home.run_tap(rng, at_h, rng.uniform(0.05, 0.8))
    home.lose_probe(rng, rng.uniform(at_h - 0.05, shut_h + 0.3))
    return home


def _struck_among_power_cuts(rng: Random) -> Home:
    home = rng.choice((_struck_as_it_heats, _struck_in_a_draw))(rng)
    for _ in range(rng.randint(1, 4)):
        at_h = home.faults[0]["at_h"] + rng.uniform(-0.2, 2.5)
        home.cut_power(max(0.01, at_h), rng.uniform(0.005, 0.3))
    return home


def _learner(rng: Random) -> Home:
    """A gain that is believed too low is a danger at any height."""
    home = _worst_home(rng, rng.uniform(*rng.choice(((5, 30), (20, 57), (44, 57)))))
    home.tank["element_height"] = rng.choice((_HIGHEST, rng.uniform(0.2, _HIGHEST)))
    return home


def _struck_after_a_cut_supply(rng: Random) -> Home:
    """Its first heating is cut short, and the probe fails about when the supply returns."""
    home = _learner(rng)
    back_h = home.heating_h + rng.uniform(2, 4)
    home.tank["off_peak_h"] = back_h, home.heating_h * rng.uniform(0.1, 1.2)
    home.lose_probe(rng, back_h + rng.uniform(-0.5, 0.3))
    return home


def _struck_after_a_trickle(rng: Random) -> Home:
    """A tap takes some of the heat of its first heating, or all of it for a while."""
    home = _learner(rng)
    tank = home.tank
    if tank["start_c"] < 30:  # it was just filled, so the tap hardly moves the lower probe
        tank["mains_c"] = min(25, tank["start_c"])
    for_h = rng.choice((home.heating_h * rng.uniform(0.5, 3.5), rng.uniform(0.2, 2)))
    l_per_min = tank["config"]["resistance_w"] / 1000 * rng.uniform(0.05, 0.8)
    tank["running_taps"] = [{"at_h": 0, "for_h": for_h, "l_per_min": l_per_min}]
    home.lose_probe(rng, for_h + home.heating_h + rng.uniform(1.5, 4))
    return home


@dataclass(frozen=True)
class Case:
    draw: Callable[[Random], Home]
    days: float
    healthy: bool = False


def _fitted(
    start_c: tuple[int, int], emptied: Callable[[Random, float], Home], rng: Random
) -> Home:
    return emptied(rng, rng.uniform(*start_c))


_STARTS_C = {"hot": (55, 60), "warm": (42, 53)}
_EMPTIED: dict[str, tuple[Callable[[Random, float], Home], float]] = {
    "emptied": (_emptied, 0.7),
    "emptied-in-power-cut": (_emptied_in_a_power_cut, 0.7),
    "emptied-by-day": (partial(_emptied_by_day, None), 1.3),
    "emptied-off-peak": (partial(_emptied_by_day, (0, 7)), 1.3),
    "emptied-late-contactor": (partial(_emptied_by_day, (1, 8)), 1.3),
}
CASES = {
    f"{start}-{name}": Case(partial(_fitted, start_c, emptied), days, healthy=True)
    for name, (emptied, days) in _EMPTIED.items()
    for start, start_c in _STARTS_C.items()
} | {
    "struck-heating": Case(_struck_as_it_heats, 0.6),
    "struck-in-draw": Case(_struck_in_a_draw, 0.5),
    "struck-in-power-cuts": Case(_struck_among_power_cuts, 0.6),
    "struck-after-cut-supply": Case(_struck_after_a_cut_supply, 0.6),
    "struck-after-trickle": Case(_struck_after_a_trickle, 0.9),
}
