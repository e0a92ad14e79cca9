"""deFab's published results, and a real log."""

import json

import numpy as np
import pytest

from tests.support import hypocaust, shared_data
from tests.support.sim import EachStep, simulate


def sim(*arguments):
    run = hypocaust("sim", *arguments, "--json")
    assert run.returncode == 0, run.stderr + run.stdout
    return json.loads(run.stdout)


def test_under_starvation_frfs_feeds_two_tanks_and_takes_45000_s():
    result = sim("defab-starvation", "--policy", "frfs")
    assert sum(heater["completed"] > 0 for heater in result["heaters"]) == 2
    assert result["jobs"]["completed"] == 150
    assert result["jobs"]["makespan_s"] == pytest.approx(45_000, rel=0.05)


def test_under_starvation_rla_feeds_all_ten_and_takes_7000_s():
    result = sim("defab-starvation")
    assert [h["cpu_usage"] for h in result["heaters"]] == pytest.approx([0.75] * 10, rel=0.05)
    assert result["jobs"]["makespan_s"] == pytest.approx(7000, rel=0.05)


def test_in_saturation_work_stops_at_the_target_and_resumes_on_draws():
    busy_h = {}

    def note(sim):
        if sim.clock.elapsed_s % 3600 == 0:
            sim.heaters[0].advance()
            busy_h[sim.clock.elapsed_s // 3600] = sim.heaters[0].boards[0].busy_ms / 3.6e6

    result = simulate("defab-saturation", [EachStep(note)])
    assert busy_h[10] == pytest.approx(100, rel=0.02)
    standing_h = busy_h[31] - busy_h[13]  # a tank at rest loses 60 W, and a core gives 100
    assert standing_h <= 18 * 0.62
    assert busy_h[48] - busy_h[31] > standing_h + 5
    assert max(heater["hottest_c"] for heater in result["heaters"]) < 61
    assert result["violations"] == []


@pytest.mark.long
def test_in_the_steady_state_cores_are_used_60_and_the_resistance_10_per_cent_of_the_time():
    """The first day is left out, because the tanks start full and have no room for work."""
    totals = {}

    def note(sim):
        if sim.clock.elapsed_s % 86_400 == 0:
            for heater in sim.heaters:
                heater.advance()
            totals[sim.clock.elapsed_s // 86_400] = np.array([on_ms(h) for h in sim.heaters])

    def on_ms(heater):
        busy_ms = sum(board.busy_ms for board in heater.boards)
        return busy_ms / heater.hardware.all_cores, heater.plant.resistance_ms

    assert simulate("defab-steady", [EachStep(note)], days=4)["violations"] == []
    cores, resistance = (totals[4] - totals[1]).T / (3 * 86_400_000)
    assert cores == pytest.approx([0.6] * 10, abs=0.04)
    assert resistance == pytest.approx([0.1] * 10, abs=0.04)


@pytest.mark.long
def test_every_instance_of_a_real_log_is_accounted_for():
    result = sim("homes-ample", "--workload", shared_data("LCG.swf.gz"), "--days", 1)
    jobs = result["jobs"]
    assert jobs["submitted"] == 13_651
    assert jobs["completed"] > 100 and jobs["pending"] > 1000
    assert jobs["submitted"] == sum(
        jobs[k] for k in ("completed", "failed", "cancelled", "pending")
    )


def test_a_log_starts_at_its_first_job_and_counts_processors_and_rows_that_never_ran(tmp_path):
    rest = " -1" * 13
    log = tmp_path / "log.swf"
    log.write_text(f"1 90000 0 600 4{rest}\n2 90010 0 -1 2{rest}\n3 90020 0 300 1{rest}\n")
    jobs = sim("defab-starvation", "--workload", log)["jobs"]
    assert (jobs["submitted"], jobs["completed"], jobs["skipped"]) == (5, 5, 1)
    assert jobs["makespan_s"] == pytest.approx(600, abs=60)
