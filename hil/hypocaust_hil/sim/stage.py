"""What all simulated parts share: the clock, the network, the accounts and the heat they give."""

from random import Random

import numpy as np

from hypocaust_hil.plant.linear import Array
from hypocaust_hil.sim.accounts import EnergyAccounts
from hypocaust_hil.sim.checks import Checks
from hypocaust_hil.sim.clock import Clock
from hypocaust_hil.sim.network import Network
from hypocaust_hil.sim.scenario import Scenario
from hypocaust_hil.sim.transfers import Transfers


def stream(scenario: Scenario, purpose: str) -> Random:
    """Each purpose has its own stream, so a change of policy leaves draws and work as they were."""
    return Random(f"{scenario.seed}/{purpose}")


class Stage:
    def __init__(self, scenario: Scenario, start_ms: int, heaters: int) -> None:
        self.clock = Clock(start_ms)
        self.network = Network(self.clock, stream(scenario, "network"))
        self.transfers = Transfers(self.clock, scenario.uplink_mbit)
        self.energy = EnergyAccounts()
        self.checks = Checks(lambda: self.clock.elapsed_s)
        self.boot_ms = round(scenario.timing.boot_s * 1000)
        self.power_w: Array = np.zeros(heaters)  # of each heater, now
        self._late_j: Array = np.zeros(heaters)
        self._step_began_ms = start_ms

    def add_power(self, heater: int, change_w: float) -> None:
        self.power_w[heater] += change_w
        self._late_j[heater] += change_w * (self.clock.now_ms - self._step_began_ms) / 1000

    def take_heat_j(self) -> Array:
        """Each heater's heat since the last call, exact however often its power changed."""
        step_s = (self.clock.now_ms - self._step_began_ms) / 1000
        heat_j = self.power_w * step_s - self._late_j
        self._late_j.fill(0)
        self._step_began_ms = self.clock.now_ms
        return heat_j
