"""A PC that heats its room by a thermometer alone, as `hypocaust heat` does."""

from statistics import fmean

import pytest

from hypocaust.base.errors import BadInput
from tests.support.sim import EachStep, simulate

EVERY_TEN_MINUTES = {"every_s": 600, "change_k": 10}
ONLY_CHANGES = {"change_k": 0.1}


def run(**changes):
    """The summary; and from the fourth hour the air's errors, the pulls and the PC's watts."""
    seen = []

    def watch(sim):
        if sim.clock.elapsed_s > 3 * 3600:
            pc = sim.heaters[0]
            seen.append((abs(sim.world.rooms.air_c[0] - 20), pc.last_pull, pc.boards[0].power_w))

    summary = simulate("spare-pc", [EachStep(watch)], **{"days": 1.5} | changes)
    assert summary["violations"] == []
    return summary, *zip(*seen, strict=True)


@pytest.mark.parametrize("thermometer", [EVERY_TEN_MINUTES, ONLY_CHANGES])
def test_it_holds_the_room_with_under_half_the_error_of_an_on_off_script(thermometer):
    _, errors_k, pulls, _ = run(rooms__0__thermometer=thermometer)
    _, on_off_k, _, on_off_w = run(rooms__0__thermometer=thermometer, control="thermostat")
    assert max(errors_k) < 0.3 and fmean(errors_k) < fmean(on_off_k) / 2
    assert set(on_off_w) == {40, 300}
    assert not any(pull.faults or pull.flat_out for pull in pulls)


@pytest.mark.parametrize("thermometer", [EVERY_TEN_MINUTES, ONLY_CHANGES])
def test_one_that_is_too_small_runs_flat_out_says_so_and_raises_no_fault(thermometer):
    summary, _, pulls, watts = run(rooms__0__thermometer=thermometer, rooms__0__loss_scale=2)
    assert set(watts) == {300} and summary["heaters"][0]["flat_out"]
    assert not any(pull.faults for pull in pulls)


def test_a_thermometer_with_no_change_to_report_from_the_start_raises_no_fault():
    _, errors_k, pulls, _ = run(days=0.5, rooms__0__thermometer={"change_k": 0.5})
    assert max(errors_k) < 0.6 and not any(pull.faults for pull in pulls)


def test_it_is_never_switched_off_however_warm_its_room():
    summary, *_, watts = run(days=0.3, rooms__0__start_c=38)
    assert set(watts) == {40} and summary["heaters"][0]["board_power_ons"] == 1


def test_a_schedule_is_met_by_starting_early():
    night = {"rooms__0__night_c": 18, "rooms__0__from_h": 7, "rooms__0__until_h": 22}
    summary, _, pulls, _ = run(days=2, **night)
    assert summary["comfort"]["room_error_k"] < 0.15
    assert 0.1 < fmean(pull.target_mc == 18_000 for pull in pulls) < 0.3


def test_a_pc_needs_a_thermometer():
    with pytest.raises(BadInput, match="give it a thermometer"):
        simulate("spare-pc", rooms__0__thermometer=None)
