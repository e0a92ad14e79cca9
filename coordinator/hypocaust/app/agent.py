"""Puts an agent together from its options, and refuses a board that is not safe to run jobs on."""

import asyncio
import logging
import platform
import shutil
import ssl
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from pathlib import Path

from hypocaust.base.errors import BadInput, Failure
from hypocaust.base.home import Home
from hypocaust.board.board import Board
from hypocaust.board.calibration import differs, figures_of
from hypocaust.board.gpus import Gpus
from hypocaust.board.input_cache import InputCache
from hypocaust.board.lasting import Guest
from hypocaust.board.options import AgentOptions
from hypocaust.board.runner import Runner
from hypocaust.board.sandbox import Sandbox
from hypocaust.board.shell import AgentShell
from hypocaust.board.spool import DiskSpool
from hypocaust.core.agent.config import BoardConfig
from hypocaust.core.agent.meter import PowerModel
from hypocaust.transport.blobs.keys import BoardKey
from hypocaust.transport.local_broker import local_broker
from hypocaust.transport.mqtt import Broker, Link
from hypocaust.wire.resources import REFERENCE_PM, architecture_of

_RESTRICTED = Path("/proc/sys/kernel/apparmor_restrict_unprivileged_userns")

log = logging.getLogger(__name__)


async def run_agent(
    options: AgentOptions,
    runner: Runner | None = None,
    guest: Guest | None = None,
    linking: Callable[[Broker, str], Link] = Link,
) -> None:
    """Run an agent until it is cancelled, and then hand its work back.

    With `power_off`, it returns when the computer should shut down. A `guest` may lack a
    sandbox, since its controller then takes no jobs.
    """
    broker, site = addresses(options)
    link = linking(broker, f"{options.heater}.{options.board}")
    if runner is None:
        _check_board(options, needs_sandbox=guest is None)
    with ExitStack() as stack:
        try:
            options.state.mkdir(mode=0o700, parents=True, exist_ok=True)
            # The spool's lock comes first: a Board clears what the last agent left in the folder.
            spool = stack.enter_context(closing(DiskSpool(options.state / "spool.db")))
            core_pm = 0
            if runner is None and options.hardware and not (guest and options.core_pm):
                options, core_pm = await asyncio.to_thread(_measured, options)
            runner = runner or _board(options, link, site, guest)
        except OSError as error:
            raise BadInput(
                f"cannot keep state in {options.state}: {error.strerror}; choose another --folder"
            ) from None
        outbox = runner.outbox if isinstance(runner, Board) else None
        config = _config(
            options, runner.gpus if isinstance(runner, Board) else None, guest, core_pm
        )
        shell = AgentShell(options.heater, config, link, runner, spool, outbox)
        if isinstance(board := runner, Board):
            shell.equipment = lambda: board.equipment(core_pm)
        await shell.run(options.shutdown_s, options.power_off)


def _measured(options: AgentOptions) -> tuple[AgentOptions, int]:
    """The options with the board's own power curve in place of guessed watts, and its speed."""
    figures = figures_of(options)
    curve = figures.curve.model_dump() if figures.curve else {}
    log.info("measured %s", {"core_pm": figures.core_pm} | curve)
    if figures.curve and differs(figures.curve.core_w, options.core_w):
        log.warning(
            "a busy core adds %g W and not %g W, by which its controller may still plan; "
            "`hypocaust agent --check` has the mend",
            figures.curve.core_w,
            options.core_w,
        )
    return options.model_copy(update=curve), figures.core_pm


def apparmor_mend() -> str:
    """How to let bubblewrap have its user namespace, where AppArmor denies it, as on Ubuntu."""
    with suppress(OSError):
        if _RESTRICTED.read_text().strip() == "1":
            profile = f"profile bwrap {shutil.which('bwrap')} flags=(unconfined) {{ userns, }}"
            return (
                f"AppArmor denies it a user namespace: run `echo 'abi <abi/4.0>, {profile}' | "
                "sudo tee /etc/apparmor.d/bwrap && sudo systemctl reload apparmor`"
            )
    return ""


def _config(
    options: AgentOptions, gpus: Gpus | None, guest: Guest | None, measured_pm: int
) -> BoardConfig:
    gpu_w = gpus.gpu_w if gpus else 0
    return BoardConfig(
        options.board,
        options.cores,
        options.core_pm or measured_pm or REFERENCE_PM,
        options.memory_mb,
        PowerModel(options.idle_w, options.core_w, options.power_exponent, gpu_w),
        network=options.network,
        filler=bool(options.filler or guest),
        sleep_ms=round(1000 * options.sleep_s),
        gpus=len(gpus.all) if gpus else 0,
        architecture=architecture_of(platform.machine()),
        measured=bool(measured_pm and not options.core_pm),
    )


def addresses(options: AgentOptions) -> tuple[Broker, str | None]:
    if options.ca:
        try:
            ssl.create_default_context(cafile=options.ca)
        except OSError as error:
            raise BadInput(f"{options.ca}: not a CA certificate in PEM: {error.strerror}") from None
    if options.broker:
        url, site = options.broker.get_secret_value(), options.site
    elif local := local_broker():
        url, site = local.url, options.site or local.files_url
    else:
        raise BadInput(
            "no broker is given and none runs here; use --config with the file that `hypocaust "
            "enrol` wrote, or --broker, or start `hypocaust serve` on this machine"
        )
    only_for_site = (site or "").startswith("https:") and not url.startswith("mqtts:")
    return Broker.parse(url, None if only_for_site else options.ca), site


def _check_board(options: AgentOptions, needs_sandbox: bool) -> None:
    sandbox = Sandbox.of(options)
    if needs_sandbox and sandbox.enabled and (problem := sandbox.problem()):
        mend = apparmor_mend() or "Install bubblewrap and allow unprivileged user namespaces"
        raise Failure(
            f"jobs cannot be sandboxed: {problem}. {mend}, or pass --no-sandbox to let jobs do "
            "all that this user can"
        )
    for secret in (options.state, Home.find().path):
        if sandbox.reveals(secret):
            raise BadInput(f"jobs could read {secret}; move it out of `runtime` and `expose`")


def _board(options: AgentOptions, link: Link, site: str | None, guest: Guest | None) -> Board:
    key = BoardKey(link, options.heater, options.board)
    cache = InputCache(options.state / "inputs", options.cache_mb << 20, site, key, options.ca)
    board = Board(options, cache, guest)
    level = logging.INFO if options.sandbox else logging.WARNING
    log.log(level, "board %d of %s: %s", options.board, options.heater, board)
    for problem in board.withheld() if guest is None else ():
        log.warning("%s; `hypocaust agent --check` has the mend", problem)
    return board
