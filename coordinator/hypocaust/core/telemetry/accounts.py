"""The points of accounts. Their names come from users, so only so many become tags."""

from collections import Counter
from collections.abc import Iterable, Iterator

from hypocaust.core.telemetry.energy import Energy
from hypocaust.core.telemetry.points import line, series
from hypocaust.policies.order import Standing

ACCOUNTS_MAX = 200
OTHERS = "(other)"


class Accounts:
    def __init__(self) -> None:
        self._counts: dict[str, Counter[str]] = {}

    def __getitem__(self, account: str) -> Counter[str]:
        """What has been counted for the next point. The first to be active get the tags."""
        if account not in self._counts:
            account = account if len(self._counts) < ACCOUNTS_MAX else OTHERS
            return self._counts.setdefault(account, Counter())
        return self._counts[account]

    def lines(self, now_ms: int, energy: Energy, standings: Iterable[Standing]) -> Iterator[str]:
        for account, joules in energy.take_accounts().items():
            self[account]["jobs_j"] += joules
        shares = {
            each.account: {"share": each.share, "usage": each.usage_share, "factor": each.factor}
            for each in standings
        }
        for account, counts in self._counts.items():
            fields = {
                "waiting": counts["waiting"],
                "running": counts["running"],
                **energy.bill(counts["jobs_j"]),
                **shares.get(account, {}),
            }
            counts.clear()
            yield line(series("account", account=account), fields, now_ms)
