"""Joins a scenario's streams of work, or its workload log, to the queues that they feed."""

from hypocaust_hil.plant.draws import DAY_S
from hypocaust_hil.scenario.model import Scenario
from hypocaust_hil.scenario.workload import read_workload
from hypocaust_hil.sim import work
from hypocaust_hil.sim.clock import Clock
from hypocaust_hil.sim.services import SimFleet, SimSite
from hypocaust_hil.sim.stage import stream


class Customers:
    def __init__(
        self,
        scenario: Scenario,
        clock: Clock,
        fleet: SimFleet,
        sites: dict[str, SimSite],
        apart: dict[str, SimFleet],
    ) -> None:
        self.ample: list[work.Ample] = []
        self._arrivals: list[work.Arrivals] = []
        self._clock, self._log = clock, scenario.log
        self._workload = read_workload(scenario.workload) if scenario.workload else None
        if self._workload:
            log = work.logged(self._workload, scenario.log, scenario.days)
            self._arrivals.append(work.Arrivals(clock, fleet, log))
            return
        for position, plan in enumerate(scenario.work):
            queue = (
                sites[plan.local].open_queue() if plan.local else apart.get(plan.apart or "", fleet)
            )
            served = [
                site for site in sites.values() if (plan.local or plan.apart) in (None, site.name)
            ]
            heaters = (heater for site in served for heater in site.heaters.values())
            cores = max(1, sum(heater.hardware.all_cores for heater in heaters))
            rng = stream(scenario, f"work/{plan.name or position}")
            if plan.kind in ("batch", "poisson"):
                self._arrivals.append(work.Arrivals(clock, queue, work.generated(plan, rng, cores)))
            else:
                weekday = (clock.start_ms // 86_400_000 + 3) % 7
                spells = work.spells(
                    plan, stream(scenario, f"spells/{plan.name or position}"), weekday
                )
                self.ample.append(work.Ample(queue, plan, work.JobMaker(plan, rng), spells, cores))

    @property
    def exhausted(self) -> bool:
        """Whether every job that there will ever be has been submitted."""
        streams: list[work.Ample | work.Arrivals] = [*self.ample, *self._arrivals]
        return all(each.exhausted for each in streams)

    @property
    def turned_away(self) -> int:
        """Instances that a queue has refused, and that wait to be submitted again."""
        return sum(arrivals.turned_away for arrivals in self._arrivals)

    def skipped(self) -> int | None:
        """The rows of the workload, so far, that never ran."""
        if self._workload is None:
            return None
        first_s = self._log.from_day * DAY_S
        last_s = first_s + self._clock.elapsed_s
        return sum(first_s <= at_s < last_s for at_s in self._workload.skipped_submit_s)
