"""The --order plug point: which job goes next.

An order does no I/O and reads no clock. The queue ranks only the first job of each lane (jobs of
one account and priority, and much the same size), so a rank must not be costly to keep fresh.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from hypocaust.policies.views.job import Job
from hypocaust.policies.views.site_view import Placed
from hypocaust.wire.work import Ending

Rank = tuple[float, ...]


@dataclass(slots=True, frozen=True)
class Account:
    name: str
    parent: str | None = None
    shares: int = 1


@dataclass(slots=True, frozen=True)
class Standing:
    """An account's place in fair-share. Its usage includes that of the accounts under it."""

    account: str
    parent: str | None
    shares: int
    share: float  # of the whole fleet
    usage: float  # after decay, in `unit`
    unit: str
    usage_share: float
    effective_usage: float
    factor: float  # 1 if it has used nothing, 0.5 if exactly its share


class Order:
    name = ""

    def rank(self, job: Job, now_ms: int) -> Rank:
        """The lowest goes first. now_ms may lag by minutes, so a job may seem not yet submitted."""
        raise NotImplementedError

    def within(self, job: Job) -> float:
        """A job's place in its lane, the lowest first. It must not depend on the time."""
        return job.submitted_ms

    def explain(self, job: Job, now_ms: int) -> dict[str, float]:
        """The factors behind a job's rank, by name."""
        return {}

    def set_accounts(self, accounts: Sequence[Account]) -> None:
        """Take the account tree, at the start and whenever it changes."""

    def standings(self, now_ms: int) -> list[Standing]:
        """Every account, each after its parent. Empty if the order keeps no usage."""
        return []

    def charge(self, job: Job, ending: Ending, now_ms: int) -> None:
        """An attempt has ended to the customer's benefit. Work thrown away is never charged."""

    def refund(self, job: Job, ending: Ending, now_ms: int) -> None:
        """An attempt that was charged is no longer, because its checkpoint is lost."""

    def shift(self, step_ms: int) -> None:
        """The clock has stepped forward by so much, though no time has passed."""

    def observe(self, placed: Iterable[Placed], now_ms: int) -> None:
        """See all that is at the sites, once a report period."""

    def dump(self) -> str | None:
        """State to keep across a restart, or None if unchanged.

        It is asked for once a report period, and whenever endings are stored.
        """
        return None

    def load(self, state: str) -> None:
        """Take back what dump() gave. If this raises, the fleet starts with a fresh order."""
