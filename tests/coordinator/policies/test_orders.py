"""fcfs, spf and mixed, and the file that holds a learned order."""

import pytest

from hypocaust.base.errors import BadInput
from hypocaust.policies import load_order
from hypocaust.policies.order_file import order_text
from tests.support.cores import FleetRig, offer, spec

MINUTE_MS = 60_000


def served(order, wait_ms=0):
    """Four jobs, an hour apart: long, wide, short, and one of a higher priority."""
    fleet = FleetRig(order=str(order))
    for instances, minutes, priority in ((1, 300, -1), (3, 10, -1), (1, 20, -1), (1, 999, 0)):
        fleet.submit(spec(instances, work_ms=minutes * MINUTE_MS, priority=priority))
        fleet.wait(60 * MINUTE_MS)
    fleet.wait(wait_ms)
    return list(dict.fromkeys(each.id.job for _, each in fleet.report(offer(slots=9))))


def mix(tmp_path, **options):
    path = tmp_path / "order.toml"
    path.write_text(order_text("mixed", options, {}))
    return path


def test_pure_orders_work_within_a_priority():
    assert served("fcfs") == [4, 1, 2, 3]
    assert served("spf") == [4, 2, 3, 1]


@pytest.mark.parametrize(
    ("weights", "expected"),
    [
        ({"wait": -1}, [4, 1, 2, 3]),
        ({"estimate": 1}, [4, 2, 3, 1]),
        ({"area": 1}, [4, 3, 2, 1]),
        ({"size": 1}, [4, 1, 3, 2]),
        ({"expansion": -1}, [4, 2, 3, 1]),
        ({"estimate": 1, "wait": -3}, [4, 2, 1, 3]),
    ],
)
def test_each_weight_has_its_effect(tmp_path, weights, expected):
    assert served(mix(tmp_path, **weights)) == expected


def test_jobs_past_the_starvation_limit_go_first(tmp_path):
    assert served(mix(tmp_path, area=1, starvation_h=3.5)) == [4, 1, 3, 2]


def test_weights_are_scaled_to_sum_to_one():
    fleet = FleetRig()
    fleet.submit(spec(2, work_ms=240 * MINUTE_MS))
    order = load_order("mixed", {"estimate": 30, "size": -10})
    factors = order.explain(fleet.core.jobs[1], fleet.now_ms)
    assert (factors["estimate"], factors["size"], factors["score"]) == (3, -0.5, 2.5)


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ('format = 2\norder = "mixed"\n[options]', "newer release"),
        ("estimate = 1", "needs format = 1"),
        ('format = 1\norder = "mixed"\nwait = 1\n[options]', "under .options."),
        ('format = 1\norder = "mixed"\n[options]\nwait = 0', "every weight is 0"),
        ('format = 1\norder = "mixed"\n[options]\nwait = nan', "wait: .*finite"),
    ],
)
def test_a_wrong_order_file_is_explained(tmp_path, text, complaint):
    (path := tmp_path / "order.toml").write_text(text)
    with pytest.raises(BadInput, match=complaint):
        load_order(str(path))
