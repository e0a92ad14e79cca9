"""One PC as a room heater: its controller, its agent and, outside a fleet, a coordinator."""

import contextlib
import fcntl
from collections.abc import AsyncIterator, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import psutil
from pydantic import SecretStr

from hypocaust.app.agent import run_agent
from hypocaust.app.heat_plan import HeatPlan
from hypocaust.app.lifetime import background
from hypocaust.app.options import ServeOptions
from hypocaust.app.serve import Coordinator, run_coordinator
from hypocaust.base.errors import BadInput, Failure
from hypocaust.base.home import Home, write_private
from hypocaust.board.hosted.pc_heater import BoardLink, PcHeater
from hypocaust.board.options import AgentOptions
from hypocaust.board.thermometer.mqtt import MqttThermometer
from hypocaust.services.homeassistant.direct import DirectBridge
from hypocaust.store.accounts import Account
from hypocaust.transport.mqtt import Broker
from hypocaust.wire.resources import REFERENCE_PM
from hypocaust_firmware.wire import topics

OWNER = "owner"  # the household's account
_CHECKPOINTS_WITHIN_S = 10


@dataclass(frozen=True)
class Heating:
    heater: PcHeater
    url: str | None  # of its own coordinator
    token: str | None = field(repr=False)  # the owner's, for the page there


@contextlib.asynccontextmanager
async def run_heat(plan: HeatPlan, home: Home) -> AsyncIterator[Heating]:
    """Heat for the length of the block. The agent stops first, to hand back what it runs."""
    options, thermometer = plan.options, plan.thermometer
    async with contextlib.AsyncExitStack() as stack:
        stack.enter_context(_alone_in(plan.folder, home))
        url = token = None
        if options.fleet_broker and options.fleet_board_broker:
            broker = Broker.parse(options.fleet_broker.get_secret_value(), options.fleet_ca)
            agent = _agent(plan, options.fleet_board_broker, options.fleet_url, options.fleet_ca)
        else:
            serve = ServeOptions(host=options.host, port=options.port, home_assistant_heaters=0)
            coordinator = await stack.enter_async_context(run_coordinator(serve, home))
            broker, url = coordinator.link.broker, coordinator.url
            agent = _agent(plan, SecretStr(broker.secret_url()), url, None)
            token = _owner_token(coordinator, plan)
        flash = plan.folder / "controller"
        heater = PcHeater(plan.terms, broker, flash, thermometer, plan.machine, plan.guest)
        spawn = await stack.enter_async_context(background())
        if options.home_assistant and isinstance(thermometer, MqttThermometer):
            on_set = partial(heater.hear_bytes, topics.SET)
            bridge = DirectBridge(options.name, thermometer.broker, on_set, heater.greet)
            heater.on_send.append(bridge.tell)
            spawn(bridge.run())
        for part in (thermometer, heater.link, heater):
            spawn(part.run())
        linking = partial(BoardLink, heater, quiet=plan.terms.alone)
        spawn = await stack.enter_async_context(background())
        spawn(run_agent(agent, guest=plan.guest, linking=linking))
        yield Heating(heater, url, token)


def _agent(plan: HeatPlan, broker: SecretStr, site: str | None, ca: Path | None) -> AgentOptions:
    terms = plan.terms
    return AgentOptions(
        heater=terms.name,
        broker=broker,
        site=site,
        ca=ca,
        folder=plan.folder / "agent",
        cores=terms.cores,
        core_pm=0 if plan.options.fleet_broker else REFERENCE_PM,  # alone, it is its own reference
        measure=False,
        memory_mb=psutil.virtual_memory().total >> 21,  # the other half is the owner's
        sysfs=plan.options.sysfs,
        idle_w=terms.idle_w,
        core_w=terms.core_w,
        rapl_rest_w=terms.idle_w,
        shutdown_s=_CHECKPOINTS_WITHIN_S,
    )


@contextlib.contextmanager
def _alone_in(folder: Path, home: Home) -> Iterator[None]:
    home.make()
    try:
        folder.mkdir(mode=0o700, exist_ok=True)
        lock = (folder / "lock").open("w")
    except OSError as error:
        raise BadInput(f"cannot keep state in {folder}: {error.strerror}") from None
    with lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise Failure(
                "this PC is already heating; change it with `hypocaust set`, or stop it first, "
                "if it is a service with `systemctl --user stop hypocaust-heat`"
            ) from None
        yield


def _owner_token(coordinator: Coordinator, plan: HeatPlan) -> str:
    """The same from one start to the next, so that a browser stays signed in."""
    accounts, file = coordinator.backend.accounts, plan.folder / "owner-token"
    accounts.save(Account(OWNER, "household", heaters=(plan.terms.name,)))
    with contextlib.suppress(OSError, ValueError):
        if accounts.authenticate(token := file.read_text()):
            return token
    token = accounts.issue_token(OWNER, "heat")[1]
    write_private(file, token)
    return token
