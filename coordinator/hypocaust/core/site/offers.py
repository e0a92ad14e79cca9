"""A site's open pulls, kept in its policy's order so that the best are found at once."""

import math
from collections.abc import Iterator
from itertools import islice
from operator import add, sub

from sortedcontainers import SortedList

from hypocaust.policies.order import Rank
from hypocaust.policies.policy import SitePolicy
from hypocaust.policies.views.heater import Heater, Task
from hypocaust.wire.resources import Allocator, Kind
from hypocaust.wire.site import (
    KINDS_MAX,
    OFFERS_MAX,
    Lasting,
    Offer,
    PerClass,
    length_of,
    less_lasting,
)
from hypocaust_firmware.wire.fields import HIGH, LOW, NO_CLASS

_LEAST_ROOM_S = 1500  # for each core that starts long work
_NO_SLOTS: PerClass = (0, 0, 0, 0)

_Entry = tuple[Rank, str]


class Offers:
    def __init__(self, policy: SitePolicy, heaters: dict[str, Heater]) -> None:
        self._policy = policy
        self._heaters = heaters
        self._low: SortedList[_Entry] = SortedList()
        self._high: SortedList[_Entry] = SortedList()
        self._entries: dict[str, tuple[_Entry | None, _Entry]] = {}
        self._roomiest: Heater | None = None
        self._of_kind: dict[Kind, Heater] = {}  # the one that would hold the widest instance
        self.slots = _NO_SLOTS
        self.changed = False

    def update(self, heater: Heater) -> None:
        new = make_offer(heater, self._policy.backlog)
        if new != heater.offer:
            self._replace(heater, new)
        if new and len(self._entries) > OFFERS_MAX:
            for kind in heater.kinds:
                rival = self._of_kind.get(kind)
                if rival is None or (rival is not heater and _breadth(rival) < _breadth(heater)):
                    self._of_kind[kind] = heater

    def take(self, heater: Heater, task: Task) -> None:
        """A quick `update`, for a one-core task that has just been bound."""
        assert heater.offer is not None
        left = heater.offer.after(task.needs, task.attempt.priority_class, task.attempt.work_ms)
        self._replace(heater, left if left.slots[-1] else None)

    def fitting(self, task: Task) -> Iterator[Heater]:
        """Heaters that could take the task now, the best first."""
        return (heater for heater in self._ranked(task) if takes(heater.offer, task))

    def holding(self, task: Task) -> Iterator[Heater]:
        """Heaters that could take it once they had made room."""
        attempt = task.attempt
        for heater in self._ranked(task):
            assert heater.offer is not None
            if heater.offer.could_hold(task.needs, attempt.priority_class, attempt.work_ms):
                yield heater

    def best(self) -> list[Offer]:
        """What the fleet is shown: the favourites, the roomiest, and one of each kind of board."""
        ids = [id for _, id in islice(self._low, OFFERS_MAX)]
        ids += [id for _, id in islice(self._high, max(OFFERS_MAX - len(ids), OFFERS_MAX // 4))]
        if self._roomiest and self._roomiest.offer:
            ids.append(self._roomiest.id)
        if self._of_kind:
            ids += islice(self._unlike([self._heaters[id] for id in ids]), KINDS_MAX)
        return [offer for id in dict.fromkeys(ids) if (offer := self._heaters[id].offer)]

    def invariants(self) -> dict[str, bool]:
        offers = {id: heater.offer for id, heater in self._heaters.items() if heater.offer}
        slots = [sum(each.slots[klass] for each in offers.values()) for klass in range(NO_CLASS)]
        return {
            "every offer is ranked once": sorted(id for _, id in self._high) == sorted(offers),
            "the offered slots add up": tuple(slots) == self.slots,
        }

    def _unlike(self, shown: list[Heater]) -> Iterator[str]:
        """Heaters that could hold an instance that none of these could."""
        self._of_kind = {kind: heater for kind, heater in self._of_kind.items() if heater.offer}
        for kind, heater in self._of_kind.items():
            breadth = _breadth(heater)
            if not any(kind in other.kinds and _breadth(other) >= breadth for other in shown):
                yield heater.id

    def _ranked(self, task: Task) -> Iterator[Heater]:
        ranked = self._high if task.attempt.priority_class >= HIGH else self._low
        return (self._heaters[id] for _, id in ranked)

    def _replace(self, heater: Heater, new: Offer | None) -> None:
        old, heater.offer, self.changed = heater.offer, new, True
        if old:
            low, high = self._entries.pop(heater.id)
            if low:
                self._low.remove(low)
            self._high.remove(high)
        if new:
            low = (self._policy.rank(new, False), heater.id) if new.slots[LOW] else None
            high = (self._policy.rank(new, True), heater.id)
            self._entries[heater.id] = low, high
            if low:
                self._low.add(low)
            self._high.add(high)
            rival = self._roomiest.offer if self._roomiest else None
            if new.free and not (rival and rival.free and _room(rival) >= _room(new)):
                self._roomiest = heater
        gone, come = old.slots if old else _NO_SLOTS, new.slots if new else _NO_SLOTS
        if gone != come:
            a, b, c, d = map(add, map(sub, self.slots, gone), come)
            self.slots = a, b, c, d


def takes(offer: Offer | None, task: Task) -> bool:
    attempt = task.attempt
    return offer is not None and offer.takes(task.needs, attempt.priority_class, attempt.work_ms)


def make_offer(heater: Heater, backlog: int) -> Offer | None:
    """A heater's pull, less what is bound to it. `backlog` tasks may wait for each core."""
    pull, queued_ms, held = heater.pull, heater.queued_ms, heater.reservation
    if not heater.open or pull.accepts == NO_CLASS or pull.temp_mc is None:
        return None
    capacity = heater.capacity
    free = capacity * (1 + backlog) - heater.running_cores - heater.waiting_cores
    free_w = heater.work_w - (heater.running_cores + heater.waiting_cores) * heater.core_w
    allocators, gap_ms, reserved = heater.allocators, None, None
    slots = [free] * NO_CLASS
    if backlog:
        allocators, free_w = [Allocator(each.has) for each in allocators], math.inf
    elif heater.picky:
        now = heater.headroom()
        for task in heater.waiting:
            if heater.order and not (held and held.task is task):
                board = now.board_for(task.needs)
                now.take(task.needs, heater.order[0] if board is None else board)
        slots = [free := now.free_cores] * NO_CLASS
        if held:
            reserved, spare = held.task.attempt.priority_class, now.within(held.then)
            if spare.free_cores > 0 or not held.wait_ms:
                now = spare
            else:
                gap_ms = _counter(held.wait_ms)
            slots[: reserved + 1] = [now.free_cores] * (reserved + 1)
        allocators, free_w = now.boards, now.watts
    if heater.running and capacity and not pull.bounded:  # counting joules, it pre-empts nothing
        lowest = 0 if reserved is None else reserved + 1
        for task in heater.running.values():
            for klass in range(max(lowest, task.attempt.priority_class + 1), NO_CLASS):
                slots[klass] += task.needs.cores
    if slots[-1] <= 0:
        return None
    for klass in range(NO_CLASS):
        if klass < pull.accepts or slots[klass] < 0:
            slots[klass] = 0
    a, b, c, d = slots
    heat, limited = heater.heat_j_per_s, heater.work_w < math.inf and not heater.nearly_full
    return Offer(
        heater.id,
        pull.accepts,
        (a, b, c, d),
        free if free > 0 else 0,
        _counter(pull.energy_j * 1000 // heat - queued_ms),
        pull.bounded,
        pull.temp_mc + queued_ms * heat // pull.capacity_j_per_k,
        pull.target_mc,
        heat * 3_600_000 // pull.capacity_j_per_k,
        heat * pull.core_pm // 1000,
        heater.asked_ms,
        tuple([allocators[board] for board in heater.order]),
        _counter(pull.backup_j * 1000 // heat - queued_ms),
        _counter(sum(pull.forecast_j) * 1000 // heat - queued_ms),
        _counter(queued_ms),
        heater.most_cores,
        _counter(round(heater.work_w)) if limited else None,
        _counter(round(free_w)) if free_w < math.inf else None,
        reserved,
        gap_ms,
        pull.kind == "tank",
        _lasting(heater) if pull.kind == "tank" and pull.forecast_j and not pull.bounded else None,
    )


def _lasting(heater: Heater) -> Lasting:
    """The cores that a tank can still give to work that outlasts its room.

    Such work gets as many as the forecast keeps busy on average. More would only fill the tank and
    then stand paused, on cores that short work could have used.
    """
    pull = heater.pull
    mean_w = sum(pull.forecast_j) / len(pull.forecast_j) / 3600
    cores = math.ceil(min(mean_w / heater.core_w, pull.energy_j / (heater.core_w * _LEAST_ROOM_S)))
    lasting, absent = (cores, cores, cores), [min(1, cores)] * 3
    for task in heater.tasks():
        lasting = less_lasting(lasting, task.width, task.attempt.work_ms)
        if (length := length_of(task.attempt.work_ms)) >= 0:
            absent[length] = 0
    short, long, longer = map(max, lasting, absent)  # one of each length, so that none starves
    return short, long, longer


def _counter(value: int) -> int:
    """Within the wire's bounds, whatever one device has claimed."""
    return 0 if value < 0 else value if value < 2**53 else 2**53


def _room(offer: Offer) -> tuple[bool, int]:
    return not offer.bounded, offer.room_ms


def _breadth(heater: Heater) -> tuple[int, ...]:
    offer = heater.offer
    if offer is None:
        return ()
    return offer.reserved is None, heater.most_memory_mb, offer.most_cores
