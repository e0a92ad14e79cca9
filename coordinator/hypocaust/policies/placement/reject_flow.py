"""Flow time with rejection: shortest first, rejecting at most 2 x epsilon of what is sent."""

from typing import Any

from hypocaust.policies.placement._rejection import Core, LeastQueued, Options, Rejecting
from hypocaust.policies.policy import Policy
from hypocaust.policies.views.heater import Task


class _Site(Rejecting):
    def outweighs(self, arrived: int, running: Task) -> bool:
        return arrived >= 1 / self.epsilon

    def from_queue(self, core: Core, queue: list[Task]) -> list[Task]:
        if core.sent < 1 + 1 / self.epsilon:
            return []
        core.sent = 0
        return queue[-1:]


def POLICY(**options: Any) -> Policy:
    return Policy(LeastQueued(), _Site(Options.of(options)))
