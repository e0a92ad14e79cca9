"""Heaters as the pages show them: one by one, and as a fleet of sites with the worst first."""

import asyncio
import heapq
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from hypocaust.base.names import natural
from hypocaust.core.telemetry import verdicts
from hypocaust.core.telemetry.watch import Watched
from hypocaust.services.monitor import Monitor
from hypocaust.wire.records import DrainSet

_SLICE = 1000  # heaters between two turns of the event loop
_UNSEEN = ("forecast_j", "meter", "boot", "seq")

Drains = Mapping[tuple[str, str | None], DrainSet]


@dataclass(slots=True)
class SiteSurvey:
    totals: Counter[str] = field(default_factory=Counter)
    matches: list[tuple[int, str, str]] = field(default_factory=list)  # gravity, sort key, name

    def worst(self, offset: int, count: int) -> list[str]:
        return [name for *_, name in heapq.nsmallest(offset + count, self.matches)[offset:]]


@dataclass(frozen=True, slots=True)
class HeaterViews:
    """`linked` is False while the broker is away: then no report can be called the present."""

    monitor: Monitor
    drains: Drains
    linked: bool
    now_ms: int

    async def survey(self, wanted: str) -> dict[str, SiteSurvey]:
        """Every site, the worst first, with those of its heaters that match the text."""
        sites: dict[str, SiteSurvey] = defaultdict(SiteSurvey)
        for position, (name, heater) in enumerate(list(self.monitor.watch.heaters.items()), 1):
            if position % _SLICE == 0:
                await asyncio.sleep(0)
            site, concerns = sites[heater.site], self._concerns(name, heater)
            self._count(site.totals, heater, concerns)
            words = name, heater.site, *concerns, *heater.faults
            if not wanted or wanted in " ".join(words).casefold():
                gravity = verdicts.GRAVITY[concerns[0]] if concerns else verdicts.WELL
                site.matches.append((gravity, natural(name), name))

        def rank(name: str) -> tuple[int, int, str]:
            gravest = min(sites[name].matches, default=(verdicts.WELL,))[0]
            return gravest, -sites[name].totals["troubled"], natural(name)

        return {name: sites[name] for name in sorted(sites, key=rank)}

    def card(self, name: str, heater: Watched, spans: int) -> dict[str, Any]:
        """A heater that is not `online` has its last report, if one is kept, even from before a
        restart."""
        history = self.monitor.histories.get(name)
        pull = history.pull if history else None
        drain = self.drains.get((heater.site, name)) or self.drains.get((heater.site, None))
        return {
            "name": name,
            "site": heater.site,
            "online": self.linked and heater.online(self.now_ms),
            "seen_ms": history and history.seen_ms,
            "concerns": self._concerns(name, heater),
            "faults": heater.faults,
            "drain": drain and {"site": drain.heater is None, "deadline_ms": drain.deadline_ms},
            "latest": pull and {k: getattr(pull, k) for k in pull.__slots__ if k not in _UNSEEN},
            "comfort": pull and verdicts.comfort(pull),
            "activity": pull and verdicts.activity(pull, _has_filler(heater)),
            "history": [
                (*span[:5], round(span.boards_w, 1), round(span.resistance_w, 1))
                for span in (history.spans(self.now_ms, spans) if history else ())
            ],
        }

    def _concerns(self, name: str, heater: Watched) -> list[str]:
        drained = (heater.site, name) in self.drains or (heater.site, None) in self.drains
        return verdicts.concerns(self.now_ms, heater, drained)

    def _count(self, totals: Counter[str], heater: Watched, concerns: list[str]) -> None:
        totals["heaters"] += 1
        if concerns:
            totals["troubled"] += concerns[0] != "drained"
            totals["drained"] += concerns[-1] == "drained"
        if heater.online(self.now_ms) and (pull := heater.pull):
            computing = verdicts.activity(pull, False) == "computing"
            totals["online"] += 1
            totals["computing_w" if computing else "jobless_w"] += pull.boards_w
            totals["resistance_w"] += pull.resistance_w


def _has_filler(heater: Watched) -> bool:
    settings = heater.known.settings if heater.known else None
    return settings is not None and settings.settings.get("filler") is True
