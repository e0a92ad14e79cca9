"""A simulated job's program: its command says how the job will really behave."""

import math
from random import Random
from typing import NamedTuple

from hypocaust.wire.work import Attempt


class Behaviour(NamedTuple):
    """Only the simulated runner reads this. Schedulers see the estimate, which may differ."""

    work_ms: float
    spread: float = 0  # log-normal sigma between instances
    longest_ms: float = math.inf
    draw: float = 1  # of a core's rated power
    failures: float = 0
    checkpoint_bytes: float = 0
    seed: float = 0

    def command(self) -> tuple[str, ...]:
        return tuple(map(repr, self))

    @classmethod
    def of(cls, attempt: Attempt) -> "Behaviour":
        return cls(*map(float, attempt.program.command))

    def work_of(self, instance: int) -> float:
        factor = 1.0
        if self.spread:
            factor = Random(f"{self.seed}/{instance}").lognormvariate(0, self.spread)
        return min(self.longest_ms, self.work_ms * factor)

    def exit_status(self, attempt: Attempt) -> int:
        if not self.failures:
            return 0
        return int(Random(f"{self.seed}/{tuple(attempt.id)}").random() < self.failures)
