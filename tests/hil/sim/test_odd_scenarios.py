"""Scenarios that are odd but legal give figures that make sense, and no false violation."""

import pytest

from hypocaust.base.errors import BadInput
from hypocaust_firmware.control.tank_rules import TankRules
from hypocaust_hil.scenario.model import load_scenario
from hypocaust_hil.scenario.variants import Plan
from hypocaust_hil.sim.simulation import Simulation
from hypocaust_hil.studies.check import summarise

TANK = "[[tanks]]\nstart_c = 40\ndemand = 'none'\n"
AMPLE = "[[work]]\nkind = 'ample'\nrun_s = 60\n"


def fault(kind, at_h, for_h):
    return f"[[faults]]\nkind = '{kind}'\nat_h = {at_h}\nfor_h = {for_h}\n"


@pytest.fixture
def save(tmp_path):
    def save(text, name="odd.toml"):
        (tmp_path / name).write_text(text)
        return str(tmp_path / name)

    return save


@pytest.fixture
def run(save):
    return lambda text, days=0.005: Simulation(load_scenario(save(text), {"days": days})).run()


def test_a_logged_job_larger_than_any_array_is_split(run, save):
    save("1 0 0 600 1500000\n", "log.swf")
    result = run("workload = 'log.swf'\n" + TANK)
    assert result["jobs"]["submitted"] == result["jobs"]["pending"] == 1_500_000


def test_usage_stays_a_fraction_when_the_days_end_before_the_work(run):
    work = "[[work]]\nkind = 'batch'\nrun_s = 10\n[[work]]\nkind = 'batch'\ninstances = 9\n"
    assert 0.8 < run("until_done = true\n" + TANK + work)["heaters"][0]["cpu_usage"] < 0.9


def test_until_done_ends_after_ample_work_that_has_an_end(run):
    result = run("until_done = true\n" + TANK + AMPLE + "until_h = 0.05\n", days=1)
    assert result["simulated_s"] < 600 and result["jobs"]["pending"] == 0


def test_attempts_that_are_lost_after_their_spell_count_as_killed(run):
    work = "[[work]]\nkind = 'ample'\nuntil_h = 0.05\n"
    result = run(TANK + "ceiling_c = 65\n" + work + fault("agent-crash", 0.1, 0.01), days=0.03)
    assert result["energy_kwh"]["wasted"] > 0 and result["jobs"]["killed"] == 10


def test_work_that_the_fleet_never_took_is_not_progress(run):
    work = "[[work]]\nkind = 'batch'\nfrom_h = 0.01\n"
    result = run("must_finish = true\n" + TANK + work + fault("fleet-crash", 0, 1))
    assert [each["check"] for each in result["violations"]] == ["progress"]


def test_a_tank_must_keep_to_its_ceiling_until_a_part_of_it_fails(run, save, monkeypatch):
    monkeypatch.setattr(TankRules, "overrule", lambda *_: None)
    save(
        "from hypocaust_firmware.control.base import Control\n"
        "class CONTROL(Control):\n"
        "    def step(self, view, demand): demand.resistance = True\n",
        "boiler.py",
    )
    text = "control = 'boiler.py'\n[[tanks]]\nstart_c = 61\n" + fault("probe-missing", 1, 1)
    assert [each["check"] for each in run(text, days=0.02)["violations"]] == ["temperature"]


@pytest.mark.parametrize(
    "text",
    [
        "[[tanks]]\nvolume_l = 50\nstart_c = 49\nceiling_c = 50\nsettings = {target_mc = 50000}\n",
        "[[tanks]]\nvolume_l = 50\nstart_c = 49\nconfig = { ceiling_mc = 0 }\n",
        "[[rooms]]\nstart_c = 45\n",
        "[outdoors]\nmean_c = 60\n[[rooms]]\nstart_c = 35\n",
    ],
)
def test_heat_that_is_asked_for_or_no_heaters_doing_is_no_violation(run, text):
    assert run(text + "[[work]]\nkind = 'ample'\n", days=0.1)["violations"] == []


def test_the_plant_has_the_volume_that_the_hardware_has(save):
    sim = Simulation(load_scenario(save(TANK + "config = { volume_l = 80 }\n")))
    assert sim.world.tanks.specs[0].volume_l == 80


def test_demand_that_begins_after_the_run_is_not_waited_for(run):
    assert run("[[tanks]]\ndemand_from_h = 1e9\n")["comfort"]["cold_litres_share"] is None


def test_local_ample_work_survives_overlapping_crashes_of_its_site(run):
    crashes = fault("site-crash", 0.02, 0.02) + fault("site-crash", 0.03, 0.02)
    result = run(TANK + AMPLE + "local = 'home'\n" + crashes)
    assert result["violations"] == [] and result["jobs"]["completed"] > 20


def test_names_are_read_in_any_case_and_keep_their_options(save):
    text = "policy = 'RLA'\ncontrol = ' deFab'\norder_options = { a = 1 }\n" + TANK
    scenario = load_scenario(save(text), {"order": "Priority"})
    assert (scenario.policy, scenario.control, scenario.order) == ("rla", "defab", "priority")
    assert scenario.order_options == {"a": 1}


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("policy = 'best'\n" + TANK, "no policy named"),
        ("control = 'best.py'\n" + TANK, "no control named"),
        ("draws = 'none.csv'\n" + TANK, "none.csv"),
        (TANK + "config = { control = 1 }\n", "control is not part of"),
        (TANK + fault("window-open", 0, 1), "cannot strike"),
        (TANK + "[[work]]\nkind = 'poisson'\nper_day = 1e-320\n", "per_day"),
    ],
)
def test_check_refuses_what_sim_would(save, text, words):
    with pytest.raises(BadInput, match=words):
        summarise(save(text))


def test_check_runs_no_control_and_sim_names_the_line_that_is_wrong(run, save):
    save("def step(:\n", "mine.py")
    text = "control = 'mine.py'\n" + TANK
    assert summarise(save(text)).rows == 1
    with pytest.raises(BadInput, match=r"mine\.py, line 1"):
        run(text)


def test_a_name_given_in_two_spellings_is_compared_once():
    mixes = Plan(policy=["rla", "frfs", "RLA"], seeds=1).variants(load_scenario("tapping"))
    assert [mix.policy for mix in mixes] == ["rla", "frfs"]
