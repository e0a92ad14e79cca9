"""Every heater that should be there, and the alarms that follow from its pulls or its silence.

Silence clears nothing: a heater keeps its faults until it says itself that they are gone.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from hypocaust.core.known_heater import KnownHeater
from hypocaust.core.telemetry.alarms import (
    COLD_FOR_MS,
    OFFLINE_AFTER_MS,
    REBOOTS,
    REBOOTS_WITHIN_MS,
    Alarm,
    alarm_of,
    is_cold,
)
from hypocaust.wire.heater import Name, Pull, Word
from hypocaust.wire.stamps import Stamp

STRANGER_KEPT_MS = 7 * 86_400_000  # the silence after which a heater that is not enrolled goes


@dataclass(slots=True)
class Condition:
    """All that a heater's alarms depend on. It is stored, so that no heater goes missing."""

    site: Name
    seen_ms: int  # its latest pull or, without one, when the watch first expected it
    faults: tuple[Word, ...] = ()
    cold_since_ms: int | None = None
    boots_ms: tuple[int, ...] = ()
    raised: tuple[Alarm, ...] = ()  # as last exported

    def shift(self, step_ms: int) -> None:
        self.seen_ms += step_ms
        self.cold_since_ms = None if self.cold_since_ms is None else self.cold_since_ms + step_ms
        self.boots_ms = tuple(at_ms + step_ms for at_ms in self.boots_ms)


@dataclass(slots=True)
class Watched(Condition):
    known: KnownHeater | None = None  # its entry in the directory, once it has been heard
    counted: Stamp | None = None  # of the pull up to which its boots are counted
    drawn_l: int | None = None  # its counter, as of its latest point
    series: str = ""

    @property
    def pull(self) -> Pull | None:
        return self.known.pull if self.known else None

    def online(self, now_ms: int) -> bool:
        return self.known is not None and self.known.online(now_ms)

    def reboots(self, now_ms: int) -> int:
        return sum(now_ms - at_ms < REBOOTS_WITHIN_MS for at_ms in self.boots_ms)

    def alarms(self, now_ms: int) -> tuple[Alarm, ...]:
        found = {alarm_of(fault) for fault in self.faults} if self.faults else set()
        if now_ms - self.seen_ms > OFFLINE_AFTER_MS and not self.online(now_ms):
            found.add(Alarm.OFFLINE)
        if self.cold_since_ms is not None and self.seen_ms - self.cold_since_ms >= COLD_FOR_MS:
            found.add(Alarm.TOO_COLD)
        if self.boots_ms and self.reboots(now_ms) >= REBOOTS:
            found.add(Alarm.REBOOT_LOOP)
        return tuple(alarm for alarm in Alarm if alarm in found) if found else ()


@dataclass(slots=True)
class Memory:
    version: Literal[1]
    heaters: dict[Name, Condition] = field(default_factory=dict)
    enrolled: dict[Name, Name] = field(default_factory=dict)  # the sites of those that were


class Watch:
    def __init__(self) -> None:
        self.heaters: dict[str, Watched] = {}
        self.departed: list[tuple[str, Watched]] = []  # with alarms that must still be cleared
        self._enrolled: Mapping[str, str] = {}

    def on_pull(self, known: KnownHeater, pull: Pull) -> None:
        """Note a pull that the directory has just taken."""
        heater, now_ms = self.heaters.get(known.name), known.seen_ms
        if heater is None or heater.site != known.site:
            self.forget(known.name)
            heater = self.heaters[known.name] = Watched(known.site, now_ms)
        last_boot, _, last_meter = heater.counted or (0, 0, None)
        if last_meter != pull.meter:
            heater.drawn_l = None
        elif pull.boot > last_boot:
            # Boots that went unheard count too, unless they may have been long ago.
            recent = now_ms - heater.seen_ms < REBOOTS_WITHIN_MS
            boots = min(pull.boot - last_boot, REBOOTS) if recent else 1
            heater.boots_ms = (heater.boots_ms + (now_ms,) * boots)[-REBOOTS:]
        heater.known, heater.counted = known, pull.stamp
        heater.seen_ms, heater.faults = now_ms, pull.faults
        if not is_cold(pull):
            heater.cold_since_ms = None
        elif heater.cold_since_ms is None:
            heater.cold_since_ms = now_ms

    def enrol(self, now_ms: int, sites: Mapping[str, str]) -> None:
        """Take the whole list of enrolled heaters, with the site of each."""
        for name in self._enrolled.keys() - sites.keys():
            self.forget(name)
        for name in sites.keys() - self.heaters.keys():
            self.heaters[name] = Watched(sites[name], now_ms)
        self._enrolled = sites

    def forget(self, name: str) -> None:
        heater = self.heaters.pop(name, None)
        if heater and heater.raised:
            self.departed.append((name, heater))

    def is_forgotten(self, now_ms: int, name: str, heater: Watched) -> bool:
        return now_ms - heater.seen_ms > STRANGER_KEPT_MS and name not in self._enrolled

    def remember(self) -> Memory:
        return Memory(1, dict(self.heaters), dict(self._enrolled))

    def recall(self, now_ms: int, memory: Memory) -> None:
        """Every heater is expected again. Alarms that stood go on; our absence raises none."""
        self._enrolled = memory.enrolled  # so that enrol() sees who was revoked meanwhile
        for name, was in memory.heaters.items():
            if was.seen_ms > now_ms:  # The clock has been set back meanwhile.
                was.shift(now_ms - OFFLINE_AFTER_MS - 1 - was.seen_ms)
            seen_ms = was.seen_ms if Alarm.OFFLINE in was.raised else now_ms
            cold_since_ms = was.cold_since_ms if Alarm.TOO_COLD in was.raised else None
            self.heaters[name] = Watched(
                was.site, seen_ms, was.faults, cold_since_ms, was.boots_ms, was.raised
            )
