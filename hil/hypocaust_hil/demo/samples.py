"""The demo's customer: real computations, submitted over HTTP, and every answer checked."""

import asyncio
import contextlib
import math
import os
import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

from hypocaust.client import Client, Unavailable
from hypocaust_hil.sim.checks import Checks
from hypocaust_hil.sim.tally import Finished

# The interpreter behind any virtual environment, and the folder that a sandbox must show for it.
PYTHON = Path(sys.executable).resolve()
PYTHON_HOME = Path(sys.base_prefix).resolve()

_WALL_S = 1.5  # what an instance should take while every core is busy
_PRIMES_FROM = 10**8
_NUMBERS_PER_CPU_S = 50_000
_DARTS_PER_CPU_S = 4_000_000

_COUNT_PRIMES = """\
import math, os, sys
size = int(sys.argv[2])
low = int(sys.argv[1]) + size * int(os.environ["HYPOCAUST_INDEX"])
odd = range(low | 1, low + size, 2)
print(sum(all(n % d for d in range(3, math.isqrt(n) + 1, 2)) for n in odd))
"""
_THROW_DARTS = """\
import os, random, sys
at = random.Random(int(os.environ["HYPOCAUST_INDEX"])).random
print(sum(at() ** 2 + at() ** 2 < 1 for _ in range(int(sys.argv[1]))))
"""


def primes_between(low: int, high: int) -> int:
    """By a sieve, which shares nothing with the jobs' trial division. `low` is above its root."""
    prime = np.ones(high - low, dtype=bool)
    prime[low % 2 :: 2] = False
    for divisor in range(3, math.isqrt(high) + 1, 2):
        prime[-low % divisor :: divisor] = False
    return int(prime.sum())


class Samples:
    def __init__(self, checks: Checks, cores: int) -> None:
        self.primes = self.darts = self._hits = 0
        self._checks, self._cores = checks, cores
        cpu_s = _WALL_S * min(1, len(os.sched_getaffinity(0)) / cores)
        self._numbers = round(cpu_s * _NUMBERS_PER_CPU_S)
        self._throws = round(cpu_s * _DARTS_PER_CPU_S)
        python = (str(PYTHON), "-I", "-S", "-c")
        self.commands: dict[str, tuple[str, ...]] = {
            "primes": (*python, _COUNT_PRIMES, str(_PRIMES_FROM), str(self._numbers)),
            "pi": (*python, _THROW_DARTS, str(self._throws)),
        }

    @property
    def pi(self) -> float | None:
        return 4 * self._hits / self.darts if self.darts else None

    async def supply(self, client: Client, pending: Callable[[], int], for_s: float) -> None:
        """Keep a short queue. A submission whose answer is lost is repeated under the same key."""
        kinds, size, sent = list(self.commands.items()), self._cores // 2, 0
        until_s = time.monotonic() + for_s
        while time.monotonic() < until_s:
            if pending() <= self._cores + size:
                name, command = kinds[sent % len(kinds)]
                with contextlib.suppress(Unavailable):
                    await asyncio.to_thread(
                        client.submit,
                        command,
                        array=f"{sent * size}-{(sent + 1) * size - 1}",
                        name=name,
                        estimate_s=_WALL_S,
                        key=f"sample-{sent}",
                    )
                    sent += 1
                    continue
            await asyncio.sleep(0.1)

    def check(self, finished: Finished) -> None:
        command, answer = finished.job.spec.program.command, finished.ending.stdout.strip()
        if command not in self.commands.values():
            return
        if finished.state != "completed" or not answer.isdecimal():
            right, answer = False, finished.ending.reason or finished.ending.stderr[-200:]
        elif command == self.commands["primes"]:
            low = _PRIMES_FROM + self._numbers * finished.index
            right = int(answer) == primes_between(low, low + self._numbers)
            self.primes += int(answer)
        else:
            inside = math.pi / 4
            deviation = math.sqrt(self._throws * inside * (1 - inside))
            right = abs(int(answer) - self._throws * inside) < 6 * deviation
            self._hits += int(answer)
            self.darts += self._throws
        if not right:
            name = finished.job.spec.name
            self._checks.fail("answer", f"instance {finished.index} of {name} gave {answer!r}")
