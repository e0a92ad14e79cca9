"""Wide jobs, memory and the reasons for waiting, through the real services and real processes."""

import itertools
import json
import os
import threading

import pytest

from hypocaust_firmware.wire.topics import heater_topic
from tests.support import customers, until
from tests.support.customers import Customers
from tests.support.pulls import Listener

services = customers.services

THREADS = """
import os, threading
seen = set()
def look(): seen.add(tuple(sorted(os.sched_getaffinity(0))))
threads = [threading.Thread(target=look) for _ in range(4)]
[each.start() for each in threads], [each.join() for each in threads]
[cpus] = seen
print(len(cpus), os.environ["OMP_NUM_THREADS"], os.environ["HYPOCAUST_CORES"])
"""
HOLD = "import time; held = bytearray(b'x') * ({} << 20); time.sleep(4)"
# Word for word from the first release's protocol page.
RELEASED_PULL = """
{"boot": 3, "seq": 41, "ttl_ms": 90000, "kind": "tank", "boards": 1, "cores": 10, "up": 1,
 "accepts": 0, "slots": 10, "bounded": true, "energy_j": 8366000, "heat_j_per_s": 100,
 "capacity_j_per_k": 836600, "temp_mc": 50000, "target_mc": 60000}"""


class Controller:
    """One written from the protocol page: it repeats a pull and a throttle."""

    def __init__(self, fleet, pull):
        self.pull, self.speed_pm, self._stopped = pull, 1000, threading.Event()
        self._link = fleet.services.enter_context(Listener(fleet.broker))
        (thread := threading.Thread(target=self._run)).start()
        fleet.services.callback(thread.join)
        fleet.services.callback(self._stopped.set)

    def _run(self):
        for seq in itertools.count(1):
            throttle = {"boot": 3, "lease_ms": 15000, "speed_pm": [self.speed_pm]}
            for leaf, message in ("pull", self.pull), ("throttle", throttle):
                text = json.dumps(message | {"seq": seq})
                self._link.client.publish(heater_topic("own", leaf), text)
            if self._stopped.wait(0.2):
                return


def printed(fleet, *command, **needs):
    job = fleet.operator.wait(fleet.operator.submit(command, **needs).id, 90)
    [result] = fleet.operator.results(job.id)
    assert result.state == "completed", result
    return result.stdout


def test_a_multi_threaded_job_sees_exactly_its_cores_and_shares_the_memory(services):
    assert len(os.sched_getaffinity(0)) >= 2, "this needs two CPUs"
    fleet = Customers(services)
    services.tanks("t1", broker=fleet.broker)
    services.agent("t1", broker=fleet.broker, hardware=True, memory_mb=200, sysfs=services.folder)
    for cores in (1, 2):
        said = fleet.command("submit", "--wait", "--cores", cores, "python3", "-c", THREADS)
        assert said.splitlines()[0] == f"{cores} {cores} {cores}"

    job = fleet.operator.submit(["python3", "-c", HOLD.format(120)], array="1-2")
    assert fleet.operator.wait(job.id, 120).completed == 2
    tries = [each for index in (1, 2) for each in fleet.operator.attempts(job.id, index)]
    stopped = [each for each in tries if each.outcome == "killed"]
    assert stopped and all("ran out of memory" in x.reason and not x.charged for x in stopped)

    hog = "python3", "-c", HOLD.format(120)
    said = fleet.command("submit", "--wait", "--memory", "50M", *hog, status=1)
    assert "it reached" in said and "limit of 50 MB" in said


@pytest.mark.parametrize("asks_in", ["slots", "watts"])
def test_a_controller_from_the_protocol_page_gets_work_and_can_pause_it(services, asks_in):
    fleet, pull = Customers(services), json.loads(RELEASED_PULL)
    if asks_in == "watts":
        pull = {k: v for k, v in pull.items() if k not in ("cores", "slots", "heat_j_per_s")}
        pull["work_w"] = 200
    controller = Controller(fleet, pull)
    services.agent("own", broker=fleet.broker)
    assert printed(fleet, "echo", "hello", cores=2) == "hello\n"

    job = fleet.operator.submit(["sleep", "600"])
    until(lambda: fleet.operator.job(job.id).running, "the job to start")
    controller.speed_pm = 0
    fleet.held(fleet.operator, job, "paused: ")
    assert fleet.command("jobs", job.id).splitlines()[1].split()[2] == "paused"
    controller.speed_pm = 1000
    until(lambda: not fleet.operator.job(job.id).paused, "the job to resume")


def test_an_agent_without_a_controller_says_so_and_then_a_forecast_gives_a_start(services):
    fleet = Customers(services)
    agent, job = services.agent("own", broker=fleet.broker), fleet.operator.submit(["true"])
    fleet.held(fleet.operator, job, "has no controller")
    until(lambda: "no controller of own is heard" in agent.log, "the agent's warning")
    controller = Controller(fleet, json.loads(RELEASED_PULL) | {"accepts": 4})
    fleet.held(fleet.operator, job, "no start is in sight")
    controller.pull = controller.pull | {"forecast_j": [0, 0, 0, 10**6]}
    fleet.held(fleet.operator, job, "expected to start in about 3 h")
    assert fleet.operator.job(job.id).expected_start_ms > job.submitted_ms + 10_000_000
