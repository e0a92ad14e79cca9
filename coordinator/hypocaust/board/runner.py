"""The seam between the agent's shell and whatever runs its attempts."""

from typing import Protocol

from hypocaust.core.agent.events import Event, Fill, Halt, Launch, Pace
from hypocaust.wire.work import Chunk


class Listener(Protocol):
    """The shell, as a runner sees it. Both may be called from within an instruction."""

    def handle(self, event: Event) -> None: ...
    def output(self, chunk: Chunk) -> None: ...


class Runner(Protocol):
    async def run(self, listener: Listener) -> None:
        """Started before any instruction. Once cancelled, it leaves nothing running."""

    def launch(self, launch: Launch) -> None: ...
    def pace(self, pace: Pace) -> None: ...
    def halt(self, halt: Halt) -> None: ...
    def fill(self, fill: Fill) -> None: ...
