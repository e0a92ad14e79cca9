"""These tests run the flashed files on MicroPython, from main.py and through the real drivers."""

from functools import partial

import pytest

from tests.support import program


@pytest.fixture
def heater(make_heater):
    """The plainest control, unless a test names another, so that all is easy to foresee."""
    program("micropython")
    return partial(make_heater, control="defab", tick_ms=10_000, rig="lockstep")


@pytest.fixture
def heating(heater):
    """Make a cold tank whose resistance is on."""

    def make(**options):
        tank = heater(**{"start_c": 40} | options)
        tank.until(lambda: tank.outputs.resistance and tank.pull, 300)
        return tank

    return make
