"""What all simulated parts share: the clock, the network, the accounts and the checkers."""

from random import Random

from hypocaust_hil.scenario.model import Scenario
from hypocaust_hil.sim.accounts import EnergyAccounts
from hypocaust_hil.sim.checks import Checks
from hypocaust_hil.sim.clock import Clock
from hypocaust_hil.sim.network import Network
from hypocaust_hil.sim.transfers import Transfers


def stream(scenario: Scenario, purpose: str) -> Random:
    """Each purpose has its own stream, so a change of policy leaves draws and work as they were."""
    return Random(f"{scenario.seed}/{purpose}")


class Stage:
    def __init__(self, scenario: Scenario, start_ms: int) -> None:
        self.clock = Clock(start_ms)
        self.network = Network(self.clock, stream(scenario, "network"))
        self.transfers = Transfers(self.clock, scenario.uplink_mbit)
        self.energy = EnergyAccounts()
        self.checks = Checks(lambda: self.clock.elapsed_s)
        self.checks_cores = bool(scenario.chaos and scenario.chaos.invariants)
        self.boot_s = scenario.timing.boot_s
