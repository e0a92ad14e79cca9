"""The pytest plug-in: the `make_heater` fixture, on whichever rig --rig names."""

import contextlib
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from hypocaust_hil.rig.heater import HeaterUnderTest

MONDAY_S = 1_767_571_200  # 5 January 2026, 00:00 UTC


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("hypocaust")
    group.addoption(
        "--rig",
        default="lockstep",
        metavar="lockstep|live|PORT",
        help="where make_heater runs the firmware; PORT is a flashed board's serial port",
    )
    group.addoption(
        "--rig-speed", type=int, default=100, help="a live rig's clock, against the wall's"
    )


@pytest.fixture
def make_heater(request: pytest.FixtureRequest) -> Iterator[Callable[..., "HeaterUnderTest"]]:
    """Make a heater that runs the real firmware. Other keywords are keys of its config.json.

    `plant` says how its home differs from the reference, and `hardware` where config.json is wrong.
    """
    from hypocaust_hil.rig.bench import wired
    from hypocaust_hil.rig.heater import HeaterUnderTest
    from hypocaust_hil.rig.live import Live
    from hypocaust_hil.rig.lockstep import Lockstep
    from hypocaust_hil.rig.mosquitto import Mosquitto
    from hypocaust_hil.rig.rig import Rig
    from hypocaust_hil.rig.targets import Device, Interpreter
    from hypocaust_hil.rig.vessel import Vessel

    def make(
        kind: str = "tank",
        *,
        start_c: float | None = None,
        settings: dict[str, Any] | None = None,
        plant: dict[str, Any] | None = None,
        hardware: dict[str, int] | None = None,
        unix_s: int | None = MONDAY_S,
        power: bool = True,
        target: Interpreter | None = None,
        rig: str = request.config.getoption("--rig"),
        **config: Any,
    ) -> HeaterUnderTest:
        values = wired({"id": kind, "kind": kind} | config)
        records = {"settings": {"revision": 1, "settings": settings}} if settings else {}
        made: Rig
        if rig == "live":
            broker, speed = (
                stack.enter_context(Mosquitto()).broker,
                request.config.getoption("--rig-speed"),
            )
            made = Live(values, target or Interpreter(), broker, speed, records, unix_s)
        else:
            chosen = (target or Interpreter()) if rig == "lockstep" else Device(rig)
            made = Lockstep(values, chosen, records, unix_s)
        stack.callback(made.close)
        real = values | (hardware or {})
        heater = HeaterUnderTest(made, Vessel(real, made.bench, start_c, plant, unix_s or MONDAY_S))
        made.power(power)
        return heater

    with contextlib.ExitStack() as stack:
        yield make
