"""A site's open pulls, kept in its policy's order so that the best are found at once."""

from collections.abc import Iterator
from itertools import islice

from sortedcontainers import SortedList

from hypocaust.policies.order import Rank
from hypocaust.policies.policy import SitePolicy
from hypocaust.policies.views.heater import Heater
from hypocaust.wire.site import OFFERS_MAX, Offer, PerClass
from hypocaust.wire.work import Attempt
from hypocaust_firmware.wire.fields import HIGH, LOW, NO_CLASS

_Entry = tuple[Rank, str]


class Offers:
    def __init__(self, policy: SitePolicy, heaters: dict[str, Heater]) -> None:
        self._policy = policy
        self._heaters = heaters
        self._low: SortedList[_Entry] = SortedList()
        self._high: SortedList[_Entry] = SortedList()
        self._entries: dict[str, tuple[_Entry | None, _Entry]] = {}
        self._slots = [0] * NO_CLASS
        self._roomiest: Heater | None = None
        self.changed = False

    @property
    def slots(self) -> PerClass:
        a, b, c, d = self._slots
        return a, b, c, d

    def update(self, heater: Heater) -> None:
        old, new = heater.offer, heater.make_offer(self._policy.backlog)
        if new == old:
            return
        heater.offer, self.changed = new, True
        if old:
            low, high = self._entries.pop(heater.id)
            if low:
                self._low.remove(low)
            self._high.remove(high)
            self._slots = [
                total - slots for total, slots in zip(self._slots, old.slots, strict=True)
            ]
        if new:
            low = (self._policy.rank(new, False), heater.id) if new.slots[LOW] else None
            high = (self._policy.rank(new, True), heater.id)
            self._entries[heater.id] = low, high
            if low:
                self._low.add(low)
            self._high.add(high)
            self._slots = [
                total + slots for total, slots in zip(self._slots, new.slots, strict=True)
            ]
            rival = self._roomiest.offer if self._roomiest else None
            if new.free and not (rival and rival.free and _room(rival) >= _room(new)):
                self._roomiest = heater

    def fitting(self, attempt: Attempt) -> Iterator[Heater]:
        """Heaters that could take the attempt, the best first."""
        for _, id in self._high if attempt.priority_class >= HIGH else self._low:
            if fits(self._heaters[id].offer, attempt):
                yield self._heaters[id]

    def best(self) -> list[Offer]:
        """What the fleet is shown: the favourites, and the one that takes the largest instance."""
        ids = [id for _, id in islice(self._low, OFFERS_MAX)]
        ids += [id for _, id in islice(self._high, max(OFFERS_MAX - len(ids), OFFERS_MAX // 4))]
        if self._roomiest and self._roomiest.offer:
            ids.append(self._roomiest.id)
        return [offer for id in dict.fromkeys(ids) if (offer := self._heaters[id].offer)]

    def invariants(self) -> dict[str, bool]:
        offers = {id: heater.offer for id, heater in self._heaters.items() if heater.offer}
        slots = [sum(each.slots[klass] for each in offers.values()) for klass in range(NO_CLASS)]
        return {
            "every offer is ranked once": sorted(id for _, id in self._high) == sorted(offers),
            "the offered slots add up": slots == self._slots,
        }


def fits(offer: Offer | None, attempt: Attempt) -> bool:
    return (
        offer is not None
        and offer.slots[attempt.priority_class] > 0
        and (not offer.bounded or attempt.work_ms <= offer.room_ms)
        and (offer.memory_mb is None or (attempt.program.memory_mb or 0) <= offer.memory_mb)
    )


def _room(offer: Offer) -> tuple[bool, int]:
    return not offer.bounded, offer.room_ms
