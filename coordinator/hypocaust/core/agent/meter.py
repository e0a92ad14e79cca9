"""Splits a board's power between its attempts, filler and idling, and adds it up over time."""

from dataclasses import dataclass

from hypocaust.core.agent.events import Measured, Used
from hypocaust.wire.resources import Resources
from hypocaust.wire.work import AttemptId, Source, Totals


@dataclass(slots=True, frozen=True)
class PowerModel:
    """A board draws idle_w, plus core_w x speed ^ exponent for each busy core.

    A GPU is slowed by stopping its processes now and then, so it adds gpu_w x speed.
    """

    idle_w: float = 0
    core_w: float = 100
    exponent: float = 1
    gpu_w: float = 0

    def busy_w(self, speed_pm: int) -> float:
        return float(self.core_w * (speed_pm / 1000) ** self.exponent)

    def attempt_w(self, needs: Resources, speed_pm: int) -> float:
        return needs.cores * self.busy_w(speed_pm) + needs.gpus * self.gpu_w * speed_pm / 1000


class Meter:
    """A busy board's whole power belongs to what it runs. Only a board at rest is idle."""

    __slots__ = (
        "_by_nvml_j", "_carried_j", "_filler_j", "_filler_weight", "_id", "_idle_j", "_instrument",
        "_lost_j", "_measured_j", "_measuring", "_model", "_told", "_weights", "_work_j", "open_j",
        "power_w",
    )  # fmt: skip

    def __init__(self, model: PowerModel, totals: Totals) -> None:
        self._model = model
        self._id = totals.meter
        self._work_j = float(totals.work_j)
        self._filler_j = float(totals.filler_j)
        self._idle_j = float(totals.idle_j)
        self._lost_j = totals.lost_j + totals.open_j
        self._weights: dict[AttemptId, float] = {}
        self._filler_weight = self._carried_j = 0.0
        self.open_j: dict[AttemptId, float] = {}  # of the attempts that run
        self._measured_j: dict[AttemptId, float] = {}
        self._by_nvml_j: dict[AttemptId, float] = {}
        self._instrument: Source = totals.source
        self._measuring = self._told = False
        self.power_w = model.idle_w

    def pace(self, watts: dict[AttemptId, float], filler_cores: int, filler_pm: int) -> None:
        """What runs has changed, so the model stands in until the next measurement."""
        model = self._model
        self._weights = watts
        self._filler_weight = filler_cores * model.busy_w(filler_pm)
        self.power_w = model.idle_w + self._filler_weight + sum(self._weights.values())
        self._measuring = False

    def measure(self, measured: Measured) -> None:
        self.power_w = measured.power_w
        self._instrument = measured.source
        self._measuring = measured.source != "model"
        given = sum(measured.weights.get(id, 0.0) for id in self._weights)
        if given > 0:
            work_w = max(measured.power_w - self._model.idle_w - self._filler_weight, 1e-3)
            self._weights = {
                id: work_w * measured.weights.get(id, 0.0) / given for id in self._weights
            }

    def book(self, used: Used) -> None:
        self._told, self._instrument = True, used.source
        self._idle_j += used.idle_j
        self._filler_j += used.filler_j
        for id, joules in used.attempts_j.items():
            self._give(id, joules, used.source != "model")
        for id, joules in used.by_nvml_j.items():
            self._by_nvml_j[id] = self._by_nvml_j.get(id, 0.0) + joules

    def advance(self, step_ms: int) -> None:
        """Add up the power, on a board that is not told what it has used: a simulated one."""
        if self._told:
            return
        energy_j = self.power_w * step_ms / 1000
        total = self._filler_weight
        if self._weights:
            total += sum(self._weights.values())
        if not total:
            self._idle_j += energy_j
            return
        self._filler_j += energy_j * self._filler_weight / total
        for id, weight in self._weights.items():
            self._give(id, energy_j * weight / total, self._measuring)

    def _give(self, id: AttemptId, joules: float, measured: bool) -> None:
        self._work_j += joules
        self.open_j[id] = self.open_j.get(id, 0.0) + joules
        if measured:
            self._measured_j[id] = self._measured_j.get(id, 0.0) + joules

    def energy_j(self, id: AttemptId) -> int:
        return round(self.open_j.get(id, 0.0))

    def close(self, id: AttemptId) -> tuple[int, Source]:
        """An attempt's energy, and the source of most of it.

        What rounding leaves is carried to the next, or attempts of under half a joule were free.
        """
        energy_j = self.open_j.pop(id, 0.0)
        measured = self._measured_j.pop(id, 0.0) > energy_j / 2
        self._weights.pop(id, None)
        whole_j = max(0, round(energy_j + self._carried_j)) if energy_j else 0
        self._carried_j += energy_j - whole_j
        if self._by_nvml_j and self._by_nvml_j.pop(id, 0.0) > energy_j / 2:
            return whole_j, "nvml"
        return whole_j, self._instrument if measured else "model"

    def totals(self) -> Totals:
        return Totals(
            self._id,
            self._instrument,
            round(self._work_j),
            round(self._filler_j),
            round(self._idle_j),
            0,
            round(sum(self.open_j.values())) if self.open_j else 0,
            self._lost_j,
        )
