"""Each checker fires when the thing that it watches is broken on purpose."""

import pytest

from hypocaust.core.agent import events as e
from hypocaust.core.agent.core import Agent
from hypocaust.core.fleet.core import Fleet
from hypocaust.core.fleet.job_table import JobTable
from hypocaust.core.ledger.core import Ledger
from hypocaust.core.site.core import Site
from hypocaust.policies.views.job import Job
from hypocaust.wire.records import InstanceEnded
from hypocaust_firmware.control.tank_rules import TankRules
from hypocaust_firmware.safety.guard import Guard
from hypocaust_hil.plant.tanks import Tanks
from hypocaust_hil.sim.memory_store import MemoryStore
from tests.support.sim import simulate

SMALL = {"tanks__0__count": 1, "work__0__instances": 12, "work__0__run_s": 600, "days": 0.1}


def fired(name="defab-starvation", **changes):
    return {each["check"] for each in simulate(name, **SMALL | changes)["violations"]}


def test_a_sound_run_has_no_violation():
    assert fired(must_finish=True) == set()


@pytest.mark.parametrize("core", [Fleet, Site, Agent, Ledger])
def test_a_core_at_odds_with_itself_is_noticed_in_chaos_alone(monkeypatch, core):
    monkeypatch.setattr(core, "invariants", lambda _: {"all is well": False})
    [violation, *_] = simulate("chaos", days=0.01)["violations"]
    assert violation["check"] == "invariant" and "all is well" in violation["detail"]
    assert fired(days=0.01) == set()


def test_a_control_overheats_the_tank_only_without_the_rules(tmp_path, monkeypatch):
    control = tmp_path / "boiler.py"
    control.write_text(
        "from hypocaust_firmware.control.base import Control\n"
        "class CONTROL(Control):\n"
        "    def step(self, view, demand): demand.resistance = True\n"
    )
    assert fired(control=str(control), tanks__0__start_c=60) == set()
    monkeypatch.setattr(TankRules, "overrule", lambda *_: None)
    assert fired(control=str(control), tanks__0__start_c=60) == {"temperature"}


def test_a_welded_relay_is_safe_only_because_of_the_guard(monkeypatch):
    welded = {"faults": [{"kind": "relay-welded", "at_h": 0, "for_h": 9}], "work": []}
    welded |= {"days": 0.3, "tanks.0.start_c": 60, "tanks.0.count": 1}
    assert simulate("defab-starvation", **welded)["violations"] == []
    monkeypatch.setattr(Guard, "veto", lambda _, now_ms, out: setattr(out, "contactor", True))
    assert simulate("defab-starvation", **welded)["violations"][0]["check"] == "temperature"


def test_a_plant_that_makes_heat_from_nothing(monkeypatch):
    step = Tanks.step
    monkeypatch.setattr(Tanks, "step", lambda self, t, dt, j, _: step(self, t, dt, j * 1.001))
    assert "energy" in fired()


def test_a_core_that_is_given_two_instances(monkeypatch):
    launch = e.Launch
    monkeypatch.setattr(e.Launch, "__init__", _on_core_zero(launch.__init__))
    assert fired() == {"core"}


def _on_core_zero(init):
    return lambda self, core, *rest: init(self, 0, *rest)


def test_an_instance_that_the_fleet_passes_over(monkeypatch):
    next_instance = Job.next_instance

    def skipping(job):
        job.progress.cursor += job.progress.cursor == 3
        return next_instance(job)

    monkeypatch.setattr(Job, "next_instance", skipping)
    assert fired() == {"lost-instance"}


def test_an_instance_that_the_store_forgets(monkeypatch):
    apply = MemoryStore.apply

    def forgetting(store, records):
        apply(store, records)
        store._instances.pop((1, 5), None)

    monkeypatch.setattr(MemoryStore, "apply", forgetting)
    assert fired(days=0.004) == {"lost-instance"}


def test_a_result_that_is_accepted_twice(monkeypatch):
    flush = JobTable.flush

    def stuttering(table):
        records = flush(table)
        return records + [each for each in records if isinstance(each, InstanceEnded)]

    monkeypatch.setattr(JobTable, "flush", stuttering)
    assert fired() == {"accepted-twice"}


@pytest.mark.parametrize("broken", [False, True])
def test_work_that_does_not_go_on_once_the_link_is_healed(monkeypatch, broken):
    handle, deaf = Agent.handle, set()

    def deaf_after_an_outage(agent, now_ms, event):
        if isinstance(event, e.Connected):
            deaf.add(agent)
        return [] if broken and agent in deaf else handle(agent, now_ms, event)

    monkeypatch.setattr(Agent, "handle", deaf_after_an_outage)
    outage = [{"kind": "heater-link", "at_h": 0.05, "for_h": 0.5}]
    assert ("progress" in fired(must_finish=True, faults=outage)) == broken
