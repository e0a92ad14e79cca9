"""Keeping to a share of the site's power cap. Only a heater that has been given one loads this."""

from hypocaust_firmware.config import Config
from hypocaust_firmware.control.base import Demand, View
from hypocaust_firmware.control.power import boards_w, core_w, speed_pm
from hypocaust_firmware.wire.fields import FULL_SPEED_PM, NO_CLASS

_STAGGER_S = 270


def patience_ms(config: Config) -> int:
    """How long a share outlives its lease, so that a building's heaters start one by one."""
    turn = 0
    for byte in config.id.encode():
        turn = (turn + byte) * 103 % _STAGGER_S
    return (30 + turn) * 1000 * config.clock_rate


def keep_to(cap_w: int, config: Config, view: View, demand: Demand) -> None:
    """The resistance comes first if it fits. The boards are slowed to the rest, or paused."""
    demand.resistance = demand.resistance and config.resistance_w <= cap_w
    # A resistance that has just been refused may still be on, for its relay's dwell.
    left_w = cap_w - (config.resistance_w if demand.resistance else view.resistance_w)
    if boards_w(config, view, demand) <= left_w:
        return
    left_w -= config.idle_w * config.boards
    if view.alone or not speed_pm(config, left_w / config.all_cores):
        demand.fill = 0
    # Where power is linear in speed, a few fast cores leave room to slow down later.
    each_w = core_w(config, FULL_SPEED_PM if config.power_exponent == 1 else config.speed_min_pm)
    demand.slots = min(demand.slots, max(1, int(left_w / each_w)))
    cores = config.all_cores if demand.fill else max(1, view.busy, demand.slots)
    limit_pm = speed_pm(config, left_w / cores)
    demand.speed_pm = [min(speed, limit_pm) for speed in demand.speed_pm]
    if not limit_pm:
        demand.accepts = NO_CLASS
