"""Builders and small harnesses for the fleet, site and agent cores."""

from dataclasses import replace

from hypocaust.base.timers import Tick, WakeAt
from hypocaust.core.fleet import events as fleet_events
from hypocaust.core.fleet.config import FleetConfig
from hypocaust.core.fleet.core import Fleet
from hypocaust.core.site import events as site_events
from hypocaust.core.site.config import SiteConfig
from hypocaust.core.site.core import Site
from hypocaust.policies import load_order, load_policy
from hypocaust.wire.board import BoardReport
from hypocaust.wire.heater import Pull
from hypocaust.wire.resources import Allocator, Capacity
from hypocaust.wire.site import Grant, Offer, SiteReport
from hypocaust.wire.work import (
    Array,
    Attempt,
    AttemptId,
    AttemptStatus,
    File,
    JobSpec,
    Program,
    Totals,
)
from hypocaust_firmware.wire.fields import LOW
from hypocaust_hil.sim.memory_store import MemoryStore

START_MS = 1_700_000_000_000
_NEEDS = ("cores", "memory_mb", "gpus", "architecture", "network")


def file(letter, size_bytes=100):
    return File(letter, letter * 64, size_bytes)


def spec(instances=1, *, cap=None, inputs=(), **fields):
    needs = {name: fields.pop(name) for name in _NEEDS if name in fields}
    program = Program(("true",), tuple(inputs), **needs)
    return JobSpec(program, array=Array(1, instances, cap=cap), **fields)


def attempt(job, priority_class=LOW, work_ms=60_000, *, own=False, local=False, **program):
    id = AttemptId(job, 1, 1, own)
    return Attempt(id, Program(("true",), **program), priority_class, work_ms, local or own)


def offer(heater="h", slots=1, accepts=0, memory_mb=None, **fields):
    if memory_mb:
        fields["boards"] = (Allocator(Capacity(slots, memory_mb)),)
    each = tuple(slots if klass >= accepts else 0 for klass in range(4))
    plain = Offer(heater, accepts, each, slots, 10**9, False, 19_000, 20_000, 430, 100, 0)
    return replace(plain, **fields)


def of(kind, instructions):
    return [each for each in instructions if isinstance(each, kind)]


def broken(core):
    return {name for name, holds in core.invariants().items() if not holds}


class FleetRig:
    """A fleet core with a store, whose sites say what the test tells them to."""

    def __init__(self, policy="standard", order="qarnot", **config):
        self.names, self.config = (policy, order), FleetConfig(**config)
        self.now_ms, self.store, self.seq = START_MS, MemoryStore(), 0
        self.records, self.grants, self.last = [], [], {}
        self.restart()

    def restart(self):
        policy, order = load_policy(self.names[0]).fleet, load_order(self.names[1])
        self.core = Fleet(self.config, policy, order, self.store.load())
        self.handle(Tick())

    def handle(self, event):
        """Returns the attempts that were granted, with their sites."""
        out = self.core.handle(self.now_ms, event)
        for save in of(fleet_events.Save, out):
            assert out[0] is save, "nothing may be sent before it is stored"
            self.store.apply(save.records)
            self.records += save.records
        self.grants = [(send.site, send.grant) for send in of(fleet_events.Send, out)]
        self.last |= dict(self.grants)
        return [(site, each) for site, grant in self.grants for each in grant.attempts]

    def submit(self, spec, account="a"):
        self.now_ms += 1
        return self.handle(fleet_events.Submit(account, spec))

    def report(self, *offers, site="s", **fields):
        self.seq += 1
        last = self.last.get(site, Grant(0, 0))
        slots = tuple(sum(each.slots[klass] for each in offers) for klass in range(4))
        report = SiteReport(1, self.seq, last.epoch, last.seq, slots, list(offers), 1000, 1000)
        return self.handle(fleet_events.Heard(site, replace(report, **fields)))

    def wait(self, step_ms):
        self.now_ms += step_ms
        return self.handle(Tick())

    @property
    def stops(self):
        return [stop.id for _, grant in self.grants for stop in grant.stops]


class SiteRig:
    """A site core whose boards start whatever they are told to, unless the test says otherwise."""

    def __init__(self, policy="standard", cached=(), **config):
        self.core = Site(SiteConfig(**config), load_policy(policy).site, 1, list(cached))
        self.now_ms, self.seq = START_MS, 0
        self.out, self.running, self.cores = [], {}, {}
        self.obedient = True
        self.handle(Tick())

    def handle(self, event):
        pending, first = [event], len(self.out)
        while pending:
            out = self.core.handle(self.now_ms, event := pending.pop(0))
            self.out += out
            soon_ms = self.now_ms + (0 if isinstance(event, Tick) else 100)
            if any(wake.at_ms <= soon_ms for wake in of(WakeAt, out)):
                pending.append(Tick())
            for assign in of(site_events.Assign, out):
                if self.obedient and assign.assignment.starts:
                    running = self.running.setdefault((assign.heater, assign.board), {})
                    for start in assign.assignment.starts:
                        each = start.attempt
                        running[each.id] = AttemptStatus(
                            each.id,
                            core=start.core,
                            priority_class=each.priority_class,
                            work_ms=each.work_ms,
                            cores=each.needs.cores,
                            memory_mb=each.needs.memory_mb,
                            gpus=each.needs.gpus,
                        )
                    pending.append(self.board_report(assign.heater, assign.board))
        return self.out[first:]

    def board_report(self, heater, board=0, endings=(), **fields):
        self.seq += 1
        running = self.running.setdefault((heater, board), {})
        for ending in endings:
            running.pop(ending.id, None)
        kept = [ending.id for ending in endings]
        report = BoardReport(
            1, self.seq, 120_000, list(running.values()), list(endings), kept, Totals(1)
        )
        return site_events.Reported(heater, board, replace(report, **fields))

    def end(self, heater, ending, board=0):
        return self.handle(self.board_report(heater, board, [ending]))

    def pull(self, heater="h", **fields):
        self.seq += 1
        pull = Pull(
            1, self.seq, 10**7, "room", 1, 1, 0, 99, 10**8, 100, 400_000, 19_000, 20_000, up=1
        )
        return self.handle(site_events.Pulled(heater, replace(pull, **fields)))

    def grant(self, *attempts, own=False, epoch=1, **fields):
        self.seq += 1
        grant = Grant(epoch, self.seq, list(attempts), **fields)
        return self.handle(site_events.Granted(grant, own))

    def wait(self, step_ms):
        self.now_ms += step_ms
        return self.handle(Tick())

    @property
    def report(self):
        return [each.report for each in of(site_events.Report, self.out) if not each.own][-1]


def starts(out):
    """Which job was started on which heater."""
    return [
        (assign.heater, start.attempt.id.job)
        for assign in of(site_events.Assign, out)
        for start in assign.assignment.starts
    ]


def stops(out):
    return [stop.id.job for each in of(site_events.Assign, out) for stop in each.assignment.stops]


def endings(out):
    reports = of(site_events.Report, out)
    return [(end.id.job, end.outcome) for each in reports for end in each.report.endings]


def busy_site(**config):
    site = SiteRig(**config)
    site.pull()
    assert starts(site.grant(attempt(1))) == [("h", 1)]
    return site
