import gc
import json

import pytest

from hypocaust_hil.scenario.faults import plan_faults
from hypocaust_hil.scenario.layout import lay_out
from hypocaust_hil.scenario.model import built_in, load_scenario
from hypocaust_hil.sim.clock import Clock
from hypocaust_hil.sim.observer import Observer
from hypocaust_hil.sim.stage import stream
from hypocaust_hil.sim.transfers import Transfers
from tests.support import hypocaust, shared_data
from tests.support.sim import EachStep, simulate


@pytest.mark.parametrize(
    ("seed", "control", "policy"),
    [
        (1, "adaptive", "heat-aware"),
        pytest.param(2, "adaptive", "heat-aware", marks=pytest.mark.long),
        (3, "adaptive", "replicate3"),
        pytest.param(4, "qarnot", "standard", marks=pytest.mark.long),
        pytest.param(5, "defab", "rla", marks=pytest.mark.long),
    ],
)
def test_chaos_loses_nothing_and_finishes_once_healed(seed, control, policy):
    result = simulate("chaos", seed=seed, control=control, policy=policy)
    assert result["violations"] == []
    assert result["jobs"]["completed"] > 150 and result["data_moved_gb"] > 1


def test_chaos_strikes_with_every_kind_of_fault_and_heals_them_all():
    scenario = load_scenario("chaos")
    faults = plan_faults(scenario, lay_out(scenario), stream(scenario, "faults"))
    assert len({fault.kind for fault in faults}) == 17
    assert max(fault.at_h + fault.for_h for fault in faults) <= 14


def test_the_same_seed_gives_the_same_bytes_in_another_process():
    def run(seed, hash_seed):
        env = {"PYTHONHASHSEED": hash_seed}
        return hypocaust("sim", "chaos", "--seed", seed, "--days", 0.4, "--json", env=env).stdout

    first = run(7, "1")
    assert json.loads(first)["seed"] == 7
    assert first == run(7, "2")


def test_a_change_of_policy_or_control_leaves_draws_and_spells_as_they_were():
    def demand(**changes):
        spells = []

        class Watch(Observer):
            def step(self, sim):
                spells.append(sim.customers.ample[0]._spell)
                self.draws = sorted(sim.world.tanks._coming)

        simulate("homes-bursts", [watch := Watch()], days=0.5, tanks__0__count=2, **changes)
        return spells, watch.draws

    assert demand() == demand(control="defab", policy="frfs") != demand(seed=2)


@pytest.mark.parametrize(
    ("name", "fleet"),
    [("homes-office", {"tanks__0__count": 2}), ("rooms-winter", {"rooms__0__count": 1})],
)
def test_the_default_step_agrees_with_a_one_second_step(name, fleet):
    coarse = simulate(name, **fleet, days=1)["energy_kwh"]
    fine = simulate(name, **fleet, days=1, timing__step_s=1)["energy_kwh"]
    for part in ("jobs", "resistance", "total"):
        assert coarse[part] == pytest.approx(fine[part], abs=0.02 * fine["total"])


def test_memory_does_not_grow_with_days():
    objects = []

    def count(sim):
        if sim.clock.elapsed_s % 86_400 == 43_200:
            gc.collect()
            objects.append(len(gc.get_objects()))

    small = {"rooms__0__count": 1, "work__0__run_s": 150, "days": 5}
    result = simulate("rooms-winter", [EachStep(count)], **small)
    assert result["jobs"]["completed"] > 5000
    assert objects[-1] - objects[2] < 2500


def test_office_work_runs_only_on_weekdays_and_the_rest_is_cancelled():
    submitted = {}

    def note(sim):
        submitted[sim.clock.elapsed_s / 3600] = sim.tally.submitted

    friday = {"start": "2024-01-05", "days": 2, "tanks__0__count": 1}
    jobs = simulate("homes-office", [EachStep(note)], **friday)["jobs"]
    assert submitted[9] == 0 < submitted[18] == submitted[48]
    assert jobs["cancelled"] > 0 and jobs["pending"] == 0


def test_weather_and_draws_files_reach_the_plant():
    weather = str(shared_data("pvgis_tmy_45N_8E.csv"))
    one = {"rooms__0__count": 1, "days": 1, "weather": weather}
    winter, summer = (
        simulate("rooms-winter", **one, start=d) for d in ("2024-01-15", "2024-07-15")
    )
    assert winter["energy_kwh"]["total"] > 2 * summer["energy_kwh"]["total"]

    drawn = []
    draws = str(shared_data("eu814_tapping_SML.csv"))
    note = EachStep(lambda sim: drawn.append(sim.world.tanks.drawn_j / 3.6e6))
    simulate("homes-ample", [note], tanks__0__count=4, days=1, draws=draws)
    assert drawn[-1] == pytest.approx([2.1, 5.845, 11.655, 2.1], rel=0.01)


def test_transfers_share_links_fairly_and_resume_after_a_cut():
    clock, done = Clock(1), {}
    transfers = Transfers(clock, uplink_mbit=24)
    slow, fast = transfers.link(8), transfers.link(800)
    for link, name in ((slow, "a"), (slow, "b"), (fast, "c")):
        transfers.begin(link, name, 10**7, lambda name=name: done.update({name: clock.elapsed_s}))
    clock.at(clock.ms_at(10), transfers.set_up, slow, False)
    clock.at(clock.ms_at(40), transfers.set_up, slow, True)
    clock.run_until(clock.ms_at(100))
    assert done == {"c": 5, "a": 50, "b": 50}
    assert transfers.moved_bytes == pytest.approx(3e7)


def test_qarnots_fleet_has_its_published_size():
    plans = lay_out(load_scenario("qarnot-week"))
    assert (len(plans), sum(plan.hardware.boards for plan in plans)) == (669, 3390)
    assert len({plan.site for plan in lay_out(load_scenario("qarnot-small"))}) == 20


@pytest.mark.parametrize("name", built_in())
def test_every_built_in_scenario_runs(name):
    result = simulate(name, days=0.005)
    assert result["violations"] == [] and result["simulated_s"] == 432


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("[[tanks]]\ncuont = 2", "tanks.0.cuont: no such setting"),
        ("days = 0\n[[tanks]]", "days: Input should be greater than 0"),
        ("days = 1", "give 1 to 100,000 heaters"),
        ("[[tanks]]\nsite = 'x'", "no site named x"),
        ("[[tanks]]\nconfig = { corez = 2 }", "corez is not part of"),
        ("[[rooms]]\nday_c = 68", "rooms.0: target_mc must be"),
        ("[[rooms]]\n[[faults]]\nkind='relay-dead'\nat_h=1\nfor_h=1", "cannot strike"),
        ("[[tanks]]\n[[work]]\nkind='poisson'", "either load or per_day"),
        ("draws = 'none.csv'\n[[tanks]]", "none.csv"),
        ("control = 'best'\n[[tanks]]", "no control named 'best'"),
        ("format = 2\n[[tanks]]", "newer release"),
        ("[[tanks]\n", "line 1"),
    ],
)
def test_a_bad_scenario_gets_one_message_that_names_the_cause(tmp_path, text, words):
    (tmp_path / "mine.toml").write_text(text)
    run = hypocaust("sim", tmp_path / "mine.toml", "--json")
    assert (run.returncode, run.stdout) == (2, "")
    assert words in run.stderr and len(run.stderr.splitlines()) == 1
