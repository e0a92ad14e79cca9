"""Follow the sun: each instance goes where it is expected to add the least grid energy.

Expected grid power is convex in a site's load, so placing equal loads one by one is optimal for a
slot. Near ties, such as every choice at night, go to the coldest heater, whose resistance would
otherwise be the next to run. Only heaters that ask for heat are ever considered.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Annotated, Any, NamedTuple

from pydantic import Field

from hypocaust.formats.forecast import Forecast
from hypocaust.policies.order import Rank
from hypocaust.policies.policy import Choice, FleetPolicy, Policy, SitePolicy
from hypocaust.policies.settings import Settings
from hypocaust.policies.views.job import Job
from hypocaust.policies.views.site_view import Placed, SiteView
from hypocaust.wire.site import Offer

_NO_SUN = Forecast()
_HORIZON_MS = 6 * 3_600_000  # little is known of the load beyond this
_SETTLE_MS = 600_000  # an instance stays at least this long, so that none goes to and fro
_ASSUMED_MB = 1024
_CONSIDERED_MAX = 32  # candidates for a move, at each site in each period


class _Options(Settings):
    migrate: bool = True
    link_mbit: Annotated[float, Field(ge=0.001)] = 100
    network_j_per_mb: Annotated[float, Field(ge=0)] = 20
    # The part of an instance's energy that is worth buying to reach a heater 1 K colder.
    cold_per_k: Annotated[float, Field(ge=0, le=1)] = 0.01


class _Move(NamedTuple):
    job: Job
    number: int  # of the attempt that was stopped
    done_ms: int  # in the checkpoint from which that attempt had started


class Solar(FleetPolicy):
    def __init__(self, options: _Options) -> None:
        self.forecasts: Mapping[str, Forecast] = {}  # by site; the shell keeps them fresh
        self._options = options
        self._moved: dict[tuple[int, int], _Move] = {}  # each open instance's last move

    def choose(self, job: Job, sites: Sequence[SiteView], now_ms: int) -> Choice | None:
        def cost(choice: Choice) -> Rank:
            site, offer = choice
            share = self._grid_share(site, site.power_w, _watts(job, offer), now_ms, job.work_ms)
            return (not offer.free, share + self._warmth(offer))

        return min(self.choices(job, sites), key=cost, default=None)

    def moves(self, sites: Sequence[SiteView], now_ms: int) -> Iterable[Placed]:
        self._moved = {key: move for key, move in self._moved.items() if key[1] in move.job.open}
        if not self._options.migrate or not self.forecasts:
            return
        loads_w = {site.name: site.power_w for site in sites}
        taken = dict.fromkeys(loads_w, 0)
        for site in sites:
            for placed in _movable(site, now_ms):
                job, instance = placed.job, placed.instance
                if self._lost_by_moving(placed):
                    continue
                others = (o for o in sites if taken[o.name] < o.slots[job.priority_class])
                if move := self._paying_move(placed, site, list(others), loads_w, now_ms):
                    target, offer = move
                    loads_w[site.name] -= _watts(job, offer)
                    loads_w[target.name] += _watts(job, offer)
                    taken[target.name] += job.resources.cores
                    self._moved[job.id, instance.index] = _Move(
                        job, instance.number, instance.done_ms
                    )
                    yield placed

    def _lost_by_moving(self, placed: Placed) -> bool:
        """One that left no checkpoint when it moved would otherwise start anew at every cloud."""
        instance = placed.instance
        move = self._moved.get((placed.job.id, instance.index))
        return bool(move and instance.number > move.number and instance.done_ms <= move.done_ms)

    def _paying_move(
        self,
        placed: Placed,
        site: SiteView,
        others: Sequence[SiteView],
        loads_w: Mapping[str, int],
        now_ms: int,
    ) -> Choice | None:
        """Where the instance would be placed again, if that saves more than the move costs."""
        job, left_ms = placed.job, _left_ms(placed)

        def share(at: SiteView, core_w: int) -> float:
            load_w = max(0, loads_w[at.name] - core_w * (at is site))
            return self._grid_share(at, load_w, core_w, now_ms, left_ms)

        target, offer = min(
            (choice for choice in self.choices(job, others) if choice[1].free),
            key=lambda choice: share(choice[0], _watts(job, choice[1])) + self._warmth(choice[1]),
            default=(site, None),
        )
        if offer is None or target is site:
            return None
        watts = _watts(job, offer)
        gain_j = (
            (share(site, watts) - share(target, watts)) * watts * min(left_ms, _HORIZON_MS) / 1000
        )
        return (target, offer) if gain_j > self._moving_j(job, target, watts) else None

    def _moving_j(self, job: Job, target: SiteView, core_w: int) -> float:
        """A checkpoint, taken to be as large as the job's memory, goes up and comes down again."""
        options = self._options
        moved_mb = 2.0 * (job.memory_mb or _ASSUMED_MB)
        moved_mb += 0 if target.holds(job) else job.dataset_bytes / 1e6
        grace_s = (job.added.spec.program.checkpoint_grace_ms or 0) / 1000
        stopped_s = grace_s + 8 * moved_mb / options.link_mbit
        return core_w * stopped_s + options.network_j_per_mb * moved_mb

    def _grid_share(
        self, site: SiteView, load_w: int, core_w: int, now_ms: int, work_ms: int
    ) -> float:
        """The part of an instance's energy that is expected to come from the grid."""
        core_w, for_ms = max(1, core_w), min(work_ms, _HORIZON_MS)
        added_j = self.forecasts.get(site.name, _NO_SUN).added_grid_j(
            load_w, core_w, now_ms, for_ms
        )
        return added_j * 1000 / (core_w * for_ms)

    def _warmth(self, offer: Offer) -> float:
        return self._options.cold_per_k * (offer.temp_mc - offer.target_mc) / 1000


def _watts(job: Job, offer: Offer) -> int:
    return offer.core_w * offer.width(job.resources)


def _left_ms(placed: Placed) -> int:
    return placed.job.work_ms - placed.instance.done_ms - placed.done_ms


def _movable(site: SiteView, now_ms: int) -> Iterator[Placed]:
    """Settled instances that can checkpoint, those with the most left to do first."""
    movable = (
        placed
        for placed in site.placed.values()
        if placed.job.added.spec.program.checkpoint_grace_ms
        and not (placed.job.added.spec.local or placed.job.progress.closed)
        and placed.instance.started_ms is not None
        and now_ms - placed.instance.started_ms >= _SETTLE_MS
        and _left_ms(placed) > 0
    )
    return iter(sorted(movable, key=_left_ms, reverse=True)[:_CONSIDERED_MAX])


class _Site(SitePolicy):
    def rank(self, offer: Offer, high: bool) -> Rank:
        return (not offer.free, offer.temp_mc - offer.target_mc)


def POLICY(**options: Any) -> Policy:
    return Policy(Solar(_Options.of(options)), _Site())
