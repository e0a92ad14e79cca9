"""The power that a demand would draw, and how a demand is cut down to a share of the site's cap."""

from hypocaust_firmware.config import Config
from hypocaust_firmware.control.base import Demand, View
from hypocaust_firmware.wire.fields import FULL_SPEED_PM, NO_CLASS


def core_w(config: Config, speed_pm: int) -> float:
    return float(config.core_w * (speed_pm / FULL_SPEED_PM) ** config.power_exponent)


def speed_pm(config: Config, power_w: float) -> int:
    """The fastest of the boards' speeds at which a core draws no more than this, or else 0."""
    if power_w >= config.core_w:
        return FULL_SPEED_PM
    exact_pm = FULL_SPEED_PM * (max(0, power_w) / config.core_w) ** (1 / config.power_exponent)
    over_pm, span_pm = int(exact_pm) - config.speed_min_pm, FULL_SPEED_PM - config.speed_min_pm
    if over_pm < 0:
        return 0
    steps = config.speeds - 1
    return config.speed_min_pm + over_pm * steps // max(1, span_pm) * span_pm // steps


def boards_w(config: Config, view: View, demand: Demand) -> int:
    """The most that the boards would draw, if all the work that the demand allows came."""
    if demand.fill:
        power_w = config.cores * sum(core_w(config, speed) for speed in demand.speed_pm)
    else:
        cores = max(view.busy, 0 if demand.accepts == NO_CLASS else demand.slots)
        power_w = cores * core_w(config, max(demand.speed_pm))
    return -int(-power_w // 1) + config.idle_w * config.boards if power_w else 0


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
