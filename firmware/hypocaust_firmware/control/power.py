"""The boards' power at a speed, the speed for a power, and the power that a demand would draw."""

from hypocaust_firmware.config import Config
from hypocaust_firmware.control.base import Demand, View
from hypocaust_firmware.wire.fields import FULL_SPEED_PM, NO_CLASS

_NEAR_MK = 200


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
        power_w = 0.0
        for speed in demand.speed_pm:
            power_w += core_w(config, speed)
        power_w *= config.cores
    else:
        cores = max(view.busy, 0 if demand.accepts == NO_CLASS else demand.slots)
        power_w = cores and cores * core_w(config, max(demand.speed_pm))
    return -int(-power_w // 1) + config.idle_w * config.boards if power_w else 0


def wish_w(config: Config, view: View, demand: Demand) -> tuple[int, int]:
    """The most that a demand would draw, and how much of that comfort needs now."""
    needed_w = config.resistance_w if demand.resistance else 0
    idle_w = config.idle_w * config.boards if needed_w and view.boards_w else 0
    wanted_w = needed_w + max(idle_w, boards_w(config, view, demand))
    if demand.fill or (not config.tank and view.temp_mc < view.target_mc + _NEAR_MK):
        needed_w = wanted_w
    return wanted_w, needed_w
