"""One heater says anything that the wire allows. Its neighbour must go on working."""

import random
from dataclasses import replace

import pytest

from hypocaust.core.fleet.events import Heard
from hypocaust.core.site.events import (
    Fetch,
    Fetched,
    Granted,
    Pulled,
    Report,
    Reported,
    Upload,
    Uploaded,
)
from hypocaust.wire.board import KEPT_PER_BOARD, BoardReport
from hypocaust.wire.codec import decode, encode
from hypocaust.wire.heater import Pull
from hypocaust.wire.work import AttemptId, AttemptStatus, Ending, Totals
from hypocaust_firmware.wire.fields import BOUNDS
from tests.support.cores import FleetRig, SiteRig, endings, file, of, spec

MOST = 2**53


def sent(message):
    """As the peer reads it. A message that breaks a bound is dropped whole, and raises here."""
    return decode(type(message), encode(message))


def absurd_pull(dice, seq):
    plain = Pull(1, seq, 10**7, "room", 2, 2, 0, 4, 10**8, 100, 400_000, 19_000, 20_000, up=3)
    names = [name for name in BOUNDS if hasattr(plain, name) and name not in ("boot", "seq")]
    extremes = {name: dice.choice(BOUNDS[name]) for name in dice.sample(names, 4)}
    extremes["forecast_j"] = [MOST] * 12
    return replace(plain, bounded=dice.random() < 0.3, **extremes)


def absurd_report(dice, seq, known):
    sizes = random.Random(seq)

    def count():
        return dice.choice((0, 1, MOST))

    def id():
        stranger = AttemptId(dice.choice((1, MOST)), 0, count(), dice.random() < 0.3)
        return dice.choice([stranger, *known])

    running = [
        AttemptStatus(
            id(),
            core=dice.choice((0, 1, 255)),
            priority_class=dice.randrange(5),
            work_ms=count(),
            done_ms=count(),
            energy_j=count(),
            cores=sizes.choice((1, 256)),
            memory_mb=sizes.choice((0, 1, MOST)),
            gpus=sizes.choice((0, 16)),
        )
        for _ in range(dice.randrange(4))
    ]
    ended = [
        Ending(
            id(),
            dice.choice(("completed", "failed", "killed", "returned", "lost")),
            work_ms=count(),
            energy_j=count(),
            cpu_ms=count(),
            delayed_ms=count(),
            checkpoint=dice.choice([(), (file("c", count()),)]),
        )
        for _ in range(dice.randrange(3))
    ]
    kept = [id() for _ in range(dice.randrange(3))]
    ttl_ms = dice.choice(BOUNDS["ttl_ms"])
    report = BoardReport(1, seq, ttl_ms, running, ended, kept, Totals(count()), count())
    has = {"cores": 256, "gpus": 16, "core_w": 2000, "gpu_w": 2000}
    return replace(report, **{name: sizes.choice((0, most)) for name, most in has.items()})


@pytest.mark.parametrize("policy", ["heat-aware", "standard", "rla", "reject-flow"])
def test_absurd_messages_break_no_core_and_no_message_and_the_neighbour_works_on(policy):
    dice, fleet, site = random.Random(1), FleetRig(policy), SiteRig(policy)
    site.pull("good")
    fleet.submit(spec(20, cores=2, gpus=1))
    fleet.submit(spec(100_000))
    completed = 0

    def relay():
        out, site.out = site.out, []
        for upload in of(Upload, out):
            site.handle(Uploaded(upload.file.digest))
        for fetch in of(Fetch, out):
            site.handle(Fetched(fetch.file.digest, "there is no such file", gone=True))
        for report in of(Report, out):
            if not report.own:
                fleet.handle(Heard("s", sent(report.report)))
                for _, grant in fleet.grants:
                    site.handle(Granted(sent(grant)))

    for seq in range(10**6, 10**6 + 150):
        site.handle(Pulled("mad", sent(absurd_pull(dice, seq))))
        known = [*site.running.get(("mad", 0), ()), *site.running.get(("good", 0), ())][-4:]
        site.handle(Reported("mad", dice.randrange(3), sent(absurd_report(dice, seq, known))))
        for id in list(site.running.get(("good", 0), ())):
            site.end("good", Ending(id, "completed", work_ms=60_000))
            completed += 1
        site.pull("good")
        site.wait(7000)
        fleet.now_ms = site.now_ms
        relay()
    assert completed > 50


def test_a_site_holds_a_bounded_number_of_endings_for_a_board():
    site = SiteRig()
    site.pull()
    for first in range(0, KEPT_PER_BOARD + 64, 32):
        made_up = [Ending(AttemptId(1, first + n, 1), "completed") for n in range(32)]
        site.handle(site.board_report("h", endings=made_up))
    assert len(endings(site.out)) == KEPT_PER_BOARD
