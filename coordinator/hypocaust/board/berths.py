"""Sandboxes that are kept for the next instance of the same job.

A sandbox costs several times what a small program does. So once a job has proved brief on this
board, its instances on one core take turns in one sandbox. Between two, every process has gone and
every folder is as new. Nothing is ever shared between jobs.
"""

import asyncio
import time
from dataclasses import dataclass, field

from hypocaust.board.pinning import Allocation
from hypocaust.board.sandbox import Sandbox
from hypocaust.board.turns import SHELL
from hypocaust.board.wardens import Engagement
from hypocaust.board.workspace import Workspace, remove
from hypocaust.wire.work import Attempt

_BRIEF_S = 0.5
_IDLE_S = 0.25
_LIFE_S = 10  # which bounds whatever its namespaces gather
_JOBS_REMEMBERED = 64
_SHELLS_OWN = ("IFS", "OPTIND", "PPID", "LINENO")


@dataclass(slots=True, eq=False)
class Berth:
    purpose: object
    space: Workspace
    engagement: Engagement | None = None  # None until a turn has left the sandbox standing
    born_s: float = field(default_factory=time.monotonic)
    idle_since_s: float = 0


class Berths:
    def __init__(self, sandbox: Sandbox) -> None:
        self._possible = sandbox.enabled and (sandbox.runtime / SHELL[1:]).exists()
        self._brief: dict[tuple[int, bool], None] = {}
        self._idle: list[Berth] = []
        self._spent: list[Berth] = []

    def take(self, attempt: Attempt, allocation: Allocation, fresh: Workspace) -> Berth | None:
        """One that stands for this job and these cores, or a new one, or none."""
        job = attempt.id.job, attempt.id.own
        if job not in self._brief or not self._suits(attempt):
            return None
        purpose = job, allocation, attempt.program
        for berth in self._idle:
            if berth.purpose == purpose:
                self._idle.remove(berth)
                return berth
        return Berth(purpose, fresh)

    async def give_back(self, attempt: Attempt, berth: Berth | None, took_s: float | None) -> None:
        """`took_s` is None unless the attempt completed."""
        job = attempt.id.job, attempt.id.own
        self._brief.pop(job, None)
        if brief := took_s is not None and took_s < _BRIEF_S:
            self._brief[job] = None
            if len(self._brief) > _JOBS_REMEMBERED:
                del self._brief[next(iter(self._brief))]
        if berth:
            young = time.monotonic() < berth.born_s + _LIFE_S
            fit = brief and young and berth.engagement is not None
            fit = fit and (berth.space.is_as_new() or await asyncio.to_thread(berth.space.renew))
            berth.idle_since_s = time.monotonic()
            (self._idle if fit else self._spent).append(berth)

    async def tidy(self, everything: bool = False) -> bool:
        """Take down any that are spent, or have stood idle for a while; say whether there were."""
        since_s = time.monotonic() - (0 if everything else _IDLE_S)
        going = self._spent + [berth for berth in self._idle if berth.idle_since_s <= since_s]
        self._spent, self._idle = [], [berth for berth in self._idle if berth not in going]
        for berth in going:
            if berth.engagement:
                await berth.engagement.end()
            await asyncio.to_thread(remove, berth.space.root)
        return bool(going)

    @property
    def standing(self) -> bool:
        return bool(self._idle or self._spent)

    def _suits(self, attempt: Attempt) -> bool:
        program = attempt.program
        keeps_state = program.image or program.gpus or program.checkpoint_grace_ms
        # A shell would drop or reset these.
        odd = any(not name.isidentifier() or name in _SHELLS_OWN for name, _ in program.env)
        return self._possible and not (keeps_state or odd or attempt.checkpoint)
