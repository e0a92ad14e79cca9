"""What each account may use of the fleet, and how much of that it has used.

A limit holds for an account and all those under it together, so no one escapes it through a child.
Storage alone is each account's own, since a parent cannot delete a child's jobs.
"""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import UTC, date, datetime

_J_PER_KWH = 3_600_000
_DAY_MS = 86_400_000


@dataclass(slots=True, frozen=True)
class Quota:
    """None is no limit."""

    parent: str | None = None
    budget_j: int | None = None  # charged in one month of UTC
    max_cores: int | None = None
    max_time_ms: int | None = None  # of one attempt


@dataclass(slots=True)
class Storage:
    used_bytes: int
    limit_bytes: int
    overdraft_bytes: int = 0  # past the limit, for what attempts that already run will bring

    def __str__(self) -> str:
        return f"keeps {self.used_bytes:,} of its {self.limit_bytes:,} bytes of storage"


def month_of(at_ms: int) -> date:
    return datetime.fromtimestamp(at_ms / 1000, UTC).date().replace(day=1)


class Quotas:
    def __init__(self, month: date | None, spent_j: Mapping[str, int]) -> None:
        self.storage: dict[str, Storage] = {}  # as the shell last counted it, and what came since
        self.saved_up: dict[str, None] = {}  # limits whose last cores wait for a wide instance
        self._month, self._day = month, -1
        self._own_j, self.own_out = Counter(spent_j), Counter[str]()
        self._over: dict[str, list[tuple[str, Quota]]] = {}  # the limits over each account
        # These three are by the account that has the limit, and include those under it.
        self._spent_j, self._out, self._running_j = Counter[str](), Counter[str](), Counter[str]()

    def set(self, quotas: Mapping[str, Quota]) -> None:
        self._over = {}
        for account in quotas:
            above: str | None = account
            while above is not None and (quota := quotas.get(above)):
                if quota != Quota(quota.parent):
                    self._over.setdefault(account, []).append((above, quota))
                above = quota.parent
        self._spent_j = self._summed(self._own_j.items())
        self._out = self._summed(self.own_out.items())

    def count_out(self, account: str, cores: int) -> None:
        self.own_out[account] += cores
        for name, _ in self._over.get(account, ()):
            self._out[name] += cores

    def charge(self, account: str, joules: int, seen_j: int, now_ms: int) -> None:
        """`seen_j` is the part that was already counted while the attempt ran."""
        self._turn_month(now_ms)
        self._own_j[account] += joules
        for name, _ in self._over.get(account, ()):
            self._spent_j[name] += joules
            self._running_j[name] = max(0, self._running_j[name] - seen_j)

    def observe(self, running_j: Iterable[tuple[str, int]], now_ms: int) -> None:
        """See what running attempts have used so far, by account."""
        self._turn_month(now_ms)
        self._running_j = self._summed(running_j) if self._over else Counter()

    def over_budget(self, account: str) -> str:
        """Why the account may use no more energy this month; empty if it may."""
        for name, quota in self._over.get(account, ()):
            budget_j = quota.budget_j
            if budget_j is not None and self._spent_j[name] + self._running_j[name] >= budget_j:
                return f"{name} has used its budget of {budget_j / _J_PER_KWH:g} kWh for this month"
        return ""

    def over_storage(self, account: str) -> str:
        storage = self.storage.get(account)
        if storage and storage.used_bytes > storage.limit_bytes:
            return f"{account} {storage}; free some with `hypocaust delete JOB`"
        return ""

    def overdrawn(self, account: str) -> bool:
        """Whether more of its results would take the disk from other accounts."""
        if (storage := self.storage.get(account)) is None:
            return False
        return storage.used_bytes > storage.limit_bytes + storage.overdraft_bytes

    def keep(self, account: str, size_bytes: int) -> None:
        if storage := self.storage.get(account):
            storage.used_bytes += size_bytes

    def spent_j(self, account: str) -> int:
        """This month, by itself alone, or with those under it if it has a limit."""
        return max(self._own_j[account], self._spent_j[account])

    def held(self, account: str, cores: int = 1) -> str:
        """Why the account may start nothing this wide now; empty if it may."""
        for name, quota in self._over.get(account, ()):
            most = quota.max_cores
            if most is not None and (self._out[name] + cores > most or name in self.saved_up):
                return f"{name} is at its limit of {most} cores at once"
        return self.over_budget(account) or self.over_storage(account)

    def save_up(self, account: str, cores: int) -> None:
        """Let no narrower instance take the cores that come free, if that many ever can."""
        if cores <= (self.max_cores(account) or 0):
            for name, quota in self._over[account]:
                if quota.max_cores is not None and self._out[name] + cores > quota.max_cores:
                    self.saved_up[name] = None

    def max_cores(self, account: str) -> int | None:
        limits = (quota.max_cores for _, quota in self._over.get(account, ()))
        return min((most for most in limits if most is not None), default=None)

    def max_time_ms(self, account: str) -> int | None:
        limits = (quota.max_time_ms for _, quota in self._over.get(account, ()))
        return min(filter(None, limits), default=None)

    def _turn_month(self, now_ms: int) -> None:
        day, self._day = self._day, now_ms // _DAY_MS
        if day != self._day and (month := month_of(now_ms)) != self._month:
            self._month = month
            self._own_j.clear()
            self._spent_j.clear()

    def _summed(self, amounts: Iterable[tuple[str, int]]) -> Counter[str]:
        sums: Counter[str] = Counter()
        for account, amount in amounts:
            for name, _ in self._over.get(account, ()):
                sums[name] += amount
        return sums
