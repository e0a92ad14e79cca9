"""The checkers. They watch the plant, the runners and the store, not what a core believes.

Only `invariants` asks a core, and then whether it agrees with itself.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from hypocaust.core.agent.config import BoardConfig
from hypocaust.wire.work import Program
from hypocaust_hil.plant.linear import Array

_EACH_CHECK_MAX = 20
_ENERGY_TOLERANCE = 1e-4


@dataclass(frozen=True)
class Violation:
    check: str
    at_s: float
    detail: str


class Checks:
    def __init__(self, elapsed_s: Callable[[], float]) -> None:
        self.violations: list[Violation] = []
        self._elapsed_s = elapsed_s
        self._counts: Counter[str] = Counter()
        self.by_subject: defaultdict[str, list[Violation]] = defaultdict(list)  # a heater or site
        self._told: set[tuple[str, str, str]] = set()

    def fail(self, check: str, detail: str, subject: str = "", part: str = "") -> None:
        """A check fires only once for each part of a subject."""
        if subject and (check, subject, part) in self._told:
            return
        self._told.add((check, subject, part))
        self._counts[check] += 1
        violation, listed = Violation(check, self._elapsed_s(), detail), self._counts[check]
        if listed <= _EACH_CHECK_MAX:
            self.violations.append(violation)
        if subject or listed <= _EACH_CHECK_MAX:
            self.by_subject[subject].append(violation)

    def temperatures(self, part: str, ids: Sequence[str], now_c: Array, limit_c: Array) -> None:
        for k in (now_c > limit_c).nonzero()[0].tolist():
            detail = f"the {part} of {ids[k]} is at {now_c[k]:.1f} C, over {limit_c[k]:.1f} C"
            self.fail("temperature", detail, ids[k], part)

    def energy(self, spent_j: float, absorbed_j: float) -> None:
        """What boards and resistances drew must have been stored, lost or drawn off."""
        if not abs(spent_j - absorbed_j) <= _ENERGY_TOLERANCE * abs(spent_j) + 100:
            self.fail(
                "energy", f"{spent_j:.0f} J were spent, but the plant took {absorbed_j:.0f} J"
            )

    def launched(self, heater: str, board: int, core: int, taken: Sequence[int]) -> None:
        if core in taken:
            self.fail("core", f"core {core} of board {board} of {heater} was given two instances")

    def resources(
        self, heater: str, board: int, has: BoardConfig, programs: Sequence[Program]
    ) -> None:
        cores = memory_mb = gpus = 0
        for program in programs:
            cores, gpus = cores + program.cores, gpus + program.gpus
            memory_mb += program.memory_mb or 0
        if cores > has.cores or gpus > has.gpus or 0 < has.memory_mb < memory_mb:
            detail = f"was given {cores} cores, {memory_mb} MB and {gpus} GPUs at once"
            self.fail("core", f"board {board} of {heater} {detail}")

    def instances(self, submitted: int, ended: int, pending: int) -> None:
        if submitted != ended + pending:
            detail = f"of {submitted} instances, {ended} ended and {pending} are pending"
            self.fail("lost-instance", detail)

    def invariants(self, core: str, invariants: Mapping[str, bool]) -> None:
        for name, holds in invariants.items():
            if not holds:
                self.fail("invariant", f"in {core}, it no longer holds that {name}", core, name)

    def progress(self, pending: int) -> None:
        if pending:
            self.fail("progress", f"{pending} instances had not ended when the run did")
