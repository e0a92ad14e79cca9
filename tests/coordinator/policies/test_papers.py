"""deFab's and Qarnot's dispatchers, rule by rule."""

from collections import Counter

import pytest

from hypocaust.base.errors import BadInput
from hypocaust.policies import load_policy
from hypocaust.wire.work import Ending
from tests.support.cores import FleetRig, file, offer, spec


def sites_of(granted):
    return dict(Counter(site for site, _ in granted))


def test_frfs_fills_the_oldest_pull_before_the_next():
    fleet = FleetRig("frfs")
    fleet.report(offer(slots=99, bounded=True, room_ms=400_000, asked_ms=2), site="later")
    fleet.report(offer(slots=99, bounded=True, room_ms=400_000, asked_ms=1), site="first")
    assert sites_of(fleet.submit(spec(8))) == {"first": 6, "later": 2}


def test_rla_evens_out_hypothetical_temperatures():
    fleet = FleetRig("rla")
    for site, temp_mc in (("cold", 15_000), ("mild", 18_000)):
        fleet.report(offer(slots=99, temp_mc=temp_mc, mk_per_work_h=60_000), site=site)
    assert sites_of(fleet.submit(spec(7))) == {"cold": 5, "mild": 2}


def test_standard_takes_background_slots_then_low_then_high_and_the_fullest_site_first():
    fleet = FleetRig()
    fleet.report(offer(slots=1, accepts=2), site="high")
    fleet.report(offer(slots=1, accepts=1), site="low")
    fleet.report(offer(slots=3), site="roomy")
    fleet.report(offer(slots=2), site="tight")
    order = [site for _ in range(7) for site, _ in fleet.submit(spec(priority=0))]
    assert order == ["tight"] * 2 + ["roomy"] * 3 + ["low", "high"]


@pytest.mark.parametrize(("rival_priority", "next_job"), [(-1, 1), (0, 2)])
def test_a_board_takes_the_same_jobs_next_instance_unless_a_higher_priority_waits(
    rival_priority, next_job
):
    fleet = FleetRig()
    fleet.report(offer(slots=2))
    (_, first), _ = fleet.submit(spec(3))
    fleet.submit(spec(priority=rival_priority))
    [(_, granted)] = fleet.report(offer(), endings=[Ending(first.id, "completed", heater="h")])
    assert granted.id.job == next_job


def test_jobs_of_one_priority_go_by_fewest_instances_out():
    fleet = FleetRig()
    fleet.report(offer(slots=2))
    fleet.submit(spec(9))
    fleet.submit(spec(9))
    assert [each.id.job for _, each in fleet.report(offer())] == [2]


@pytest.mark.parametrize(("policy", "site"), [("standard", "tight"), ("locality", "holder")])
def test_locality_prefers_the_site_that_holds_every_dataset(policy, site):
    fleet = FleetRig(policy)
    fleet.report(offer(slots=1), site="tight", datasets=[file("a").digest])
    fleet.report(offer(slots=5), site="holder", datasets=[file("a").digest, file("b").digest])
    assert sites_of(fleet.submit(spec(inputs=[file("a"), file("b")]))) == {site: 1}


@pytest.mark.parametrize(
    ("policy", "copies"),
    [("locality", 0), ("replicate3", 3), ("replicate10", 10), ("full-replicate", 12)],
)
def test_datasets_are_copied_at_submission_to_the_emptiest_disks(policy, copies):
    fleet = FleetRig(policy)
    for number in reversed(range(12)):
        fleet.report(site=f"s{number}", free_bytes=1000 - number)
    fleet.submit(spec(inputs=[file("a")]))
    copied = {site for site, grant in fleet.grants if grant.copies == [file("a")]}
    assert copied == {f"s{number}" for number in range(copies)}


def test_an_unknown_policy_is_refused_with_the_choices():
    with pytest.raises(BadInput, match=r"no policy named 'best'.*frfs"):
        load_policy("best")


def test_an_outside_policy_is_found_through_its_entry_point(tmp_path, monkeypatch):
    (tmp_path / "picky.py").write_text(
        "from hypocaust.policies.policy import FleetPolicy, Policy\n"
        "class Picky(FleetPolicy):\n"
        "    def cost(self, job, site, offer): return (site.name != 'chosen',)\n"
        "def make(): return Policy(Picky())\n"
    )
    info = tmp_path / "picky-1.dist-info"
    info.mkdir()
    (info / "METADATA").write_text("Name: picky\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[hypocaust.policies]\npicky = picky:make\n")
    monkeypatch.syspath_prepend(tmp_path)
    fleet = FleetRig("picky")
    fleet.report(offer(), site="other")
    fleet.report(offer(slots=9), site="chosen")
    assert sites_of(fleet.submit(spec())) == {"chosen": 1}
