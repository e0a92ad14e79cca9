"""The account tree, and two fair-share formulas over it.

Slurm's classic one blends an account's usage with its parent's, which under a parent favours large
shares beyond their size. `levels` compares each account only with its siblings, and does not.

Usage is summed up the tree as it is added, so one account's figures cost only its depth.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from hypocaust.policies.order import Account


@dataclass(slots=True)
class Figures:
    share: float
    usage_share: float
    effective_usage: float

    @property
    def overuse(self) -> float:
        """1 for an account that has had exactly its share. Its factor is 2 ** -overuse."""
        return self.effective_usage / max(self.share, 1e-300)


class ShareTree:
    """An account that nobody has declared has one share, directly under the root."""

    def __init__(self, accounts: Sequence[Account] = (), levels: bool = False) -> None:
        self._levels = levels
        self._norms: dict[str | None, float] = {}  # the overuse of each parent's busy children
        self._accounts: dict[str, Account] = {}
        self._shares_under: Counter[str | None] = Counter()
        self._usage: dict[str | None, float] = defaultdict(float)
        for account in accounts:
            self._declare(account)
        for account in accounts:
            self._path(account.name)

    def add(self, name: str, usage: float) -> None:
        self._usage[None] += usage
        for account in self._path(name):
            self._usage[account.name] += usage

    def clear(self) -> None:
        self._usage.clear()

    def usage(self, name: str) -> float:
        return max(0.0, self._usage[name])

    def figures(self, name: str, among_busy: bool = True) -> Figures:
        """`among_busy` lends idle accounts' shares to their siblings, as ranking does."""
        norms = self._norms if among_busy else {}
        share, used, effective, total = 1.0, 0.0, 0.0, self._usage[None]
        overuse = 1.0
        for account in reversed(self._path(name)):
            part = account.shares / self._shares_under[account.parent]
            share *= part
            used = min(1.0, self.usage(account.name) / total) if total > 0 else 0.0
            effective = used if account.parent is None else used + (effective - used) * part
            if self._levels:
                level = self._overuse_among_siblings(account.parent, [account])
                overuse *= level / norms.get(account.parent, 1)
        return Figures(share, used, overuse * share if self._levels else effective)

    def serving(self, names: Iterable[str]) -> None:
        """Name the accounts that have work at sites. By `levels` they get idle ones' shares."""
        if not self._levels:
            return
        busy = defaultdict(list)
        for account in dict.fromkeys(each for name in names for each in self._path(name)):
            busy[account.parent].append(account)
        # Where no sibling has work out, none may look worse than the parent, lest all starve.
        self._norms = {}
        for account in (self._accounts[name] for name in list(self._usage) if name is not None):
            overuse = self._overuse_among_siblings(account.parent, [account])
            self._norms[account.parent] = max(overuse, self._norms.get(account.parent, 1))
        self._norms |= {p: self._overuse_among_siblings(p, some) or 1 for p, some in busy.items()}

    def walk(self) -> Iterator[Account]:
        """Depth first, siblings by name."""
        children = defaultdict(list)
        for name in sorted(self._accounts, reverse=True):
            children[self._accounts[name].parent].append(self._accounts[name])
        ahead = children[None]
        while ahead:
            yield (account := ahead.pop())
            ahead += children[account.name]

    def _overuse_among_siblings(self, parent: str | None, some: Sequence[Account]) -> float:
        total, part = self._usage[parent], sum(a.shares for a in some) / self._shares_under[parent]
        return sum(self.usage(a.name) for a in some) / (total * part) if total * part > 0 else 0

    def _declare(self, account: Account) -> Account:
        if account.name in self._accounts:
            raise ValueError(f"there are two accounts called {account.name}")
        self._accounts[account.name] = account
        self._shares_under[account.parent] += account.shares
        return account

    def _path(self, name: str) -> list[Account]:
        """From the account up to the root."""
        path = [self._accounts.get(name) or self._declare(Account(name))]
        while (parent := path[-1].parent) is not None:
            path.append(self._accounts.get(parent) or self._declare(Account(parent)))
            if len(path) > len(self._accounts):
                raise ValueError(f"the parents of account {name} go round in a circle")
        return path
