"""The room against the closed-form solution of its three equations."""

import numpy as np
import pytest

from hypocaust_hil.plant.rooms import Rooms, RoomSpec


def closed_form(watts, outdoor_c, t_s):
    """Heater, air and walls: the steady state plus three decaying modes."""
    conductance = np.array([[12, -12, 0], [-12, 12 + 150 + 6, -150], [0, -150, 150 + 12]])
    steady = np.linalg.solve(conductance, [watts, 6 * outdoor_c, 12 * outdoor_c])
    rates, modes = np.linalg.eig(-conductance / np.array([[22_500], [400_000], [2_500_000]]))
    return steady + modes @ (np.linalg.solve(modes, 18 - steady) * np.exp(rates * t_s))


def run(rooms, watts, seconds, dt_s=30):
    for _ in range(seconds // dt_s):
        rooms.step(dt_s, np.full(len(rooms.specs), float(watts * dt_s)), 5)
    return rooms


@pytest.mark.parametrize(("dt_s", "seconds"), [(1, 3600), (30, 86_400), (86_400, 30 * 86_400)])
def test_the_room_matches_its_closed_form(dt_s, seconds):
    rooms = run(Rooms([RoomSpec()]), 300, seconds, dt_s)
    found = [rooms.sink_c[0], rooms.air_c[0], rooms.walls_c[0]]
    assert found == pytest.approx(closed_form(300, 5, seconds), abs=1e-6)


def test_an_open_window_cools_only_its_own_room_until_it_is_shut():
    rooms = Rooms([RoomSpec(), RoomSpec()])
    rooms.set_window(1, True)
    run(rooms, 230, 3600)
    assert rooms.air_c[0] == pytest.approx(closed_form(230, 5, 3600)[1])
    assert rooms.air_c[1] - rooms.air_c[0] == pytest.approx(-3, abs=0.5)
    rooms.set_window(1, False)
    assert np.ptp(run(rooms, 230, 4 * 3600).air_c) < 1


def test_energy_balances_in_unlike_rooms():
    rooms = Rooms([RoomSpec(), RoomSpec(walls_j_per_k=1e6, start_c=2), RoomSpec()])
    before_j = rooms.stored_j()
    rooms.set_window(2, True)
    run(rooms, 400, 43_200)
    assert rooms.stored_j() - before_j == pytest.approx(rooms.heat_in_j - rooms.lost_j, abs=0.01)


def test_probes_read_air_then_heat_sink_in_sixteenths():
    (air,), (sink,) = run(Rooms([RoomSpec()]), 500, 7200).probes_mc()
    sink_c, air_c, _ = closed_form(500, 5, 7200)
    assert (air, sink) == (int(round(air_c * 16) * 62.5), int(round(sink_c * 16) * 62.5))


def test_a_fleet_may_have_no_rooms():
    assert run(Rooms([]), 0, 60).probes_mc() == ([], [])
