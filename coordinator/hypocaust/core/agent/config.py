"""What an agent's core is told of its board."""

from dataclasses import dataclass, field

from hypocaust.core.agent.meter import PowerModel
from hypocaust.wire.resources import Capacity


@dataclass(slots=True, frozen=True)
class BoardConfig:
    board: int = 0
    cores: int = 1
    core_pm: int = 1000  # against the reference core
    memory_mb: int = 0  # for jobs; 0 is unknown
    power: PowerModel = field(default_factory=PowerModel)
    network: bool = True  # jobs may ask for it
    filler: bool = False  # the operator has configured a command
    report_ms: int = 30_000
    sleep_ms: int = 0  # as in a throttle, until one is heard
    gpus: int = 0
    architecture: str = ""
    measured: bool = False  # core_pm is the board's own finding

    @property
    def capacity(self) -> Capacity:
        gpu_w = round(self.power.gpu_w)
        return Capacity(
            self.cores, self.memory_mb, self.gpus, self.architecture, self.network, gpu_w
        )
