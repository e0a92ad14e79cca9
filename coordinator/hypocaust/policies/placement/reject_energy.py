"""Weighted flow time plus energy: a core runs only as fast as the weight that waits for it needs.

Only running instances are rejected, at most epsilon of the weight that is sent. Running slowly
saves nothing on a board whose power is linear in its speed.
"""

from typing import Annotated, Any

from pydantic import Field

from hypocaust.policies.placement._rejection import ByPriority, Options, Rejecting, queue_of
from hypocaust.policies.policy import Policy
from hypocaust.policies.views.heater import Heater, Task
from hypocaust_firmware.wire.fields import FULL_SPEED_PM

_SLOWEST_PM = 350


class _Options(Options):
    exponent: Annotated[float, Field(gt=1, le=10)] = 3  # power is speed to this
    full_speed_weight: Annotated[float, Field(ge=1)] = 40  # four instances of default priority


class _Site(Rejecting):
    def __init__(self, options: _Options) -> None:
        super().__init__(options)
        self._options = options

    def speed_pm(self, task: Task, heater: Heater) -> int:
        if task.attempt.local:
            return FULL_SPEED_PM
        pending = sum(each.attempt.weight for each in {task, *queue_of(heater, task.core)})
        speed = min(1, pending / self._options.full_speed_weight) ** (1 / self._options.exponent)
        return max(_SLOWEST_PM, round(FULL_SPEED_PM * speed))


def POLICY(**options: Any) -> Policy:
    return Policy(ByPriority(), _Site(_Options.of(options)))
