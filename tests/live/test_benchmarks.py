"""The benchmarks run and count what they claim. Their figures are for a quiet machine."""

import json

from tests.support import hypocaust


def bench(line):
    ran = hypocaust("bench", *line.split(), "--json")
    assert ran.returncode == 0, ran.stderr
    return json.loads(ran.stdout)


def test_dispatch_times_both_systems():
    figures = bench("dispatch --instances 40 --rounds 1 --samples 2")
    assert figures["ratio"] > 0 and figures["latency_ratio"] > 0
    assert set(figures["per_s"]) == {"hypocaust", "dask"}
    assert figures["per_s"]["dask"] == max(figures["dask_per_s"].values())


def test_jobs_times_real_sandboxes_on_both_systems():
    figures = bench("jobs --instances 20 --rounds 1")
    assert figures["ratio"] > 0 and set(figures["per_s"]) == {"hypocaust", "hyperqueue"}
    assert figures["cpu_ms_per_instance"]["wardens_and_sandboxes"] > 0


def test_fleet_measures_reports_decisions_and_a_broker_restart():
    figures = bench("fleet --heaters 60 --seconds 1 --connections 40 --queued 1000")
    (fleet,) = figures["fleets"]
    assert 0 < fleet["heard"] <= 60 and fleet["start_delay_ms"]["median"] > 0
    assert figures["decisions"]["ratio"] > 0
    assert figures["storm"]["all_heard_s"] > 0
