"""Where each joule went, by what the boards really did and what became of the work."""

from hypocaust.wire.records import AttemptEnded
from hypocaust.wire.work import AttemptId

Key = tuple[str, AttemptId]  # sites number their own jobs, so an id needs its site


class EnergyAccounts:
    def __init__(self) -> None:
        self.work_j = self.wasted_j = self.filler_j = self.idle_j = self.resistance_j = 0.0
        self._awaiting: dict[Key, float] = {}

    @property
    def jobs_j(self) -> float:
        """Attempts that are still under way count here: nothing has thrown them away."""
        return self.work_j - self.wasted_j

    @property
    def total_j(self) -> float:
        return self.work_j + self.filler_j + self.idle_j + self.resistance_j

    def exited(self, key: Key, energy_j: float, has_result: bool) -> None:
        if has_result:
            self.wasted_j += self._awaiting.get(key, 0.0)  # the same attempt, run twice
            self._awaiting[key] = energy_j
        else:
            self.wasted_j += energy_j

    def judged(self, record: AttemptEnded) -> None:
        if record.ending.outcome != "lost":
            energy_j = self._awaiting.pop((record.site, record.id), 0.0)
            if not record.charged:
                self.wasted_j += energy_j
