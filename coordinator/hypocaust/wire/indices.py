"""The indices of an array that is not one range, held as a few runs."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, chain

Run = tuple[int, int, int]  # first, last and step


def runs_of(ascending: Iterable[int]) -> list[Run]:
    runs: list[Run] = []
    for index in ascending:
        first, last, step = runs[-1] if runs else (0, -1, 0)
        if first == last or (runs and index - last == step):
            runs[-1] = first, index, index - last
        elif runs and index - last == 1:  # 1,5,9-11 and not 1-9:4,10-11
            runs[-1:] = (first, last - step, step if last - step > first else 1), (last, index, 1)
        else:
            runs.append((index, index, 1))
    return runs


class Indices:
    """Like a range, for runs that ascend."""

    def __init__(self, runs: Sequence[Run]) -> None:
        self._ranges = [range(first, last + 1, step) for first, last, step in runs]
        self._before = [0, *accumulate(map(len, self._ranges))]

    def __len__(self) -> int:
        return self._before[-1]

    def __iter__(self) -> Iterator[int]:
        return chain.from_iterable(self._ranges)

    def __getitem__(self, place: int) -> int:
        run = bisect_right(self._before, place) - 1
        return self._ranges[run][place - self._before[run]]

    def __contains__(self, index: object) -> bool:
        return any(index in each for each in self._ranges)
