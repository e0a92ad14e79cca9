"""Keeps one core busy for heat alone, with the operator's command or the built-in load."""

import asyncio
import logging
import sys
import time
from collections.abc import Sequence
from pathlib import Path

from hypocaust.board.output import Capture
from hypocaust.board.process import ProcessTree
from hypocaust.board.sandbox import Invocation, Sandbox
from hypocaust.board.workspace import Workspace, remove

STAND_IN_S = 60
_SHORTEST_RUN_S = 1
BURN = "import hashlib\nblock = bytes(1 << 16)\nwhile True: hashlib.sha512(block).digest()"
_BUILT_IN = Invocation("the built-in load", (sys.executable, "-I", "-S", "-c", BURN), {}, Path("/"))

log = logging.getLogger(__name__)


class TreeSeries:
    """Process trees that follow one another, and are paced and counted as one."""

    def __init__(self) -> None:
        self._tree = ProcessTree()
        self._duty_pm = self._earlier_ms = 0

    @property
    def cpu_ms(self) -> int:
        return self._earlier_ms + self._tree.cpu_ms

    @property
    def counted_s(self) -> float | None:
        return self._tree.counted_s

    def pace(self, duty_pm: int) -> None:
        self._duty_pm = duty_pm
        self._tree.pace(duty_pm)

    def _next(self, tree: ProcessTree) -> ProcessTree:
        self._earlier_ms, self._tree = self.cpu_ms, tree
        tree.pace(self._duty_pm)
        return tree


class Filler(TreeSeries):
    """The command is started again whenever it ends. If it fails, the built-in load stands in."""

    def __init__(
        self,
        command: Sequence[str],
        network: bool,
        sandbox: Sandbox,
        space: Workspace,
        cpu: int | None,
    ) -> None:
        super().__init__()
        self.command = command
        self._network, self._sandbox, self._space = network, sandbox, space
        self._cpus = () if cpu is None else (cpu,)
        self._stopped = False

    def stop(self) -> None:
        self._stopped = True
        self._tree.kill()

    async def run(self) -> None:
        while not self._stopped:
            if self.command and not (problem := await self._run_command()):
                continue
            if self._stopped:
                return
            tree, timer = self._next(ProcessTree(self._cpus)), None
            if self.command:
                log.warning("the filler %s; the built-in load stands in", problem)
                timer = asyncio.get_running_loop().call_later(STAND_IN_S, tree.kill)
            try:
                await tree.run(_BUILT_IN, Capture(), Capture())
            except OSError as error:
                log.warning("cannot start the built-in load: %s", error)
            if timer:
                timer.cancel()
            if not self._stopped:
                await asyncio.sleep(_SHORTEST_RUN_S)

    async def _run_command(self) -> str:
        """Returns what was wrong with it, if anything."""
        started_s, stderr = time.monotonic(), Capture()
        try:
            self._space.create()
            invocation = self._sandbox.invocation(self.command, self._space, {}, self._network)
            end = await self._next(ProcessTree(self._cpus)).run(invocation, Capture(), stderr)
        except OSError as error:
            return f"cannot start ({error})"
        finally:
            await asyncio.to_thread(remove, self._space.root)
        if end.status != 0:
            return f"ended with status {end.status} ({end.reason.text or stderr.text()[-200:]!r})"
        return "ended at once" if time.monotonic() < started_s + _SHORTEST_RUN_S else ""
