"""SIGKILL for every kind of process, at random moments, while real jobs run.

KILLS=200 pytest tests/live/test_kills.py --timeout 0 -s
"""

import contextlib
import os
import random
import threading
import time

import psutil

from hypocaust.board.spool import DiskSpool
from hypocaust.client import Unavailable
from tests.support import until
from tests.support.services import Services

KILLS = int(os.environ.get("KILLS", 6))
SEED = int(os.environ.get("SEED", 1))
CORES = 3
SIZE = 4
SHORT = "sleep 0.3; echo $HYPOCAUST_INDEX $0"
ENDLESS = ["sh", "-c", "sleep 86400 & wait"]  # what would outlive its agent, if anything could


class Customer(threading.Thread):
    """Keeps a few jobs in the queue, and remembers each one that was acknowledged."""

    def __init__(self, serve):
        super().__init__()
        self.acknowledged, self.enough = {}, threading.Event()
        self._client = serve.client()

    def run(self):
        while not self.enough.wait(0.1):
            key = f"key-{len(self.acknowledged)}"
            with contextlib.suppress(Unavailable):
                if len(list(self._client.jobs(unfinished=True))) < 5:
                    job = self._client.submit(["sh", "-c", SHORT, key], array=f"1-{SIZE}", key=key)
                    self.acknowledged[key] = job.id

    def stop(self):
        self.enough.set()
        self.join()


def family(service):
    return psutil.Process(service.process.pid).children(recursive=True)


def alive(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE


def holds_endless(agent):
    with contextlib.suppress(psutil.Error):
        return any(process.cmdline() == ["sleep", "86400"] for process in family(agent))


def at_rest(tank):
    return [(load["busy"], load.get("held", 0)) for load in tank.loads()] == [(0, 0)]


def statement(serve, side):
    with serve.api() as api:
        total = api.get(f"/statements/{side}", params={"first_day": "2000-01-01"}).json()["total"]
    return total["jobs_j"], total["wasted_j"]


def metered_j(home):
    """What the stopped agents' own counters say that attempts drew, whatever became of them."""
    spools = [DiskSpool(file) for file in home.glob("agent/*/spool.db")]
    for spool in spools:
        spool.close()
    return sum(spool.totals.work_j for spool in spools)


def check_ledger(serve, client):
    attempts = [
        attempt
        for job in client.jobs()
        for index in range(1, job.instances + 1)
        for attempt in serve.attempts(job.id, index)
    ]
    kept_j = sum(attempt["energy_j"] for attempt in attempts if attempt["charged"])
    wasted_j = sum(attempt["energy_j"] for attempt in attempts) - kept_j
    assert statement(serve, "bill") == (kept_j, wasted_j)
    assert statement(serve, "refund")[0] == kept_j > 0
    # Homes are also refunded what died with an agent, which comes with the next meter reading.
    drawn_j, rounding_j = metered_j(serve.home), len(attempts)
    until(lambda: abs(sum(statement(serve, "refund")) - drawn_j) <= rounding_j, "the refunds")


def test_nothing_acknowledged_is_lost_and_nothing_outlives_its_agent(tmp_path):
    rng = random.Random(SEED)
    with Services(tmp_path) as services:
        brokers = main, north = services.mosquitto("main"), services.mosquitto("north")
        serve = services.serve(broker=main.url, policy="standard")
        site = services.site(
            "north",
            broker=north.url,
            fleet_broker=main.url,
            fleet_url=serve.url,
            fleet_token=serve.site_token("north"),
            policy="standard",
        )
        agents, tanks = [], []
        for name, broker, host in (("t1", main, serve), ("t2", north, site)):
            tanks += services.tanks(name, broker=broker.url, cores=CORES).heaters
            agents.append(services.agent(name, broker=broker.url, site=host.url, cores=CORES))
        client = serve.client()
        endless = client.submit(ENDLESS, array=f"1-{CORES + 1}")
        until(lambda: all(map(holds_endless, agents)), "an endless instance on each board")
        customer = Customer(serve)
        customer.start()
        services.callback(customer.stop)

        everyone, doomed, orphans_possible = [serve, site, *agents, *brokers], [], 0
        for _ in range(KILLS):
            if not doomed:  # each round kills everyone once, and starts with work flowing
                before = len(customer.acknowledged)
                until(lambda n=before: len(customer.acknowledged) > n + 5, "progress", 180)
                doomed = rng.sample(everyone, len(everyone))
            time.sleep(rng.uniform(0, 2))  # the moment is the point: some fall during a recovery
            victim = doomed.pop()
            orphans_possible += victim in agents and bool(holds_endless(victim))
            children = family(victim)
            victim.kill()
            until(lambda left=children: not any(map(alive, left)), "its children to die")
            time.sleep(rng.uniform(0, 0.5))
            victim.start()

        customer.stop()
        serve.ready()
        client.cancel(endless.id)
        tried = []
        for key, job in customer.acknowledged.items():
            assert client.wait(job, 240).completed == SIZE
            answers = sorted(result.stdout for result in client.results(job))
            assert answers == [f"{index} {key}\n" for index in range(1, SIZE + 1)]
            tried += [serve.attempts(job, index) for index in range(1, SIZE + 1)]
        assert all(sum(attempt["charged"] for attempt in each) == 1 for each in tried)
        until(lambda: not list(client.jobs(unfinished=True)), "the queue to empty")
        assert len(list(client.jobs())) - 1 - len(customer.acknowledged) in (0, 1)
        until(lambda: not any(map(holds_endless, agents)), "the cancelled job to stop")
        until(lambda: all(map(at_rest, tanks)), "every ending to be stored", 120)
        assert [agent.stop() for agent in agents] == [0, 0]
        check_ledger(serve, client)
        assert orphans_possible
        assert not any("Traceback" in process.log for process in services.processes)
        print(
            f"{KILLS} kills: {len(tried)} instances, {sum(map(len, tried))} attempts, "
            f"{orphans_possible} agents killed under an endless job"
        )
