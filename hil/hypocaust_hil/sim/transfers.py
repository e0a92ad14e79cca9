"""Files on their way between the fleet and its sites, sharing the links max-min fairly."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field

from hypocaust_hil.sim.clock import Alarm, Clock


@dataclass(slots=True, eq=False)
class Flow:
    left_bytes: float
    done: Callable[[], None]


@dataclass(slots=True, eq=False)
class Link:
    """One site's link. While it is down its flows wait, and then resume where they were."""

    bytes_per_ms: float
    up: bool = True
    flows: dict[str, Flow] = field(default_factory=dict)
    rate: float = 0  # of each flow


class Transfers:
    def __init__(self, clock: Clock, uplink_mbit: float) -> None:
        self.moved_bytes = 0.0
        self._clock = clock
        self._uplink = uplink_mbit * 125
        self._links: list[Link] = []
        self._since_ms = clock.now_ms
        self._alarm = Alarm(clock, self._finish)

    def link(self, mbit: float) -> Link:
        self._links.append(Link(mbit * 125))
        return self._links[-1]

    def begin(self, link: Link, name: str, size_bytes: int, done: Callable[[], None]) -> None:
        self.advance()
        link.flows.setdefault(name, Flow(size_bytes, done))
        self._share()

    def abandon(self, link: Link, names: list[str]) -> None:
        self.advance()
        for name in names:
            link.flows.pop(name, None)
        self._share()

    def set_up(self, link: Link, up: bool) -> None:
        self.advance()
        link.up = up
        self._share()

    def advance(self) -> None:
        step_ms, self._since_ms = self._clock.now_ms - self._since_ms, self._clock.now_ms
        for link in self._links:
            for flow in link.flows.values():
                moved_bytes = min(flow.left_bytes, link.rate * step_ms)
                flow.left_bytes -= moved_bytes
                self.moved_bytes += moved_bytes

    def _share(self) -> None:
        for link in self._links:
            link.rate = 0
        busy = [link for link in self._links if link.flows and link.up]
        spare, flows, next_ms = self._uplink, sum(len(link.flows) for link in busy), math.inf
        for link in sorted(busy, key=lambda link: link.bytes_per_ms / len(link.flows)):
            link.rate = min(link.bytes_per_ms / len(link.flows), spare / flows)
            spare -= link.rate * len(link.flows)
            flows -= len(link.flows)
            next_ms = min(next_ms, *(flow.left_bytes / link.rate for flow in link.flows.values()))
        if busy:
            self._alarm.set(self._clock.now_ms + max(1, math.ceil(next_ms)))

    def _finish(self) -> None:
        self.advance()
        finished = [
            link.flows.pop(name)
            for link in self._links
            for name, flow in list(link.flows.items())
            if link.up and flow.left_bytes <= 0
        ]
        self._share()
        for flow in finished:
            flow.done()
