"""Runs scenarios in this process."""

from hypocaust_hil.scenario.model import load_scenario
from hypocaust_hil.sim.observer import Observer
from hypocaust_hil.sim.simulation import Simulation


def simulate(name, observers=(), **changes):
    """Write a dotted key with two underscores: tanks__0__count=2."""
    changes = {key.replace("__", "."): value for key, value in changes.items()}
    return Simulation(load_scenario(name, changes), observers).run()


class EachStep(Observer):
    def __init__(self, call):
        self.step = call
