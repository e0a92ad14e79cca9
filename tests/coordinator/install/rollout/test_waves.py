import base64

from hypocaust.install.firmware.bundle import Bundle, sha256
from hypocaust.install.rollout.waves import AT_ONCE_MAX, Rollout, Target
from hypocaust.wire.update import Status

CODE = b"M\x06" + bytes(range(256)) * 6
BUNDLE = Bundle("2", {"x.mpy": CODE})
SERIAL = 7


class Fleet:
    """Heaters that each end as scripted: "good", "bad", "silent", "vanishes" or "current"."""

    def __init__(self, fates, sizes=(1, 0.1, 0.5), tolerance=0.05, dry_run=False):
        self.fates = {f"h{n}": fate for n, fate in enumerate(fates)}
        targets = {x: Target(x, BUNDLE, BUNDLE.offer(x, "00", SERIAL, 60, 5)) for x in self.fates}
        self.rollout = Rollout(targets, sizes, tolerance, 10_000, dry_run)
        self.received = dict.fromkeys(self.fates, b"")
        self.offered = []

    def answer(self, name, message):
        fate = self.fates[name]
        if fate == "silent":
            return None
        if message["op"] == "ask" or fate == "current":
            return Status("running", 1, "1", BUNDLE.digest if fate == "current" else "old", mpy=6)
        if name not in self.offered:
            self.offered.append(name)
        if message["op"] == "chunk" and message["offset"] == len(self.received[name]):
            self.received[name] += base64.b64decode(message["data"])
        if self.received[name] != CODE:
            return Status("receiving", SERIAL, file=sha256(CODE), offset=len(self.received[name]))
        if message["op"] == "chunk":
            return Status("draining", SERIAL)
        if fate == "bad":
            return Status("rolled-back", SERIAL, reason="unhealthy link")
        return Status("running", SERIAL, "2", BUNDLE.digest) if fate == "good" else None

    def run(self, copies=lambda: 1):
        now_ms = self.messages = 0
        while not self.rollout.finished:
            now_ms += 500
            outbox = self.rollout.tick(now_ms)
            while outbox:
                sent = outbox.pop(0)
                self.messages += 1
                if status := self.answer(sent.heater, sent.message):
                    for _ in range(copies()):
                        outbox += self.rollout.hear(now_ms, sent.heater, status)
        return [target.outcome for target in self.rollout.targets.values()]


def test_waves_grow_and_each_waits_for_the_one_before():
    fleet = Fleet(["good"] * 30)
    assert fleet.run() == ["updated"] * 30
    waves = [fleet.rollout.targets[name].wave for name in fleet.offered]
    assert waves == [1] + [2] * 3 + [3] * 15 + [4] * 11


def test_a_failure_in_the_first_wave_spares_everyone_else():
    fleet = Fleet(["bad"] + ["good"] * 29)
    assert fleet.run() == ["rolled-back"] + ["not-tried"] * 29
    assert fleet.offered == ["h0"]


def test_failures_within_the_threshold_do_not_halt_it_and_one_more_does():
    within = Fleet(["good"] * 9 + ["bad"] + ["good"] * 10, sizes=[10], tolerance=0.1)
    assert within.run().count("updated") == 19
    beyond = Fleet(["good"] * 8 + ["bad"] * 2 + ["good"] * 10, sizes=[10], tolerance=0.1)
    assert beyond.run().count("not-tried") == 10


def test_a_heater_that_never_comes_back_halts_it():
    assert Fleet(["vanishes", "good"]).run() == ["lost", "not-tried"]


def test_the_first_wave_is_not_spent_on_a_heater_that_is_offline_or_up_to_date():
    fleet = Fleet(["silent", "current", "bad", "good"])
    assert fleet.run() == ["unreachable", "current", "rolled-back", "not-tried"]


def test_a_dry_run_offers_nothing():
    fleet = Fleet(["good", "current", "good"], dry_run=True)
    assert fleet.run() == ["not-tried", "current", "not-tried"]
    assert fleet.messages == 3


def test_lost_statuses_cost_a_retry_and_repeated_ones_cost_nothing():
    plain, doubled, lossy = (Fleet(["good"] * 3) for _ in range(3))
    counts = iter([0, 1, 1] * 100)
    assert plain.run() == doubled.run(lambda: 2) == lossy.run(counts.__next__) == ["updated"] * 3
    assert doubled.messages == plain.messages < lossy.messages


def test_a_large_wave_is_fed_a_few_at_a_time_and_stops_as_soon_as_it_goes_wrong():
    fleet = Fleet(["bad"] * 300, sizes=[1.0], tolerance=0)
    assert "not-tried" in fleet.run()
    assert len(fleet.offered) >= AT_ONCE_MAX


def test_a_board_that_could_not_run_the_bytecode_is_not_sent_it():
    rollout = Fleet(["good"]).rollout
    rollout.tick(0)
    rollout.hear(0, "h0", Status("running", version="1", mpy=5))
    assert rollout.tick(1) == []
    assert "bytecode 5" in rollout.targets["h0"].reason


def test_a_second_run_waits_for_the_trial_that_the_first_left_running():
    rollout = Fleet(["good"]).rollout
    rollout.tick(0)
    rollout.hear(0, "h0", Status("proving", 1, "2", BUNDLE.digest))
    assert [each.message["op"] for each in rollout.tick(60_000)] == ["ask"]
    rollout.hear(60_000, "h0", Status("running", 1, "2", BUNDLE.digest))
    assert rollout.targets["h0"].outcome == "current"
