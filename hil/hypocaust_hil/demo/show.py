"""Runs the demo: a coordinator, a broker, agents and homes, all in this process.

Its state is in a temporary folder, so it never touches a real coordinator's.
"""

import asyncio
import contextlib
import logging
import tempfile
import time
from collections.abc import AsyncIterator, Iterator
from dataclasses import dataclass
from pathlib import Path

from pydantic import SecretStr
from rich.console import Console
from rich.text import Text

from hypocaust.app.agent import run_agent
from hypocaust.app.lifetime import background
from hypocaust.app.options import ServeOptions
from hypocaust.app.serve import Coordinator, run_coordinator
from hypocaust.base.home import Access, Home, write_private
from hypocaust.board.options import AgentOptions
from hypocaust.board.sandbox import Sandbox
from hypocaust.client import Client, Refused, Unavailable
from hypocaust.store.accounts import OPERATOR
from hypocaust_firmware.config import Config
from hypocaust_hil.demo.display import Display
from hypocaust_hil.demo.homes import Homes
from hypocaust_hil.demo.record import Recorder
from hypocaust_hil.demo.samples import PYTHON_HOME
from hypocaust_hil.demo.street import CLOCK_RATE, street
from hypocaust_hil.sim.summary import Summary

_SUPPLY_S = 28
_DROUGHT_S = 4  # with no work, so that resistances are seen to take over
# From the command's start, with a quarter of the minute left for a slow machine to load and stop.
_LAST_SUBMISSION_S = 35
_LAST_RESULT_S = 45
_GRACE_S = 8  # for the last results, however late the start was
_EXAMPLE = "hypocaust submit --array 1-8 --wait -- sh -c 'echo $HYPOCAUST_INDEX | sha256sum'"


@dataclass
class Demo:
    options: ServeOptions
    control: str
    keep: bool
    began_s: float  # by the monotonic clock
    summary: Summary | None = None  # also after an interruption, if it had got going

    async def run(self) -> bool:
        self._console = Console(stderr=True, highlight=False)
        logging.basicConfig(format="%(message)s", handlers=[_ToConsole(self._console)])
        logging.getLogger("hypocaust.app.agent").setLevel(logging.ERROR)  # said once, below
        with tempfile.TemporaryDirectory(prefix="hypocaust-demo-") as folder:
            async with run_coordinator(self.options, Home(Path(folder)), real=False) as coordinator:
                await self._on(coordinator)
        return True

    async def _on(self, coordinator: Coordinator) -> None:
        if unsandboxed := Sandbox(expose=(PYTHON_HOME,)).problem():
            coordinator.fleet.only_account = OPERATOR
        await coordinator.link.up.wait()
        homes = Homes(
            street(self.control, with_workshop=self.keep), coordinator.link.broker, CLOCK_RATE
        )
        recorder = Recorder(homes)
        coordinator.fleet.on_records.append(recorder.stored)
        display = Display(recorder, self._console)
        try:
            async with contextlib.AsyncExitStack() as stack:
                spawn = await stack.enter_async_context(background())
                spawn(homes.run())
                configs = [heater.config for heater in homes.heaters]
                await stack.enter_async_context(_agents(coordinator, configs, not unsandboxed))
                found = self.keep and stack.enter_context(_announced(coordinator.access))
                self._introduce(coordinator, unsandboxed, found)
                watch = await stack.enter_async_context(background())
                watch(display.run(lines=not self.keep))
                await self._play(coordinator, recorder, display)
        finally:
            pending = await _pending(coordinator, recorder)
            moved_bytes = sum(coordinator.site.files.cached().values())
            self.summary = recorder.summary(pending, moved_bytes) | {
                "control": self.control,
                "policy": self.options.policy,
                "clock_rate": CLOCK_RATE,
                "sandboxed": not unsandboxed,
            }

    async def _play(self, coordinator: Coordinator, recorder: Recorder, display: Display) -> None:
        def left_s(mark_s: float) -> float:
            return self.began_s + mark_s - time.monotonic()

        display.status = "Cold heaters ask for work, and the jobs warm them."
        with Client(coordinator.url, coordinator.access.token) as client:
            for_s = max(2, min(_SUPPLY_S, left_s(_LAST_SUBMISSION_S)))
            await recorder.samples.supply(client, lambda: recorder.tally.unfinished, for_s)
        display.status = "The work is running out. Where heat is short, resistances take over."
        if self.keep:
            await asyncio.sleep(2 * _DROUGHT_S)
            display.status = "Waiting for your jobs. Ctrl-C ends the demo."
            await asyncio.Future()
        until_s = time.monotonic() + max(_GRACE_S, left_s(_LAST_RESULT_S))
        while recorder.tally.unfinished and time.monotonic() < until_s:
            await asyncio.sleep(0.1)
        core = coordinator.fleet.core
        for job in list(core.jobs) if core and recorder.tally.unfinished else ():
            await coordinator.fleet.cancel(job)
        await asyncio.sleep(min(_DROUGHT_S, left_s(_LAST_RESULT_S)))
        if not recorder.tally.ended["completed"]:
            recorder.checks.fail("progress", "no instance was completed")

    def _introduce(self, coordinator: Coordinator, unsandboxed: str | None, found: bool) -> None:
        lines = [
            Text.assemble(
                ("Hypocaust", "bold"), f"  real jobs heat simulated homes, at {CLOCK_RATE}x speed"
            ),
            Text(f"Status page: {coordinator.url}/status#token={coordinator.access.token}"),
        ]
        if unsandboxed:
            warning = f"Jobs run unsandboxed, with all your rights, so only yours: {unsandboxed}."
            lines.append(Text(warning, "yellow"))
        if self.keep:
            lines.append(Text("Try this in another terminal:"))
            if not found:
                lines.append(Text(f"  export HYPOCAUST_HOME={coordinator.home}", "bold"))
            lines.append(Text(f"  {_EXAMPLE}", "bold"))
        self._console.print(*lines, Text(), sep="\n", soft_wrap=True)


class _ToConsole(logging.Handler):
    """So that a warning appears above the live table and does not tear it."""

    def __init__(self, console: Console) -> None:
        super().__init__()
        self._console = console

    def emit(self, record: logging.LogRecord) -> None:
        self._console.print(Text(self.format(record), "yellow"), soft_wrap=True)


@contextlib.asynccontextmanager
async def _agents(
    coordinator: Coordinator, configs: list[Config], sandbox: bool
) -> AsyncIterator[None]:
    """They stop before the rest, so that they can hand back what they run."""
    async with background() as spawn:
        for config in configs:
            options = AgentOptions(
                heater=config.id,
                broker=SecretStr(coordinator.link.broker.secret_url()),
                site=coordinator.url,
                folder=coordinator.home / "agent" / config.id,
                cores=config.cores,
                idle_w=config.idle_w,
                core_w=config.core_w,
                power_exponent=config.power_exponent,
                hardware=False,
                sandbox=sandbox,
                expose=(PYTHON_HOME,),
                shutdown_s=1,
            )
            spawn(run_agent(options))
        yield


@contextlib.contextmanager
def _announced(access: Access) -> Iterator[bool]:
    """Let commands find the demo, unless they would find a real coordinator that is running."""
    home = Home.find().make()
    earlier = home.access()
    if earlier and earlier.url != access.url and _answers(earlier):
        yield False
        return
    saved = home.access_file.read_bytes() if earlier else None
    home.publish(access)
    try:
        yield True
    finally:
        if home.access() == access:
            if saved:
                write_private(home.access_file, saved)
            else:
                home.access_file.unlink()


def _answers(access: Access) -> bool:
    try:
        with Client(access.url, access.token, ca=access.ca) as client:
            next(client.jobs(), None)
    except (Refused, Unavailable):
        return False
    return True


async def _pending(coordinator: Coordinator, recorder: Recorder) -> int:
    """The core's own count. It runs ahead of the store, so the store is given time to catch up."""
    for _ in range(100):
        core = coordinator.fleet.core
        pending = core.pending if core else recorder.tally.unfinished
        if pending == recorder.tally.unfinished:
            break
        await asyncio.sleep(0.02)
    return pending
