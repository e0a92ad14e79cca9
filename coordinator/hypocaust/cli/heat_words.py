"""What `heat` tells its owner: what it found at the start, and how things stand as it runs."""

import logging
import os
import shutil
import sys
import time
from collections.abc import Iterator

from hypocaust.app.agent import apparmor_mend
from hypocaust.app.heat_plan import HeatPlan
from hypocaust.board.cpufreq import Cpufreq
from hypocaust.board.hosted.pc_heater import CUT_OFF_MS, PcHeater
from hypocaust.board.options import usable_cpus
from hypocaust.cli.output import plain
from hypocaust.cli.units import celsius, span
from hypocaust_firmware.wire import faults

_ERASE = "\r\x1b[K"
_LOG_AT_MOST_EVERY_S, _LOG_AT_LEAST_EVERY_S = 2, 900
_FREEZING_F_AS_MC = 32_000  # from here to 40, both a hot room and a freezing one are possible
_NEWS_MK, _NEWS_PM = 300, 150

log = logging.getLogger(__name__)


def findings(plan: HeatPlan) -> Iterator[tuple[str, str]]:
    options, terms, rating, machine = plan.options, plan.terms, plan.rating, plan.machine
    yield "Thermometer", plan.thermometer.name
    if plan.guest.program:
        yield "Program", f"{plan.program}, with its output in {plan.guest.program.log_file}"
    else:
        yield "Program", "none, so only jobs will heat; give one after --, or add --built-in-load"
    full_w = min(terms.idle_w + terms.cores * terms.core_w, terms.most_w or sys.maxsize)
    basis = "by the processor's power limit" if rating.stated else "a guess from their number"
    basis = "as you gave it" if options.full_w else f"{basis}; --full-w takes a meter's figure"
    cpus = f"{terms.cores} CPU{'s' * (terms.cores > 1)}"
    yield "Heat", f"up to {full_w} W with {cpus}, {terms.idle_w} W at rest ({basis})"
    if rating.gpus_w:
        yield "", f"and up to {rating.gpus_w} W more from the GPU, if the program uses it"
    if names := machine.sensor_names:
        yield "Chips", f"it backs off at {options.chip_c:g} C, by {', '.join(names)}"
    else:
        yield "Chips", "no temperature sensor found, so only their own protection guards them"
    manners = ["runs at idle priority and slows while you use the PC"] * options.yield_to_owner
    manners += ["pauses on battery"] * machine.has_battery
    if manners:
        yield "Manners", "; ".join(manners)
    if plan.no_sandbox:
        yield "Jobs", f"none are taken, for want of a sandbox: {plan.no_sandbox}"
        if shutil.which("bwrap") and (mend := apparmor_mend()):
            yield "", mend
    elif terms.alone:
        yield "Jobs", "`hypocaust submit` runs them here, in a sandbox, before the program"
    else:
        yield "Jobs", "the fleet's run here, in a sandbox, before the program"
    yield "Root", _what_root_adds(plan)


def _what_root_adds(plan: HeatPlan) -> str:
    sysfs, has, adds = plan.options.sysfs, list[str](), list[str]()
    if (sysfs / "devices/system/cpu/cpu0/cpufreq").exists() and not plan.rating.gpus_w:
        settable = Cpufreq(sysfs, usable_cpus()).available
        (has if settable else adds).append("a slower clock, for more work from the same heat")
    if counters := list(sysfs.glob("class/powercap/intel-rapl:*/energy_uj")):
        (has if os.access(counters[0], os.R_OK) else adds).append("measured watts")
    if adds:
        return f"not needed; it would add {', and '.join(adds)}"
    return f"it has {', and '.join(has)}" if has else "not needed, and would add nothing on this PC"


class Commentary:
    """One line that is kept up to date on a terminal, and elsewhere repeated when it has news."""

    def __init__(self, heater: PcHeater, plan: HeatPlan) -> None:
        self._heater, self._plan = heater, plan
        self._live = sys.stdout.isatty() and os.environ.get("TERM") != "dumb"
        self._told: tuple[object, int, int] = (None, 0, 0)  # the gist, the air and the speed
        self._told_s = 0.0
        self._warned: dict[str, bool] = {}
        for handler in logging.getLogger().handlers:
            handler.addFilter(self._make_room)

    def tick(self) -> None:
        core = self._heater.controller
        self._warn("blind", self._why_stopped(), "the heating goes on")
        self._warn("small", self._too_small(), "")
        if not self._plan.options.unit and (core.guard.temp_mc or 0) >= _FREEZING_F_AS_MC:
            self._warn("unit", "the room reads very warm; if that is Fahrenheit, add --unit F", "")
        if not self._plan.terms.alone:
            self._warn("fleet", self._fleet_away(), "the fleet is back")
        temp_mc, view, speed_pm = core.guard.temp_mc, core.view, core.guest.fill_pm
        doing, why = self._doing(), self._why()
        target = f"target {celsius(view.target_mc or view.settings['target_mc'])}"
        air = "no reading" if temp_mc is None else f"{temp_mc / 1000:.1f} C"
        line = plain("  ".join(filter(None, [air, target, f"{view.boards_w} W", doing, why])))
        if self._live:
            _say(_ERASE + line[: shutil.get_terminal_size().columns - 1])
            return
        gist = (temp_mc is None, target, why, core.demand.fill, view.busy > 0)
        since_s, (told, told_mc, told_pm) = time.monotonic() - self._told_s, self._told
        moved = abs((temp_mc or 0) - told_mc) >= _NEWS_MK or abs(speed_pm - told_pm) >= _NEWS_PM
        if since_s >= (_LOG_AT_MOST_EVERY_S if moved or gist != told else _LOG_AT_LEAST_EVERY_S):
            self._told, self._told_s = (gist, temp_mc or 0, speed_pm), time.monotonic()
            _say(f"{time.strftime('%F %T')} {line}\n")

    def close(self) -> None:
        self._make_room(None)
        self._live = False

    def _make_room(self, _: object) -> bool:
        if self._live:
            _say(_ERASE)
        return True

    def _warn(self, subject: str, trouble: str, relief: str) -> None:
        if trouble and not self._warned.get(subject):
            log.warning("%s", trouble)
        elif relief and not trouble and self._warned.get(subject):
            log.info("%s", relief)
        self._warned[subject] = bool(trouble)

    def _doing(self) -> str:
        core, program = self._heater.controller, self._plan.guest.program
        busy, jobs_pm, parts = core.view.busy, core.demand.speed_pm[0], []
        if busy:
            parts.append(f"jobs on {busy} CPU{'s' * (busy > 1)} {_speed(jobs_pm)}")
        if program and program.resting:
            parts.append(f"{self._plan.program} has ended")
        elif program:
            parts.append(f"{self._plan.program} {_speed(core.guest.fill_pm * core.demand.fill)}")
        return ", ".join(parts) or "nothing to run"

    def _why(self) -> str:
        core = self._heater.controller
        view, restraint = core.view, core.guest.manners.restraint
        if core.guard.stopped:
            waiting = core.reading.temp_mc is None
            return "(waiting for the thermometer)" if waiting else f"({', '.join(core.faults)})"
        mode = "boost" if view.boost else view.settings["mode"]
        notes = [mode] * (mode != "heat") + list(core.faults)
        if self._plan.guest.program and not view.settings["filler"]:
            notes.append("filler is set off")
        if core.guard.physics.hold_boards:
            notes.append("resting, to see whether the thermometer follows")
        elif restraint:
            notes.append(restraint)
        elif core.flat_out:
            notes.append("flat out, and too small for this room")
        return f"({', '.join(notes)})" if notes else ""

    def _why_stopped(self) -> str:
        heater, reading = self._heater, self._heater.controller.reading
        if faults.SINK_OVER_TEMPERATURE in heater.controller.guard.latched:
            return "the heating has stopped: a chip overheated; see to its fan, and start again"
        blind = faults.NO_READING in heater.controller.faults
        if reading.temp_mc is None or not (blind or reading.overdue(heater.controller.view.now_ms)):
            return ""
        if faults.FROZEN_PROBE in heater.controller.faults:
            return (
                f"the heating has stopped: the thermometer has read {celsius(reading.temp_mc)} for "
                "a day, through heat and rest; check it. It goes on when the reading changes"
            )
        if reading.cut_off:
            cause = (
                f"the thermometer has failed, or been out of reach, for {span(CUT_OFF_MS / 1000)}"
            )
        else:
            cause = (
                f"the thermometer's last reading is {span(heater.reading_age_s)} old, and "
                f"{span(reading.silence_ms / 1000)} is the limit"
            )
        steady = "if it reports only changes, it will speak as the room cools; else " * (not blind)
        mend = heater.thermometer.problem or f"{steady}check its battery, or raise --silence-s"
        return f"the heating has stopped: {cause}; {mend}. It goes on at the next reading"

    def _too_small(self) -> str:
        core, terms = self._heater.controller, self._plan.terms
        if not core.flat_out or core.guest.manners.restraint:
            return ""
        given_w, full_w = core.view.boards_w, terms.idle_w + terms.cores * terms.core_w
        said = f"flat out at {given_w} W for hours, and still under {celsius(core.view.target_mc)}"
        if 2 * (given_w - terms.idle_w) < full_w - terms.idle_w:
            return f"{said}: this PC could give {full_w} W, with a program that kept it busy"
        return f"{said}: this PC is too small for this room today. Nothing is wrong with it"

    def _fleet_away(self) -> str:
        link = self._heater.link
        if link.up or link.client.problem == "connecting":
            return ""
        return f"no link to the fleet ({link.client.problem}); the heating goes on without it"


def _speed(speed_pm: int) -> str:
    return f"at {speed_pm / 10:.0f} %" if speed_pm else "paused"


def _say(text: str) -> None:
    """A closed pipe or a full disk must not end the heating."""
    try:
        print(text, end="", flush=True)
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
