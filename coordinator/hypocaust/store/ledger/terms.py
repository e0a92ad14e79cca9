"""The terms of each day: the rates, whose each heater was, and each account's parent. No I/O.

A change holds from the start of the day of UTC on which it is made, so no statement of a day that
is over changes with it. What is recorded first also holds for all the days before: a heater may run
before its household has an account, and energy may be booked before a rate is set.
"""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import timedelta
from operator import itemgetter
from typing import Any, Literal

from hypocaust.core.ledger.rates import Rates
from hypocaust.core.ledger.statement import Period
from hypocaust.store.accounts import Account

Topic = Literal["rate", "owners", "parent"]
Key = tuple[Topic, str]
History = list[tuple[int, Any]]  # days from 1970, each with the value from then on


class Terms:
    def __init__(self, histories: dict[Key, History]) -> None:
        self.histories = histories

    def changes(self, day: int, rates: Rates, accounts: Iterable[Account]) -> dict[Key, History]:
        """The histories that must be replaced, for these to be the terms from `day` on."""
        owners: dict[str, list[Account]] = defaultdict(list)
        now: dict[Key, Any] = dict.fromkeys(self.histories)
        now |= {("rate", name): value for name, value in rates if name in rates.model_fields_set}
        for account in accounts:
            now["parent", account.name] = account.parent or ""
            for heater in account.heaters:
                owners[heater].append(account)
        for heater, some in owners.items():
            still_open = [account for account in some if not account.closed]
            now["owners", heater] = sorted(account.name for account in still_open or some)
        changed: dict[Key, History] = {}
        for key, value in now.items():
            history = self.histories.get(key)
            if history is None:
                if value is not None:
                    changed[key] = [(0, value)]
            elif history[-1][1] != value or history[-1][0] > day:
                changed[key] = [*(each for each in history if each[0] < day), (day, value)]
        return changed

    def spans(self, period: Period, *topics: Topic) -> Iterator[Period]:
        """The period, cut wherever one of these changed."""
        first, last = period.days
        histories = (history for key, history in self.histories.items() if key[0] in topics)
        cuts = sorted({day for history in histories for day, _ in history if first < day <= last})
        for start, end in zip([first, *cuts], [*cuts, last + 1], strict=True):
            yield Period(*(period.first + timedelta(day - first) for day in (start, end - 1)))

    def rates(self, span: Period) -> Rates:
        values = {name: self._at(("rate", name), span) for name in Rates.model_fields}
        return Rates(**{name: value for name, value in values.items() if value is not None})

    def owners(self, heater: str, span: Period) -> list[str]:
        return self._at(("owners", heater), span) or []

    def heaters_of(self, account: str, span: Period) -> list[str]:
        heaters = (name for topic, name in self.histories if topic == "owners")
        return [heater for heater in heaters if account in self.owners(heater, span)]

    def is_under(self, account: str, ancestor: str, span: Period) -> bool:
        seen = set()  # a first record reaches back, and may close a circle there
        while account and account not in seen:
            seen.add(account)
            if (account := self._at(("parent", account), span)) == ancestor:
                return True
        return False

    def _at(self, key: Key, span: Period) -> Any:
        history = self.histories.get(key)
        if history is None:
            return None
        return history[max(1, bisect_right(history, span.days[0], key=itemgetter(0))) - 1][1]
