"""The checkers. They watch the plant, the runners and the store, never what a core believes."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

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
        self._too_hot: set[tuple[str, str]] = set()

    def fail(self, check: str, detail: str) -> None:
        self._counts[check] += 1
        if self._counts[check] <= _EACH_CHECK_MAX:
            self.violations.append(Violation(check, self._elapsed_s(), detail))

    def temperatures(self, part: str, ids: Sequence[str], now_c: Array, limit_c: Array) -> None:
        over = now_c > limit_c
        for k in np.flatnonzero(over).tolist() if over.any() else ():
            if (ids[k], part) not in self._too_hot:
                self._too_hot.add((ids[k], part))
                detail = f"the {part} of {ids[k]} is at {now_c[k]:.1f} C, over {limit_c[k]:.1f} C"
                self.fail("temperature", detail)

    def energy(self, spent_j: float, absorbed_j: float) -> None:
        """What boards and resistances drew must have been stored, lost or drawn off."""
        if not abs(spent_j - absorbed_j) <= _ENERGY_TOLERANCE * abs(spent_j) + 100:
            self.fail(
                "energy", f"{spent_j:.0f} J were spent, but the plant took {absorbed_j:.0f} J"
            )

    def launched(self, heater: str, board: int, core: int, taken: Sequence[int]) -> None:
        if core in taken:
            self.fail("core", f"core {core} of board {board} of {heater} was given two instances")

    def instances(self, submitted: int, ended: int, pending: int) -> None:
        if submitted != ended + pending:
            detail = f"of {submitted} instances, {ended} ended and {pending} are pending"
            self.fail("lost-instance", detail)

    def progress(self, pending: int) -> None:
        if pending:
            self.fail("progress", f"{pending} instances had not ended when the run did")
