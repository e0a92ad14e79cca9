"""A cap that admits an element, and little more, leaves nobody cold."""

import numpy as np
import pytest

from tests.support.sim import EachStep, simulate

MINI_PC = {"boards": 1, "cores": 4, "core_w": 2, "idle_w": 7}
SERVERS = {"boards": 4, "cores": 16, "core_w": 8, "idle_w": 45}
WINTER = {"outdoors": {"mean_c": -3}, "night_c": 20}
DEAD = [{"kind": "element-dead", "at_h": 1}]


def coldest_c(cap_kw, tanks=(), rooms=(), days=1.5, **more):
    """Of each tank's top and each room, after the first hours."""
    seen = []

    def note(sim):
        plant = sim.world.plant
        seen.append(np.concatenate([plant.tanks.hottest_c(), plant.rooms.air_c]))

    homes = {"tanks": list(tanks), "rooms": list(rooms), "work": []}
    sites = [{"name": "home", "cap_kw": cap_kw}]
    summary = simulate("homes-ample", [EachStep(note)], days=days, sites=sites, **homes | more)
    assert summary["violations"] == []
    assert not any(heater["board_cuts"] for heater in summary["heaters"])
    return np.min(seen[len(seen) // 4 :], axis=0)


@pytest.mark.parametrize(("cap_kw", "least_c"), [(2.5, 18.5), (2.2, 17.5), (2.02, 16)])
def test_the_idle_boards_of_rooms_do_not_keep_a_tank_from_its_turn(cap_kw, least_c):
    tank_c, *rooms_c = coldest_c(
        cap_kw, [{"occupants": 3, "config": MINI_PC}], [WINTER | {"count": 2}]
    )
    assert tank_c > 45 and min(rooms_c) > least_c


def test_the_boards_get_the_share_of_a_rooms_dead_element():
    [room_c] = coldest_c(1.05, rooms=[WINTER | {"config": {"resistance_w": 1000}}], faults=DEAD)
    assert room_c > 15


def test_the_boards_get_the_share_of_a_tanks_dead_element_until_it_is_mended():
    tank = {"config": SERVERS, "occupants": 2}
    assert coldest_c(2.1, [tank], days=4, faults=DEAD) > 43

    tank |= {"demand": "none", "start_c": 20}
    sites, mended = [{"name": "home", "cap_kw": 2.1}], [DEAD[0] | {"at_h": 0, "for_h": 4}]
    summary = simulate("homes-ample", days=0.4, sites=sites, tanks=[tank], work=[], faults=mended)
    assert summary["energy_kwh"]["resistance"] > 2


def test_a_tank_whose_own_thermostat_is_open_leaves_the_cap_to_a_room():
    tank = {"thermostat_c": 55, "start_c": 54, "demand": "none", "config": MINI_PC, "count": 2}
    assert coldest_c(2.05, [tank], [WINTER])[-1] > 16


def test_a_roomy_cap_costs_a_short_night_none_of_its_heat():
    tank = {"occupants": 1, "off_peak_h": [2, 4], "config": MINI_PC, "settings": {"comfort": 5}}

    def night_kwh(**site):
        sites = [{"name": "home"} | site]
        summary = simulate("homes-ample", days=8, sites=sites, tanks=[tank], work=[])
        return summary["energy_kwh"]["resistance"]

    assert night_kwh(cap_kw=20) == pytest.approx(night_kwh(), rel=0.02)
