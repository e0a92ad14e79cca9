"""Shares the joules that a real board has drawn between those who used its cores. No I/O.

Energy is known at once, but a process tree's CPU time arrives a little late. So each slice of
energy waits until everyone who ran in it has been counted past its end, and is then split by their
CPU time within it. One who leaves takes its part at once, and the rest of the slice waits for the
others. Parts are only ever subtracted from a slice, so every joule is given exactly once.
"""

from collections import defaultdict, deque
from collections.abc import Collection, Hashable
from dataclasses import dataclass
from typing import Generic, TypeVar

User = TypeVar("User", bound=Hashable)

_PATIENCE_S = 2  # for a count that does not come
_TELLING_S = 0.08  # CPU time comes in ticks, so a shorter step says little of the pace


class _Counts:
    """One user's CPU time: straight between its counts, and at its last pace beyond them."""

    def __init__(self, at_s: float) -> None:
        self.points = deque([(at_s, 0.0)])
        self.pace = 1.0  # until it is counted, it is taken to keep its core busy

    def add(self, at_s: float, cpu_s: float) -> None:
        last_s, last_cpu_s = self.points[-1]
        if at_s > last_s:
            self.points.append((at_s, cpu_s))
        if at_s > last_s + _TELLING_S:
            self.pace = (cpu_s - last_cpu_s) / (at_s - last_s)

    def at(self, at_s: float) -> float:
        before_s, before = self.points[0]
        for after_s, after in self.points:
            if at_s <= after_s:
                span_s = after_s - before_s
                return before + (after - before) * (at_s - before_s) / span_s if span_s else after
            before_s, before = after_s, after
        return before + self.pace * (at_s - before_s)

    def forget_before(self, at_s: float) -> None:
        while len(self.points) > 1 and self.points[1][0] <= at_s:
            self.points.popleft()


@dataclass(slots=True)
class _Slice(Generic[User]):
    start_s: float
    end_s: float
    joules: float
    users: set[User]


class Shares(Generic[User]):
    def __init__(self, now_s: float) -> None:
        self._now_s = now_s
        self._counts: dict[User, _Counts] = {}
        self._slices: deque[_Slice[User]] = deque()
        self._given: dict[User | None, float] = defaultdict(float)

    def count(self, user: User, at_s: float, cpu_s: float) -> float:
        """Note a user's CPU time as of a moment, and return what is new in it."""
        counts = self._counts.setdefault(user, _Counts(min(self._now_s, at_s - 1e-6)))
        before_s = counts.points[-1][1]
        counts.add(at_s, cpu_s)
        return counts.points[-1][1] - before_s

    def drew(self, now_s: float, joules: float, users: Collection[User]) -> None:
        """What the board drew since the last call, and who had a core meanwhile."""
        self._slices.append(_Slice(self._now_s, now_s, joules, set(users)))
        self._now_s = now_s
        while self._slices and self._is_counted(first := self._slices[0]):
            for user, part in self._parts(self._slices.popleft()).items():
                self.give(user, first.joules * part)
        for counts in self._counts.values():
            counts.forget_before(self._slices[0].start_s if self._slices else now_s)

    def give(self, user: User | None, joules: float) -> None:
        self._given[user] += joules

    def leave(self, user: User) -> None:
        for each in self._slices:
            if user in each.users:
                joules = each.joules * self._parts(each)[user]
                self.give(user, joules)
                each.joules -= joules
                each.users.remove(user)
        self._counts.pop(user, None)

    def take(self) -> dict[User | None, float]:
        """The joules given since the last call. None has those of a board at rest."""
        given = dict(self._given)
        self._given.clear()
        return given

    def _is_counted(self, piece: _Slice[User]) -> bool:
        return self._now_s > piece.end_s + _PATIENCE_S or all(
            self._counts[user].points[-1][0] >= piece.end_s for user in piece.users
        )

    def _parts(self, piece: _Slice[User]) -> dict[User | None, float]:
        """By CPU time, or equal if all of them slept."""
        if not piece.users:
            return {None: 1.0}
        cpu_s = {
            user: self._counts[user].at(piece.end_s) - self._counts[user].at(piece.start_s)
            for user in piece.users
        }
        total_s = sum(cpu_s.values())
        return {
            user: used_s / total_s if total_s > 1e-9 else 1 / len(cpu_s)
            for user, used_s in cpu_s.items()
        }
