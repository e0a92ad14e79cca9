"""`hypocaust agent`: the service on each compute board."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Option

from hypocaust.base.errors import BadInput, Failure


def command(
    config: Annotated[
        Path | None,
        Option(envvar="HYPOCAUST_CONFIG", help="A TOML file, such as the one that enrol wrote."),
    ] = None,
    heater: Annotated[str | None, Option(help="The heater that this board is in.")] = None,
    board: Annotated[int | None, Option(help="Its number in the heater, from 0.")] = None,
    broker: Annotated[
        str | None, Option(help="mqtts://user:password@host:port. Default: the one served here.")
    ] = None,
    site: Annotated[str | None, Option(help="The site's HTTP address, for files.")] = None,
    ca: Annotated[Path | None, Option(help="The CA of the broker and the site, in PEM.")] = None,
    folder: Annotated[Path | None, Option(help="Where to keep state and jobs' files.")] = None,
    cores: Annotated[int | None, Option(help="How many cores run jobs. Default: all.")] = None,
    sandbox: Annotated[
        bool | None, Option(help="Without it, a job can do all that this user can.")
    ] = None,
    network: Annotated[
        bool | None, Option(help="Let jobs that were granted the network use this board's.")
    ] = None,
    filler: Annotated[
        str | None, Option(help="A command to run for heat when there are no jobs.")
    ] = None,
    heat_line: Annotated[
        Path | None, Option(help="The GPIO value file of the heat-enable line.")
    ] = None,
    hardware: Annotated[
        bool | None, Option(help="Pin jobs to CPUs, set the clock and measure power. Default: on.")
    ] = None,
    idle_w: Annotated[float | None, Option(help="The power model: watts at rest.")] = None,
    core_w: Annotated[float | None, Option(help="The power model: watts a busy core adds.")] = None,
) -> None:
    """Run jobs on this board, at the speed that its heater's controller allows."""
    flags = dict(locals())
    if not sys.platform.startswith("linux"):
        raise Failure("the agent runs only on Linux")

    from hypocaust.app.agent import run_agent
    from hypocaust.app.lifetime import run_until_signal, start_log
    from hypocaust.base.options import load
    from hypocaust.board.options import AgentOptions

    options = load(AgentOptions, "agent", flags, config)
    if config and options.walls.reveals(config):
        raise BadInput(f"jobs could read {config}; move it out of `runtime` and `expose`")
    start_log()
    run_until_signal(run_agent(options))
