"""Shares a site's power cap among its heaters.

Comfort is served first, in turns when there is not enough for all, and computing shares the rest.
Power is granted only once its last holder has reported letting go of it, and a little at a time,
so that heaters do not all start together.
"""

from collections.abc import Mapping
from dataclasses import dataclass

from hypocaust.core.site.config import SiteConfig
from hypocaust.core.site.events import Advise
from hypocaust.policies.views.heater import Heater
from hypocaust.wire.heater import Advice

_TURN_MS = 600_000  # well over a relay's dwell, and well under a paused job's wait
_LONG_TURN_MS = 3_600_000
_PORTION_W = 100  # a smaller share would not run a core
_RAMP_STEPS = 10  # from nothing to the whole cap
_SILENT_MS = 3_600_000  # a heater that is not heard may still be heating: its share is kept


@dataclass(slots=True, eq=False)
class _Share:
    heater: Heater
    granted_w: int = 0
    due_w: int = 0  # what it will be granted, once there is room
    need_w: int = 0  # what its comfort asks for, and the cap could give
    comfort_w: int = 0  # the part of due_w that is for this need
    advised_ms: int | None = None
    served_ms: int = 0  # how long its need has been met, pro rata, while some need was not
    place: int = 0  # served_ms when this turn began
    waiting_ms: int | None = None  # since when its resistance has been due, and not granted

    @property
    def stuck_w(self) -> int:
        """What its boards draw though it has heeded a smaller share: they idle, or are paused."""
        pull = self.heater.pull
        if pull.cap_w is None or (pull.cap_w and pull.speed_pm):  # it can still slow down
            return 0
        return pull.boards_w if pull.cap_w < pull.boards_w else 0

    @property
    def waits(self) -> bool:
        return self.heater.pull.kind == "tank" and self.granted_w < self.comfort_w

    @property
    def held_w(self) -> int:
        """The most that it may be drawing."""
        pull = self.heater.pull
        believed_w = pull.wanted_w if pull.cap_w is None else pull.cap_w
        return max(self.granted_w, believed_w, pull.boards_w + pull.resistance_w)


class Cap:
    def __init__(self, config: SiteConfig) -> None:
        self.unsettled = False  # due() should be called again within retry_ms
        self._config = config
        self._lease_ms = max(config.boot_ms, 3 * config.report_ms)
        self._shares: dict[str, _Share] = {}
        self._planned_ms: int | None = None
        self._turn_ms = 0

    def advice(self, heater: Heater) -> Advice:
        """One advice replaces another, so each carries both the share and the boards to wake."""
        if self._config.cap_w is None:
            return Advice(self._config.boot_ms, heater.wake)
        share = self._shares.get(heater.id)
        return Advice(self._lease_ms, heater.wake, share.granted_w if share else 0)

    def due(self, now_ms: int, heaters: Mapping[str, Heater]) -> list[Advise]:
        """Share the cap afresh, and return the advice that has changed or needs renewing."""
        cap_w, config = self._config.cap_w, self._config
        if cap_w is None:
            return []
        if self._planned_ms is not None and now_ms - self._planned_ms < config.retry_ms:
            self.unsettled = True
            return []
        heard, silent_w = self._take_turns(now_ms, heaters)
        _plan(heard, max(0, cap_w - silent_w))
        _make_way(heard, cap_w - silent_w)
        free_w = cap_w - silent_w - sum(share.held_w for share in heard)
        ramp_w = max(1, cap_w // _RAMP_STEPS)
        out = []
        self.unsettled = False
        for share in heard:
            before_w, more_w = share.granted_w, max(0, share.due_w - share.held_w)
            # Paused boards elsewhere hold their idle power, and a room can use what that leaves.
            if share.heater.pull.kind == "room" and free_w >= _PORTION_W:
                more_w = min(more_w, free_w)
            if not more_w or (more_w <= free_w and ramp_w > 0):
                share.granted_w = min(share.due_w, share.held_w + more_w)
                free_w -= more_w
                ramp_w -= more_w
            self._time_wait(now_ms, share)
            unheeded = share.heater.pull.cap_w != share.granted_w
            self.unsettled |= unheeded or share.granted_w != share.due_w
            period_ms = min(config.report_ms, 6 * config.retry_ms) if unheeded else config.report_ms
            if (
                share.granted_w != before_w
                or share.advised_ms is None
                or now_ms - share.advised_ms >= period_ms
            ):
                share.advised_ms = now_ms
                out.append(Advise(share.heater.id, self.advice(share.heater)))
        return out

    def _time_wait(self, now_ms: int, share: _Share) -> None:
        """A turn that had to wait for boards to shut down is made worth that wait."""
        since_ms = now_ms if share.waiting_ms is None else share.waiting_ms
        share.waiting_ms = since_ms if share.waits else None
        if share.comfort_w and not share.waits:
            self._turn_ms = max(self._turn_ms, now_ms + min(_LONG_TURN_MS, 2 * (now_ms - since_ms)))

    def _take_turns(self, now_ms: int, heaters: Mapping[str, Heater]) -> tuple[list[_Share], int]:
        """The heaters that are heard, in turn, and the power that is kept for the others."""
        known = self._shares
        self._shares = {id: known.get(id) or _Share(heater) for id, heater in heaters.items()}
        heard, silent_w = [], 0
        for id, share in self._shares.items():
            share.heater = heaters[id]
            if now_ms < share.heater.expires_ms:
                heard.append(share)
            elif now_ms < share.heater.expires_ms + _SILENT_MS:
                silent_w += share.held_w
        needy = [share for share in heard if share.need_w]
        if self._planned_ms is not None and any(each.granted_w < each.need_w for each in needy):
            for share in needy:
                served_w = min(share.granted_w, share.comfort_w)
                share.served_ms += (now_ms - self._planned_ms) * served_w // share.need_w
        self._planned_ms = now_ms
        if now_ms >= self._turn_ms:
            self._turn_ms = now_ms + _TURN_MS
            least_ms = min((share.served_ms for share in needy), default=0)
            for share in heard:
                share.place = share.served_ms = max(0, share.served_ms - least_ms)
        heard.sort(key=lambda share: (share.place, not share.granted_w, share.heater.id))
        return heard, silent_w


def _plan(shares: list[_Share], cap_w: int) -> None:
    left_w = cap_w
    for share in shares:
        pull = share.heater.pull
        # Part of a tank's need would not run its resistance. A room can use any part.
        need_w, divisible = pull.needed_w, pull.kind == "room"
        if need_w > cap_w and not divisible:  # only its boards can heat it
            need_w, divisible = pull.wanted_w - need_w if pull.wanted_w > need_w else need_w, True
        share.need_w = min(need_w, cap_w)
        share.due_w = share.comfort_w = min(need_w, left_w) if divisible or need_w <= left_w else 0
        left_w -= share.due_w

    def lack_w(share: _Share) -> int:
        return share.heater.pull.wanted_w - share.due_w

    keen = [share for share in shares if lack_w(share) > 0]
    keen.sort(key=lambda share: (not share.heater.running, -share.heater.pull.backup_j))
    keen = sorted(keen[: max(1, left_w // _PORTION_W)], key=lack_w)
    for position, share in enumerate(keen):
        even_w = left_w // (len(keen) - position)
        more_w = min(lack_w(share), even_w // _PORTION_W * _PORTION_W or even_w)
        share.due_w += more_w
        left_w -= more_w


def _make_way(shares: list[_Share], cap_w: int) -> None:
    """Make up for what idle boards draw beyond their share. A tank can use only its whole need."""
    over_w = sum(max(share.due_w, share.stuck_w) for share in shares) - cap_w
    for spare_comfort in (True, False):
        for share in reversed(shares):
            kept = spare_comfort or share.heater.pull.kind == "tank"
            less_w = max(0, min(over_w, share.due_w - share.comfort_w * kept))
            over_w -= min(less_w, max(0, share.due_w - share.stuck_w))
            share.due_w -= less_w
    for share in sorted(shares, key=lambda each: (not each.waits, -each.place)):
        if over_w > 0:  # so it must wait for those boards to shut down
            over_w -= max(0, share.due_w - share.stuck_w)
            share.due_w = 0
