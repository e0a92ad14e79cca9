"""Weighted flow time with rejection: at most 2 x epsilon of the weight that is sent."""

from typing import Any

from hypocaust.policies.placement._rejection import ByPriority, Core, Options, Rejecting
from hypocaust.policies.policy import Policy
from hypocaust.policies.views.heater import Task


class _Site(Rejecting):
    def from_queue(self, core: Core, queue: list[Task]) -> list[Task]:
        """The least dense, as far as epsilon of the weight sent pays for them. One always stays."""
        tail = []
        while len(queue) > 1 and queue[-1].attempt.weight <= self.epsilon * core.sent:
            tail.append(queue.pop())
            core.sent -= tail[-1].attempt.weight / self.epsilon
        return tail


def POLICY(**options: Any) -> Policy:
    return Policy(ByPriority(), _Site(Options.of(options)))
