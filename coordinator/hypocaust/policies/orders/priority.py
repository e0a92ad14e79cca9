"""The default order: a weighted sum of priority, energy fair-share and age, as in Slurm.

With the default weights one point of priority outweighs the other two together.
"""

from collections.abc import Iterable, Sequence
from statistics import median_low
from typing import Annotated, Any, Literal

from pydantic import Field

from hypocaust.base.errors import BadInput
from hypocaust.policies.order import Account, Order, Rank, Standing
from hypocaust.policies.orders._shares import ShareTree
from hypocaust.policies.orders._usage import Period, Usage
from hypocaust.policies.settings import Settings
from hypocaust.policies.views.job import Job
from hypocaust.policies.views.site_view import Placed
from hypocaust.wire.energy import believed
from hypocaust.wire.work import Ending

_Amount = Annotated[float, Field(ge=0, le=1e9)]


class _Options(Settings):
    usage: Literal["energy", "cpu"] = "energy"
    formula: Literal["classic", "levels"] = "levels"
    half_life_days: _Amount = 7  # 0: no decay
    reset: Period = "never"
    priority_weight: _Amount = 1000  # for each point
    fair_share_weight: _Amount = 900
    age_weight: _Amount = 20
    max_age_days: Annotated[float, Field(ge=1e-6, le=1e9)] = 7


class Priority(Order):
    def __init__(self, **options: Any) -> None:
        self._options = given = _Options.of(options)
        self._by_cpu = given.usage == "cpu"
        self._usage = Usage(given.half_life_days, given.reset)
        self._tree = ShareTree((), given.formula == "levels")
        self._running: dict[tuple[int, int], tuple[str, float]] = {}  # as last observed
        self._dampening = 1.0

    def rank(self, job: Job, now_ms: int) -> Rank:
        return (-sum(self._terms(job, now_ms)), job.submitted_ms)

    def explain(self, job: Job, now_ms: int) -> dict[str, float]:
        priority, fair_share, age = terms = self._terms(job, now_ms)
        return {"score": sum(terms), "priority": priority, "fair_share": fair_share, "age": age}

    def set_accounts(self, accounts: Sequence[Account]) -> None:
        try:
            self._tree = ShareTree(accounts, self._options.formula == "levels")
        except ValueError as error:
            raise BadInput(f"accounts: {error}; correct it") from None
        self._recount()

    def standings(self, now_ms: int) -> list[Standing]:
        return [self._standing(account) for account in self._tree.walk()]

    def charge(self, job: Job, ending: Ending, now_ms: int) -> None:
        amounts = believed(ending.energy_j), ending.cpu_ms / 1000
        self._usage.charge(job.account, *amounts)
        _, counted = self._running.pop((job.id, ending.id.instance), ("", 0))
        self._tree.add(job.account, amounts[self._by_cpu] - counted)

    def refund(self, job: Job, ending: Ending, now_ms: int) -> None:
        self._usage.charge(job.account, -believed(ending.energy_j), -ending.cpu_ms / 1000)
        self._recount()

    def shift(self, step_ms: int) -> None:
        self._usage.shift(step_ms)

    def observe(self, placed: Iterable[Placed], now_ms: int) -> None:
        """Running attempts count until they end, and afterwards only if they are charged."""
        self._usage.age(now_ms)
        self._running = {
            (each.job.id, each.instance.index): (
                each.job.account,
                each.cpu_ms / 1000 if self._by_cpu else believed(each.energy_j),
            )
            for each in placed
        }
        self._recount()
        # Where most accounts are idle, the busy ones are all far over their shares. Their factors
        # would all be 0 and age alone would decide, so Slurm's dampening is set to follow them.
        if served := dict.fromkeys(account for account, _ in self._running.values()):
            self._tree.serving(served)
            self._dampening = max(1, median_low(self._tree.figures(a).overuse for a in served))

    def dump(self) -> str | None:
        return self._usage.dump()

    def load(self, state: str) -> None:
        self._usage.load(state)
        self._recount()

    def _recount(self) -> None:
        self._tree.clear()
        for account, amounts in self._usage.charged.items():
            self._tree.add(account, amounts[self._by_cpu])
        for account, amount in self._running.values():
            self._tree.add(account, amount)

    def _terms(self, job: Job, now_ms: int) -> tuple[float, float, float]:
        options = self._options
        age = max(0, now_ms - job.submitted_ms) / (options.max_age_days * 86_400_000)
        overuse = self._tree.figures(job.account).overuse
        return (
            options.priority_weight * job.priority,
            options.fair_share_weight * 2 ** (-overuse / self._dampening),
            options.age_weight * min(1, age),
        )

    def _standing(self, account: Account) -> Standing:
        figures = self._tree.figures(account.name, among_busy=False)
        return Standing(
            account.name,
            account.parent,
            account.shares,
            figures.share,
            self._tree.usage(account.name),
            "cpu_s" if self._by_cpu else "J",
            figures.usage_share,
            figures.effective_usage,
            2**-figures.overuse,
        )


ORDER = Priority
