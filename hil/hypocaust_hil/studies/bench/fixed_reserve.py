"""The adaptive tank without its learning: the reserve stays at its cautious first value."""

from hypocaust_firmware.config import Config
from hypocaust_firmware.control.habits import Habits
from hypocaust_firmware.control.tank import Tank


class _Unlearning(Habits):
    def learn(self, hour: int, litres: float) -> None:
        """Every day is taken to be like the first."""

    def draw(self, beyond_l: float) -> None:
        """No draw is remembered, however large."""


class FixedReserve(Tank):
    def __init__(self, config: Config) -> None:
        super().__init__(config)
        self.habits = _Unlearning(config.volume_l)


CONTROL = FixedReserve
