"""The end of a run: closes its accounts, makes the last checks and gathers the summary."""

from typing import Any

from hypocaust_hil.sim.heater import SimHeater
from hypocaust_hil.sim.observer import Run
from hypocaust_hil.sim.summary import Summary, ratio, summarise


def conclude(sim: Run) -> Summary:
    scenario, stage, world, tally = sim.scenario, sim.stage, sim.world, sim.tally
    for heater in sim.heaters:
        heater.advance()
    stage.transfers.advance()
    pending = sum(queue.store.pending for queue in sim.queues)
    stage.checks.energy(stage.energy.total_j, world.plant.absorbed_j())
    stage.checks.instances(tally.submitted, tally.ended.total(), pending)
    in_chaos = scenario.chaos and sim.clock.elapsed_s < scenario.chaos.until_h * 3600
    if scenario.must_finish and not in_chaos:
        stage.checks.progress(pending + sim.customers.turned_away)
    span_s = _usage_span_s(sim, pending)
    summary = summarise(
        scenario.seed,
        sim.clock.elapsed_s,
        stage.checks.violations,
        tally,
        pending,
        stage.energy,
        stage.transfers.moved_bytes,
        world.tanks,
        ratio(world.error_ks.sum(), world.occupied_s.sum()),
        [_describe(sim, heater, span_s) for heater in sim.heaters],
    )
    if (skipped := sim.customers.skipped()) is not None:
        summary["jobs"]["skipped"] = skipped
    chosen = {key: getattr(scenario, key) for key in ("control", "policy", "order")}
    return {"scenario": scenario.name, "simulated": True} | chosen | summary


def _usage_span_s(sim: Run, pending: int) -> float:
    """Under until_done, from the first submission for as long as there was work."""
    first_ms = sim.tally.first_submitted_ms
    if not sim.scenario.until_done or first_ms is None:
        return sim.clock.elapsed_s
    return ((sim.clock.now_ms if pending else sim.tally.last_ended_ms) - first_ms) / 1000


def _describe(sim: Run, heater: SimHeater, span_s: float) -> dict[str, Any]:
    busy_s = sum(board.busy_ms for board in heater.boards) / 1000
    pull = heater.last_pull
    return {
        "id": heater.id,
        "site": heater.site.name,
        "completed": sim.tally.completed_by_heater[heater.id],
        "cpu_usage": ratio(busy_s, span_s * heater.hardware.all_cores),
        "resistance_time": ratio(heater.plant.resistance_ms / 1000, sim.clock.elapsed_s),
        "board_power_ons": heater.plant.board_power_ons,
        "board_cuts": heater.board_cuts,
        "hottest_c": float(sim.world.hottest_c[heater.index]) if heater.hardware.tank else None,
        "faults": list(pull.faults) if pull else [],
    } | ({"flat_out": pull.flat_out} if pull and pull.pc else {})
