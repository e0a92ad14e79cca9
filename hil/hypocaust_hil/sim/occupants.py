"""Replays recorded changes of target, as patches to the rooms' settings."""

from hypocaust_firmware.wire import topics
from hypocaust_hil.sim.observer import Observer, Run

_VALID_S = 600


class Occupants(Observer):
    """A change is sent until the controller confirms it, since it may be off or out of reach."""

    def start(self, sim: Run) -> None:
        self._rooms = [heater for heater in sim.heaters if heater.plan.recording]
        self._sent = 0

    def step(self, sim: Run) -> None:
        for heater in self._rooms:
            assert heater.plan.recording is not None
            target_mc = heater.plan.recording.at(sim.clock.elapsed_s)
            sim.world.want(heater.index, target_mc / 1000)
            if target_mc != heater.target_mc:
                self._sent += 1
                patch = {
                    "id": f"replay-{self._sent}",
                    "expires_s": sim.clock.now_ms // 1000 + _VALID_S,
                    "changes": {"target_mc": target_mc},
                }
                heater.to_controller(topics.SET, patch)
