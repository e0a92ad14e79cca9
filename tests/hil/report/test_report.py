"""What `sim --out` writes: files that agree with the summary, on a page that is safe to open."""

import json
import os
import pty
import subprocess
import sys
from contextlib import suppress

import numpy as np
import pytest

from hypocaust.base.errors import BadInput
from hypocaust_hil.report.folder import staged
from hypocaust_hil.report.jobs import Waits
from hypocaust_hil.report.series import interval_s
from hypocaust_hil.report.trace import Span, Trace
from hypocaust_hil.scenario.model import load_scenario
from hypocaust_hil.sim.observer import Observer
from hypocaust_hil.studies.run import run_scenario
from tests.support import browser as browsers
from tests.support import hypocaust
from tests.support.browser import LAPTOP, check_usable
from tests.support.experiments import rows, street

BATSIM = (
    "job_id,workload_name,profile,submission_time,requested_number_of_resources,requested_time,"
    "success,final_state,starting_time,execution_time,finish_time,waiting_time,turnaround_time,"
    "stretch,allocated_resources,consumed_energy,metadata"
)
MARKUP = '<script>alert("x")</script> $\\frac{$ {{ 7*7 }}'

browser, visit = browsers.browser, browsers.visit


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    scenario = load_scenario(street(folder / "street"))
    return scenario, folder / "out", run_scenario(scenario, folder / "out")


def test_a_report_leaves_the_result_as_it_was(written):
    scenario, out, summary = written
    assert summary == run_scenario(scenario) == json.loads((out / "summary.json").read_text())


@pytest.mark.parametrize("name", ["series.csv", "heater_series.csv"])
def test_series_add_up_to_the_summary(written, name):
    _, out, summary = written
    table, kwh = rows(out / name), summary["energy_kwh"]

    def total_kwh(column):
        return sum(float(row[column]) * float(row["duration_s"]) for row in table) / 3.6e6

    assert total_kwh("resistance_w") == pytest.approx(kwh["resistance"], rel=1e-4) != 0
    assert total_kwh("boards_w") == pytest.approx(kwh["total"] - kwh["resistance"], rel=1e-4)
    drawn_l, cold_l = (sum(float(row[k] or 0) for row in table) for k in ("drawn_l", "cold_l"))
    assert cold_l / drawn_l == pytest.approx(summary["comfort"]["cold_litres_share"], rel=1e-3)
    assert cold_l > 0


def test_heaters_totals_add_up_to_the_summary(written):
    _, out, summary = written
    heaters = rows(out / "heaters.csv")
    assert [row["kind"] for row in heaters] == ["tank", "tank", "room"]
    total_kwh = sum(float(row["boards_kwh"]) + float(row["resistance_kwh"]) for row in heaters)
    assert total_kwh == pytest.approx(summary["energy_kwh"]["total"], rel=1e-4)
    assert float(heaters[2]["room_error_k"]) == pytest.approx(
        summary["comfort"]["room_error_k"], abs=1e-5
    )


def test_jobs_have_batsims_columns_and_meanings(written):
    _, out, summary = written
    assert (out / "jobs.csv").read_text().startswith(BATSIM + ",")
    jobs = rows(out / "jobs.csv")
    waits_s = [float(j["waiting_time"]) for j in jobs if j["success"] == "1"]
    assert len(waits_s) == summary["jobs"]["completed"]
    assert np.mean(waits_s) == pytest.approx(summary["jobs"]["mean_wait_s"])
    failed = [job for job in jobs if job["final_state"] == "COMPLETED_FAILED"]
    assert len(failed) == summary["jobs"]["failed"] > 0
    assert len({job["job_id"] for job in jobs}) == len(jobs)
    for job in jobs:
        at, start, end = (float(job[f"{k}_time"]) for k in ("submission", "starting", "finish"))
        assert float(job["execution_time"]) == pytest.approx(end - start)
        assert float(job["stretch"]) == pytest.approx((end - at) / (end - start), abs=1e-5)


class Alarm(Observer):
    def finish(self, sim, summary):
        sim.stage.checks.fail("temperature", f"room-45 is {MARKUP}")


def test_a_large_fleets_page_is_small_loads_nothing_and_shows_names_as_text(tmp_path, visit):
    log = {
        "jobs": [{"id": "=cmd()", "subtime": 0, "res": 1, "profile": "p"}],
        "profiles": {"p": {"type": "delay", "delay": 5}},
    }
    (workload := tmp_path / "<i>jobs.json").write_text(json.dumps(log))
    (tmp_path / "big.toml").write_text(
        "days = 0.003\n[[rooms]]\ncount = 150\nstart_c = 12\nconfig = { boards = 1 }"
    )
    changes = {"name": MARKUP, "about": MARKUP, "workload": str(workload)}
    run_scenario(load_scenario(tmp_path / "big.toml", changes), tmp_path, observers=[Alarm()])
    assert rows(tmp_path / "jobs.csv")[0]["profile"] == "'=cmd()"
    assert (tmp_path / "report.html").stat().st_size < 500_000

    page = visit((tmp_path / "report.html").as_uri())
    assert page.inner_text("h1") == page.inner_text(".about") == MARKUP
    assert MARKUP in page.inner_text("#violations")
    assert "<i>jobs.json" in page.inner_text("#repeat")
    assert page.locator("script").count() == 0
    widths = page.evaluate("[...document.images].map(image => image.naturalWidth)")
    assert len(widths) >= 4 and all(0 < width < 400 for width in widths)  # the phone's own plots
    page.get_by_text("The other").click()
    assert page.locator(".heater").count() == 150
    (last := page.locator(".heater").last).click()
    assert last.get_by_role("img", name="Temperature and power").is_visible()
    assert page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"]


def test_the_page_gives_the_runs_own_length_and_each_heaters_comfort_and_heat(written, visit):
    _, out, _ = written
    page = visit((out / "report.html").as_uri(), LAPTOP)
    assert page.inner_text(".subtitle") == "2 tanks and 1 room at 1 site, for 2 h."
    for heater in rows(out / "heaters.csv"):
        row = page.locator(".heater", has_text=heater["heater"])
        if heater["kind"] == "room":
            comfort = f"{float(heater['room_error_k']):.2f} K from target"
        else:
            comfort = f"{100 * float(heater['cold_l']) / float(heater['drawn_l']):.1f} % cold"
        assert comfort in row.locator("summary").inner_text()
        filled = row.locator("path.resistance").evaluate(
            """path => [...Array(144 * 50).keys()].filter(n =>
                path.isPointInFill({x: 10 * (n % 144) + 5, y: 2 * Math.floor(n / 144) + 1})
            ).length / (144 * 50)"""
        )
        most_w = float(row.locator(".plot i").nth(2).inner_text()[:-2].replace(",", ""))
        used_kwh = float(heater["boards_kwh"]) + float(heater["resistance_kwh"])
        assert filled * most_w * 2 / 1000 == pytest.approx(used_kwh, rel=0.06)
    check_usable(page)


def test_a_comparison_fits_a_phone_and_shows_a_small_difference_with_its_sign(tmp_path, visit):
    flags = "--control", "adaptive,thermostat", "--seeds", 2, "--days", 0.5, "--workers", 1
    assert hypocaust("compare", "spare-pc", *flags, "--out", tmp_path / "out").returncode == 0
    page = visit((tmp_path / "out/compare.html").as_uri())
    assert page.locator(".wide").evaluate_all(
        "all => all.every(e => e.scrollWidth <= e.clientWidth)"
    )
    assert page.locator("img").evaluate_all("all => all.every(e => e.naturalWidth < 400)")
    starred = [float(text.split()[0]) for text in page.locator("td b").all_inner_texts()]
    assert 0 < min(map(abs, starred)) < 0.05
    check_usable(page)


def test_a_year_is_plotted_from_few_spans_that_keep_its_totals_and_extremes():
    trace, watts = Trace(720), np.random.default_rng(1).uniform(0, 100, (8760, 2))
    for hour, each in enumerate(watts):
        trace.add(Span(hour * 3600, (hour + 1) * 3600, {"w": each}, each, each))
        assert len(trace.spans) <= 720
    assert set(np.diff(trace.edges_s)) == {86_400}
    assert trace["w"].sum(axis=0) * 24 == pytest.approx(watts.sum(axis=0))
    assert (trace["highest_c"].max(), trace["lowest_c"].min()) == (watts.max(), watts.min())


@pytest.mark.parametrize(("heaters", "days"), [(1, 0.04), (1, 3660), (669, 7), (100_000, 365)])
def test_series_files_keep_to_their_bounds(heaters, days):
    samples = days * 86_400 / interval_s(heaters, days * 86_400)
    assert 2 <= samples <= 10_000 and samples * heaters <= 500_000


def test_quantiles_of_waits_are_within_their_stated_error():
    waits, values_s = Waits(), np.random.default_rng(1).lognormal(4, 2, 2000)
    for wait_s in values_s:
        waits.add(wait_s, 1)
    for share in (0.5, 0.9, 0.99):
        exact_s = np.quantile(values_s, share, method="inverted_cdf")
        assert exact_s <= waits.quantile_s(share) <= exact_s * 1.0233


class Never(Observer):
    def start(self, sim):
        raise AssertionError("the run began")


@pytest.mark.parametrize(
    ("name", "reason"),
    [("jobs.csv", "it is a file"), ("jobs.csv/out", "Not a directory"), (".", "--overwrite")],
)
def test_an_unusable_folder_is_refused_before_the_run(written, tmp_path, name, reason):
    (tmp_path / "jobs.csv").write_text("mine")
    with pytest.raises(BadInput, match=reason):
        run_scenario(written[0], tmp_path / name, observers=[Never()])
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_only_a_finished_run_changes_the_folder(tmp_path):
    for name in ("report", "notes"):
        (tmp_path / name).write_text("old")
    for out in (tmp_path, tmp_path / "new/deep"):
        with pytest.raises(KeyboardInterrupt), staged(out, ["report"], True) as scratch:
            (scratch / "report").write_text("half")
            raise KeyboardInterrupt
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old", "old"]
    with staged(tmp_path, ["report"], True) as scratch:
        (scratch / "report").write_text("new")
    assert {p.name: p.read_text() for p in tmp_path.iterdir()} == {"report": "new", "notes": "old"}


def test_a_long_run_shows_progress_on_a_terminal():
    ours, theirs = pty.openpty()
    command = [sys.executable, "-m", "hypocaust", "sim", "defab-steady", "--days", "3000"]
    environment, shown = os.environ | {"TERM": "xterm"}, b""
    with subprocess.Popen(command, stderr=theirs, stdout=subprocess.PIPE, env=environment) as sim:
        os.close(theirs)
        try:
            with suppress(OSError):
                while b"%" not in shown:
                    shown += os.read(ours, 1000)
        finally:
            sim.kill()
            os.close(ours)
        assert b"Simulating" in shown and sim.stdout.read() == b""
