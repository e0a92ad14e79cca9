"""What `heat` will do on this PC, worked out and checked before anything starts."""

import os
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

from hypocaust.app.heat_options import HeatOptions
from hypocaust.base.errors import BadInput
from hypocaust.base.home import Home
from hypocaust.base.options import PREFIX, variable_of
from hypocaust.board.filler import BURN
from hypocaust.board.hosted.machine import Machine, Rating
from hypocaust.board.hosted.pc_heater import PcTerms
from hypocaust.board.lasting import Guest, LastingFiller
from hypocaust.board.options import usable_cpus
from hypocaust.board.sandbox import Invocation, Sandbox
from hypocaust.board.thermometer.address import thermometer_at
from hypocaust.board.thermometer.source import Terms, Thermometer
from hypocaust.formats.textfile import quoted, read_text
from hypocaust_firmware.wire.installation import LIMITS

_SECRET_MAX_BYTES = 1 << 20
_ON_EVERY_CORE = "import os, sys\nfor _ in range(int(sys.argv[1]) - 1):\n if not os.fork(): break\n"


@dataclass(frozen=True)
class HeatPlan:
    options: HeatOptions
    folder: Path
    thermometer: Thermometer
    machine: Machine
    rating: Rating
    terms: PcTerms
    guest: Guest
    program: str  # its name; empty if there is none
    no_sandbox: str | None  # why it can take no jobs


def plan_heat(options: HeatOptions, home: Home) -> HeatPlan:
    reading = Terms(options.field or "", options.unit, _secret(options), options.ca, options.poll_s)
    thermometer = thermometer_at(options.thermometer.get_secret_value(), reading)
    machine, cpus = Machine(options.sysfs), len(usable_cpus())
    rating, cores = machine.rating(), min(cpus, options.cores or cpus)
    invocation = _invocation(options, cores)
    idle_w = rating.idle_w if options.idle_w is None else options.idle_w
    for flag, watts in (("--full-w", options.full_w), ("--max-w", options.max_w)):
        if watts is not None and watts <= idle_w:
            raise BadInput(
                f"{flag} {watts} is no more than the {idle_w} W that this PC is taken to draw at "
                "rest; raise it, or give the true figure as --idle-w"
            )
    cpus_w = options.full_w - idle_w if options.full_w else rating.cpus_w
    low_w, high_w = LIMITS["core_w"]
    no_sandbox = Sandbox().problem()
    terms = PcTerms(
        options.name,
        cores,
        max(low_w, min(high_w, round(cpus_w / (os.cpu_count() or cpus)))),
        idle_w,
        round(options.chip_c * 1000),
        options.max_w,
        round(options.silence_s * 1000) if options.silence_s else None,
        takes_jobs=no_sandbox is None,
        alone=options.fleet_broker is None,
    )
    folder = home.path / "heat"
    program = LastingFiller(lambda: invocation, folder / "program.log") if invocation else None
    guest, name = Guest(program, options.yield_to_owner), invocation.program if invocation else ""
    return HeatPlan(options, folder, thermometer, machine, rating, terms, guest, name, no_sandbox)


def _secret(options: HeatOptions) -> str:
    if not options.secret_file:
        return options.secret.get_secret_value() if options.secret else ""
    secret = read_text(options.secret_file, _SECRET_MAX_BYTES).strip()
    if not secret or "\n" in secret:
        raise BadInput(f"{options.secret_file}: it should hold the password or token, on one line")
    return secret


def _invocation(options: HeatOptions, cores: int) -> Invocation | None:
    """The program gets its owner's rights, folder and variables, but none of our secrets."""
    if options.built_in_load:
        command = (sys.executable, "-I", "-S", "-c", _ON_EVERY_CORE + BURN, str(cores))
        return Invocation("the built-in load", command, _environment(), Path("/"))
    if not options.program:
        return None
    folder, name = (options.program_folder or Path()).absolute(), options.program[0]
    if not folder.is_dir():
        raise BadInput(f"--program-folder: there is no folder {folder}")
    if not shutil.which(folder / name if "/" in name else name):
        mend = "give each word by itself, without quotes" if " " in name else "install it"
        raise BadInput(
            f"there is no program {quoted(name.partition(' ')[0] if '://' not in name else '...')}"
            f" that you may run; {mend}, or give its full path after --"
        )
    return Invocation(Path(name).name, options.program, _environment(), folder)


def _environment() -> dict[str, str]:
    home = variable_of("home")
    return {k: v for k, v in os.environ.items() if k == home or not k.startswith(PREFIX)}
