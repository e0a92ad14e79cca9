"""A site and its real agent cores, over a broker that loses, repeats and delays messages.

The test plays the queues, the controllers and the jobs' processes. Whatever has happened, once the
broker behaves again every attempt is answered for, no result is lost and nothing is left behind.
"""

from copy import deepcopy
from dataclasses import replace
from functools import partial
from itertools import count

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from hypocaust.base.timers import Tick, WakeAt
from hypocaust.core.agent import events as a
from hypocaust.core.agent.config import BoardConfig
from hypocaust.core.agent.core import Agent
from hypocaust.core.site import events as s
from hypocaust.core.site.config import SiteConfig
from hypocaust.core.site.core import Site
from hypocaust.policies import load_policy
from hypocaust.wire.board import BoardReport, Stop
from hypocaust.wire.heater import Load, Throttle
from hypocaust.wire.site import Drain, Grant
from hypocaust.wire.work import Totals
from hypocaust_firmware.wire.fields import HIGH, LOW, NO_CLASS, VERY_HIGH
from tests.support.cores import START_MS, attempt, broken, file
from tests.support.pulls import pull

HEATERS = {"room": (2, 1), "tank": (1, 3)}  # boards, and the cores of each
PICK = st.integers(0, 7)
HOPS = st.sampled_from([4, 2, 1, 0])  # rounds of messages that arrive before anything else happens


class Board:
    """An agent core with its disk and its processes."""

    def __init__(self, world, heater, number):
        self.world, self.heater, self.number = world, heater, number
        self.kept, self.needs, self.boots = {}, {}, count(1)
        self.restart()

    def restart(self):
        config = BoardConfig(self.number, HEATERS[self.heater][1], memory_mb=1000, gpus=1)
        self.core = Agent(config, next(self.boots), Totals(1), list(self.kept.values()))
        self.processes, self.launched, self.halted = {}, set(), set()
        self.wake_ms, self.holding = self.world.now_ms, False

    def handle(self, event):
        for order in self.core.handle(self.world.now_ms, event):
            match order:
                case WakeAt():
                    self.wake_ms = order.at_ms
                case a.Launch(core, launched):
                    assert core not in self.processes.values(), "a core was given twice"
                    assert launched.id not in self.launched, "a repeated start ran again"
                    self.launched.add(launched.id)
                    self.processes[launched.id] = core
                    self.needs[launched.id] = launched.needs
                    held = [self.needs[id] for id in self.processes]
                    assert sum(each.cores for each in held) <= self.core.config.cores
                    assert sum(each.memory_mb for each in held) <= 1000
                    assert sum(each.gpus for each in held) <= 1
                case a.Halt():
                    self.halted.add(order.id)
                case a.Keep(ending):
                    self.kept[ending.id] = deepcopy(ending)
                    if ending.outcome == "completed":
                        self.world.results.add(ending.id)
                case a.Forget(ids):
                    for id in ids:
                        del self.kept[id]
                case Load():
                    self.holding = bool(order.busy or order.held)
                case BoardReport():
                    self.world.send(self.world.handle, s.Reported(self.heater, self.number, order))

    def exit(self, id, files=()):
        del self.processes[id]
        self.handle(a.Exited(id, -9) if id in self.halted else a.Exited(id, 0, files=files))


class SiteWithAgents(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.boards, self.delayed = [], []

    @initialize(policy=st.sampled_from(["standard", "rla", "reject-flow"]))
    def begin(self, policy):
        self.policy, self.now_ms, self.numbers = policy, START_MS, count(1)
        self.flying = []  # messages and file transfers, each a function that delivers it
        self.granted, self.cancelled, self.results, self.stored = [], set(), set(), set()
        self.accepts = dict.fromkeys(HEATERS, 0)
        self.boards = [Board(self, id, n) for id, (each, _) in HEATERS.items() for n in range(each)]
        self.restart_the_site()
        self.wait(0)
        self.deliver_all()
        self.submit([LOW] * 3, own=False, inputs=(), needs={}, ahead_for=None, hops=2)

    def send(self, to, message):
        self.flying.append(lambda: to(deepcopy(message)))

    def grant(self, own, **parts):
        self.send(self.handle, s.Granted(Grant(1, next(self.numbers), **parts), own))

    def handle(self, event):
        if isinstance(event, s.Granted):
            self.unanswered |= {each.id for each in event.grant.attempts}
        for order in self.site.handle(self.now_ms, event):
            match order:
                case WakeAt():
                    self.wake_ms = order.at_ms
                case s.Assign(heater, number, assignment):
                    [board] = [b for b in self.boards if (b.heater, b.number) == (heater, number)]
                    self.send(board.handle, assignment)
                case s.Report():
                    self.send(partial(self.queue_hears, order.own), order.report)
                case s.Fetch():
                    self.transfers.append(s.Fetched(order.file.digest))
                case s.Upload():
                    self.transfers.append(s.Uploaded(order.file.digest))

    def queue_hears(self, own, report):
        self.stored |= {(ending.id, ending.outcome) for ending in report.endings}
        unwanted = [each.id for each in report.held or () if each.id in self.cancelled]
        if report.endings or unwanted:
            stored = [ending.id for ending in report.endings]
            self.grant(own, stored=stored, stops=[Stop(id, "cancelled") for id in unwanted])

    def tick(self):
        for core in (self, *self.boards):
            while core.wake_ms <= self.now_ms:
                core.handle(Tick())

    def running(self):
        return [(board, id) for board in self.boards for id in board.processes]

    @rule(
        classes=st.lists(st.sampled_from([LOW, HIGH, VERY_HIGH]), min_size=1, max_size=4),
        own=st.booleans(),
        inputs=st.sampled_from([(), (), (file("a"),), (file("a"), file("b"))]),
        needs=st.sampled_from(
            [{}, {}, {"cores": 2}, {"cores": 3}, {"memory_mb": 600}, {"gpus": 1}]
        ),
        ahead_for=st.sampled_from([None, None, *HEATERS]),
        hops=HOPS,
    )
    def submit(self, classes, own, inputs, needs, ahead_for, hops):
        program = {"own": own, "inputs": inputs, **needs}
        attempts = [attempt(next(self.numbers), each, **program) for each in classes]
        for each in attempts if ahead_for and not own else ():
            each.brief, each.heater = True, ahead_for
        self.granted += [each.id for each in attempts]
        self.grant(own, attempts=attempts)
        self.deliver_all(hops)

    @precondition(lambda self: self.granted)
    @rule(pick=PICK)
    def cancel(self, pick):
        self.cancelled.add(id := self.granted[-1 - pick % len(self.granted)])
        self.grant(id.own, stops=[Stop(id, "cancelled")])

    @rule(drains=st.sampled_from([[], [Drain("room", 0)], [Drain(None, 20_000)]]))
    def drain(self, drains):
        self.grant(False, drains=drains)

    @rule(heater=st.sampled_from(list(HEATERS)), accepts=st.sampled_from([0, HIGH, NO_CLASS]))
    def change_demand(self, heater, accepts):
        self.accepts[heater] = accepts
        self.wait(0)

    @precondition(lambda self: self.running())
    @rule(pick=PICK, files=st.sampled_from([(), (file("c"),)]))
    def end_a_process(self, pick, files):
        board, id = self.running()[pick % len(self.running())]
        board.exit(id, files)
        self.tick()

    @precondition(lambda self: self.transfers)
    @rule(pick=PICK, fails=st.booleans())
    def end_a_transfer(self, pick, fails):
        end = self.transfers.pop(pick % len(self.transfers))
        self.handle(replace(end, error="no") if fails and isinstance(end, s.Fetched) else end)
        self.tick()

    @rule()
    def spoil_a_file(self):
        self.handle(s.Spoiled(file("a").digest))

    @precondition(lambda self: self.flying)
    @rule(pick=PICK, fate=st.sampled_from(["overtakes", "is lost", "is repeated later"]))
    def mistreat_a_message(self, pick, fate):
        deliver = self.flying.pop(pick % len(self.flying))
        if fate != "is lost":
            deliver()
        if fate == "is repeated later":
            self.delayed.append(deliver)
        self.tick()

    @precondition(lambda self: self.flying)
    @rule(repeated=st.booleans())
    def delay_all(self, repeated):
        self.delayed += self.flying
        if repeated:
            self.deliver_all(1)
        else:
            self.flying.clear()

    @precondition(lambda self: self.delayed)
    @rule(pick=PICK)
    def deliver_a_delayed_message(self, pick):
        self.delayed.pop(pick % len(self.delayed))()
        self.tick()

    @rule(hops=st.integers(1, 4))
    def deliver_all(self, hops=4):
        for _ in range(hops):
            flying, self.flying = self.flying, []
            for deliver in flying:
                deliver()
            self.tick()

    @rule(step_ms=st.sampled_from([100, 5000, 30_000, 200_000]))
    def wait(self, step_ms):
        """The controllers speak at the end of it."""
        self.now_ms += step_ms
        self.tick()
        for heater, (boards, cores) in HEATERS.items():
            mine = [board for board in self.boards if board.heater == heater]
            state = {"kind": heater, "boards": boards, "cores": cores, "up": 2**boards - 1}
            state |= {"holding": sum(board.holding << board.number for board in mine)}
            state |= {"accepts": self.accepts[heater], "bounded": heater == "tank"}
            self.send(self.handle, s.Pulled(heater, pull(seq=next(self.numbers), **state)))
            for board in mine:
                self.send(board.handle, Throttle(1, next(self.numbers), 90_000, [1000] * boards))

    @rule()
    def restart_the_site(self):
        self.site = Site(SiteConfig(), load_policy(self.policy).site, next(self.numbers), [])
        self.wake_ms, self.transfers, self.unanswered = self.now_ms, [], set()
        self.tick()

    @rule(pick=PICK)
    def restart_an_agent(self, pick):
        self.boards[pick % len(self.boards)].restart()
        self.tick()

    @invariant()
    def the_cores_agree_with_themselves(self):
        """The suite asks after every event; asking here too lets Hypothesis shrink the case."""
        assert not broken(self.site) and not any(broken(board.core) for board in self.boards)

    def teardown(self):
        if not self.boards:
            return
        self.flying += self.delayed
        self.deliver_all()
        self.accepts = dict.fromkeys(HEATERS, 0)
        self.drain([])
        for _ in range(40):
            self.wait(30_000)
            while self.transfers:
                self.end_a_transfer(0, fails=False)
            self.deliver_all()
            for board, id in self.running():
                if id in board.halted or id not in self.cancelled:
                    board.exit(id)
            if not any((left := self.left_behind()).values()):
                return
        raise AssertionError(left)

    def left_behind(self):
        return {
            "unanswered": self.unanswered - {id for id, _ in self.stored},
            "results not stored": {
                id for id in self.results if (id, "completed") not in self.stored
            },
            "processes": [id for _, id in self.running()],
            "kept by agents": [id for board in self.boards for id in board.kept],
            "held by the site": [
                t.attempt.id for h in self.site.heaters.values() for t in h.tasks()
            ],
        }


TestSiteWithAgents = SiteWithAgents.TestCase
TestSiteWithAgents.settings = settings(max_examples=60, stateful_step_count=40)
