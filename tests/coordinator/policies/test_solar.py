"""`solar` and `round-robin`: where work goes, and when it moves."""

from collections import Counter
from dataclasses import replace
from itertools import product

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import truncnorm

from hypocaust.formats.forecast import Forecast, Slot
from hypocaust.wire.work import AttemptStatus, Ending
from tests.support.cores import START_MS, FleetRig, SiteRig, attempt, file, offer, spec, starts

HOUR_MS = 3_600_000


def sun(*hours):
    """Each is the mean, or the mean and the deviation, of one hour."""
    laws = (each if isinstance(each, tuple) else (each, 0) for each in hours)
    return Forecast(
        [Slot(START_MS + k * HOUR_MS, START_MS + (k + 1) * HOUR_MS, *w) for k, w in enumerate(laws)]
    )


def solar(**forecasts):
    fleet = FleetRig("solar", report_ms=HOUR_MS // 4, silence_ms=9 * HOUR_MS)
    fleet.core.policy.forecasts = forecasts
    return fleet


def sites_of(granted):
    return Counter(site for site, _ in granted)


def test_expected_grid_power_has_the_reference_values():
    assert round(Slot(0, 1, 400, 200).grid_w(500), 5) == 129.43067
    assert round(Slot(0, 1, 100, 300).grid_w(1000), 5) == 720.63473


@pytest.mark.parametrize(("mean_w", "sd_w", "load_w"), [(0, 50, 20), (900, 40, 1000), (50, 900, 9)])
def test_it_is_the_integral_that_it_stands_for(mean_w, sd_w, load_w):
    law, slot = truncnorm(-mean_w / sd_w, float("inf"), mean_w, sd_w), Slot(0, 1, mean_w, sd_w)
    assert slot.grid_w(load_w) == pytest.approx(law.expect(lambda w: load_w - w, ub=load_w))
    assert slot.expected_w == pytest.approx(law.mean())


SITE = st.tuples(st.integers(0, 900), st.integers(0, 400), st.integers(0, 600), st.integers(1, 6))


@given(st.lists(SITE, min_size=2, max_size=4), st.integers(1, 8))
def test_placement_equals_brute_force(sites, instances):
    fleet = solar(**{f"s{k}": sun(site[:2]) for k, site in enumerate(sites)})
    for k, (_, _, load_w, slots) in enumerate(sites):
        fleet.report(offer(slots=slots, mk_per_work_h=0), site=f"s{k}", power_w=load_w)
    placed = sites_of(fleet.submit(spec(instances)))

    def grid_w(counts):
        pairs = zip(sites, counts, strict=True)
        return sum(Slot(0, 1, m, s).grid_w(load_w + 100 * n) for (m, s, load_w, _), n in pairs)

    possible = min(instances, sum(site[3] for site in sites))
    every = product(*(range(site[3] + 1) for site in sites))
    least_w = min(grid_w(counts) for counts in every if sum(counts) == possible)
    assert placed.total() == possible
    assert grid_w([placed[f"s{k}"] for k in range(len(sites))]) == pytest.approx(least_w, abs=1e-6)


def test_a_long_job_goes_where_the_sun_will_be_and_a_large_one_where_it_fits():
    fleet = solar(east=sun(900, 0, 0), west=sun(0, 900, 900))
    fleet.report(offer(slots=9, memory_mb=1000), site="east")
    fleet.report(offer(slots=9), site="west")
    assert sites_of(fleet.submit(spec(work_ms=HOUR_MS // 2))) == {"east": 1}
    assert sites_of(fleet.submit(spec(work_ms=3 * HOUR_MS))) == {"west": 1}
    assert sites_of(fleet.submit(spec(work_ms=HOUR_MS // 2, memory_mb=2000))) == {"west": 1}


def test_sunshine_sends_no_work_to_a_site_that_wants_no_heat():
    fleet = solar(sunny=sun(4000))
    fleet.report(site="sunny")
    fleet.report(offer(), site="dark")
    assert sites_of(fleet.submit(spec(3))) == {"dark": 1}


def test_at_night_the_coldest_heater_wins():
    fleet = solar()
    for site, temp_mc in (("mild", 18_000), ("cold", 15_000), ("warm", 19_000)):
        fleet.report(offer(temp_mc=temp_mc), site=site)
    assert [site for site, _ in fleet.submit(spec(3))] == ["cold", "mild", "warm"]


def clouded_over(instances=1, grace_ms=10_000, memory_mb=500, work_ms=2 * HOUR_MS, spare_w=900):
    """Work has run for a while at a dark site when a sunny one opens."""
    fleet = solar(sunny=sun(*[spare_w] * 3))
    fleet.report(offer(slots=instances), site="dark")
    job = spec(instances, work_ms=work_ms, memory_mb=memory_mb)
    job = replace(job, program=replace(job.program, checkpoint_grace_ms=grace_ms))
    ids = [each.id for _, each in fleet.submit(job)]
    fleet.now_ms += HOUR_MS // 4  # no board is believed to have done more than it had time for
    fleet.report(
        site="dark", held=[AttemptStatus(id, "h", True, HOUR_MS // 4) for id in ids], power_w=100
    )
    fleet.report(offer(slots=9), site="sunny")
    fleet.wait(HOUR_MS // 4)
    return fleet


def test_work_moves_to_the_sun_with_its_checkpoint():
    fleet = clouded_over()
    [id] = fleet.stops
    saved = Ending(id, "killed", work_ms=HOUR_MS // 4, checkpoint=(file("a"),))
    [(site, again)] = fleet.report(offer(), site="dark", endings=[saved])
    assert (site, again.checkpoint, again.done_ms) == ("sunny", saved.checkpoint, HOUR_MS // 4)


@pytest.mark.parametrize(("checkpoint", "moves"), [((file("a"),), 1), ((), 0)])
def test_work_that_a_move_threw_away_is_not_moved_again(checkpoint, moves):
    fleet = clouded_over()
    ending = Ending(*fleet.stops, "killed", work_ms=HOUR_MS // 4, checkpoint=checkpoint)
    [(_, again)] = fleet.report(offer(), site="dark", endings=[ending])
    fleet.core.policy.forecasts = {"dark": sun(900, 900, 900)}
    fleet.report(site="sunny", held=[AttemptStatus(again.id, "h", True, HOUR_MS // 4)], power_w=100)
    fleet.wait(HOUR_MS // 4)
    assert len(fleet.stops) == moves


@pytest.mark.parametrize(
    "hindrance", [{"grace_ms": None}, {"memory_mb": 64_000}, {"work_ms": HOUR_MS // 4 + 60_000}]
)
def test_work_stays_if_it_cannot_checkpoint_or_the_move_would_not_pay(hindrance):
    assert clouded_over(**hindrance).stops == []


def test_no_more_moves_than_the_surplus_can_carry():
    assert len(clouded_over(instances=5, spare_w=200).stops) == 2


def test_round_robin_takes_sites_and_heaters_in_turn():
    fleet, site = FleetRig("round-robin"), SiteRig("round-robin")
    for name, slots in (("a", 9), ("b", 1), ("c", 9)):
        fleet.report(offer(slots=slots), site=name)
        site.pull(name, cores=slots)
    assert "".join(fleet.submit(spec())[0][0] for _ in range(7)) == "abcacac"
    assert "".join(starts(site.grant(attempt(job)))[0][0] for job in range(7)) == "abcacac"
