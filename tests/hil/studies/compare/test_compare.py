"""`compare` gives sound intervals, the same anywhere, and leaves nothing running."""

import json
import os
import signal
import subprocess
import sys
from xml.etree import ElementTree

import psutil
import pytest
from scipy import stats

from hypocaust_hil.studies.compare.intervals import Estimate, critical_t, estimate, paired
from tests.support import free_port, hypocaust, listening, until
from tests.support.experiments import rows, street

MIXES = ("--policy", "rla,frfs", "--seeds", "2")


@pytest.mark.parametrize("freedom", [1, 2, 3, 4, 9, 30, 499])
def test_critical_values_agree_with_scipy(freedom):
    assert critical_t(freedom) == pytest.approx(stats.t.ppf(0.975, freedom))


def test_pairing_finds_a_difference_that_the_seeds_hide():
    base, other = [10, 50, 90, 30], [11, 52, 91, 32]
    found, expected = paired(other, base), stats.ttest_rel(other, base).confidence_interval()
    assert (found.mean - found.margin, found.mean + found.margin) == pytest.approx(expected)
    assert found.clear_of_zero and estimate(base).margin > 10 * found.mean
    assert paired([1, None, 5], [None, 2, 3]) == Estimate(2, None, 1)
    assert estimate([None]) is None


def test_each_run_is_the_one_that_sim_makes_and_a_comparison_can_be_repeated(run, tmp_path):
    scenario, out = street(tmp_path / "street"), tmp_path / "out"
    odd = scenario.with_name("=$x^$, <b>.py")
    odd.write_text(scenario.with_name("eager.py").read_text())
    flags = ("--control", odd, "--control", "adaptive", "--seeds", 2, "--workers", 1)
    document = json.loads(run("compare", scenario, *flags, "--out", out, "--json").out)
    first, second = document["variants"]
    assert (first["label"], second["label"], document["seeds"]) == (odd.name, "adaptive", [7, 8])
    alone = json.loads(run("sim", scenario, "--control", "adaptive", "--seed", 8, "--json").out)
    assert second["runs"][1]["total_kwh"] == alone["energy_kwh"]["total"]
    gap = second["means"]["total_kwh"]["mean"] - first["means"]["total_kwh"]["mean"]
    assert second["differences"]["total_kwh"]["mean"] == pytest.approx(gap) != 0
    assert [row["seed"] for row in rows(out / "runs.csv")] == ["7", "8", "7", "8"]
    assert odd.name in ElementTree.parse(out / "compare.svg").getroot().itertext()
    assert "$x^$, &lt;b&gt;.py" in (out / "compare.html").read_text()
    odd.unlink()
    assert "the same as recorded" in run("rerun", out, "--workers", 1).out


def test_violations_and_crashes_are_shown_run_by_run_and_fail_the_command(run, tmp_path):
    scenario = street(tmp_path / "street")
    scenario.write_text("must_finish = true\n" + scenario.read_text().replace("240", "24000"))
    (tmp_path / "broken.py").write_text(
        "from hypocaust_firmware.control.base import Control\n"
        "class CONTROL(Control):\n    def step(self, view, demand):\n        1 / 0\n"
    )
    flags = ("--control", f"defab,{tmp_path}/broken.py", "--days", 0.03, "--workers", 1)
    said = run("compare", scenario, *flags, "--seeds", 2, status=1).out
    assert f"defab, seed 8: hypocaust sim {scenario} --days 0.03 --policy rla" in said
    assert "  progress at" in said and "broken.py, seed 7" in said


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        (("--policy", "rla,nope"), "no policy named 'nope'"),
        (("--control", ","), "--control is empty"),
        (("--seeds", 20_000), "the most is 10,000"),
        (("--draws", "absent.csv"), "absent.csv"),
        (("--scheduler", "smoke://127.0.0.1:1"), "tcp://HOST:PORT"),
    ],
)
def test_mistakes_are_refused_before_any_run(run, flags, said):
    assert said in run("compare", "defab-steady", *flags, status=2).err


def test_the_qarnot_table_stands_beside_the_published_one(run):
    said = run("compare", "qarnot-small", "--days", 0.26, "--seeds", 1, "--workers", 1).out
    table = said.split("beside the published figures\n")[1].splitlines()
    ours = {line.split()[0]: line.replace(",", "").split() for line in table[1:6]}
    assert list(ours) == ["standard", "locality", "replicate3", "replicate10", "full-replicate"]
    assert "2.85 (2.35 to 3.80)" in table[1] and "da Silva" in table[6]
    assert all(float(cells[1]) > 0 and float(cells[2]) >= 1 for cells in ours.values())
    moved_gb = [float(ours[name][7]) for name in ("standard", *list(ours)[2:])]
    assert moved_gb == sorted(set(moved_gb))


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_no_worker_outlives_the_command(stop):
    command = [sys.executable, "-m", "hypocaust", "compare", "defab-steady", "--days", "3000"]
    with subprocess.Popen(
        [*command, "--workers", "2"],
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # `make test &` ignores it
    ) as compare:
        parent = psutil.Process(compare.pid)
        try:
            until(lambda: len(parent.children()) == 3, "two workers and their resource tracker")
            children = parent.children()
            until(lambda: max(sum(c.cpu_times()[:2]) for c in children) > 0.3, "a busy worker")
            (os.killpg if stop == signal.SIGINT else os.kill)(compare.pid, stop)
            _, said = compare.communicate(timeout=120)  # the workers hold this pipe too
        except BaseException:
            os.killpg(compare.pid, signal.SIGKILL)
            raise
    assert compare.returncode == (130 if stop == signal.SIGINT else -stop)
    assert "Traceback" not in said


def test_a_cluster_that_cannot_see_our_files_gives_the_same_result_as_local_processes(tmp_path):
    ours, address = street(tmp_path / "street").parent, f"tcp://127.0.0.1:{(port := free_port())}"
    local = hypocaust("compare", "street.toml", *MIXES, "--workers", 2, "--json", cwd=ours)
    assert local.returncode == 0, local.stderr
    cluster = (
        "import sys, distributed\n"
        f"with distributed.LocalCluster(host='127.0.0.1', scheduler_port={port}, protocol='tcp',"
        " processes=False, n_workers=2, threads_per_worker=1, dashboard_address='127.0.0.1:0',"
        " worker_dashboard_address='127.0.0.1:0', local_directory='.'):\n"
        "    sys.stdin.read()"
    )
    with subprocess.Popen([sys.executable, "-c", cluster], stdin=subprocess.PIPE, cwd=tmp_path):
        until(lambda: listening(port), "the scheduler", 120)
        flags = (*MIXES, "--scheduler", address, "--json")
        far = hypocaust("compare", "street.toml", *flags, cwd=ours)
    assert far.stdout == local.stdout, far.stderr
