"""What a heater has left to give: on each board, and of the heat that its controller asks for."""

from dataclasses import dataclass, replace
from typing import Self

from hypocaust.wire.resources import Allocator, Resources

_ROUNDING_W = 1e-6


@dataclass(slots=True)
class Headroom:
    """A scratch copy, in which to try things. Taking too much leaves it below zero."""

    boards: list[Allocator]
    usable: tuple[int, ...]  # in the order in which they are filled
    cores: int
    watts: float
    core_w: float

    def copy(self) -> Self:
        return replace(self, boards=self.boards.copy())

    def fits(self, needs: Resources, board: int) -> bool:
        return (
            needs.cores <= self.cores
            and not self.boards[board].lack(needs)
            and self.boards[board].has.watts(needs, self.core_w) <= self.watts + _ROUNDING_W
        )

    def board_for(self, needs: Resources, only: int | None = None) -> int | None:
        """The first that fits. Filling one board before the next keeps others whole, or asleep."""
        for board in self.usable:
            if (only is None or only == board) and self.fits(needs, board):
                return board
        return None

    def take(self, needs: Resources, board: int, times: int = 1) -> None:
        self.boards[board] = allocator = self.boards[board].plus(needs, times)
        self.cores -= times * needs.cores
        self.watts -= times * allocator.has.watts(needs, self.core_w)

    def give_back(self, needs: Resources, board: int) -> None:
        self.take(needs, board, -1)

    @property
    def free_cores(self) -> int:
        """How many one-core instances would fit."""
        cores = min(self.cores, sum(self.boards[board].free_cores for board in self.usable))
        return cores if self.watts >= cores * self.core_w else int(self.watts // self.core_w)

    def within(self, other: Self) -> Self:
        """What is free in both."""
        boards = [
            Allocator(
                a.has, max(a.cores, b.cores), max(a.memory_mb, b.memory_mb), max(a.gpus, b.gpus)
            )
            for a, b in zip(self.boards, other.boards, strict=True)
        ]
        cores, watts = min(self.cores, other.cores), min(self.watts, other.watts)
        return replace(self, boards=boards, cores=cores, watts=watts)
