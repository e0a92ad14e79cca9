"""`hypocaust agent`: run jobs on a compute board."""

from pathlib import Path
from typing import Annotated

import typer

from hypocaust.base.errors import BadInput
from hypocaust.board.options import AgentOptions
from hypocaust.cli.output import Json, plain, print_json
from hypocaust.cli.service_command import service_command

POWER_OFF_STATUS = 75  # the unit knows it

Check = Annotated[
    bool, typer.Option("--check", help="Only try this board's parts, and say how to mend them.")
]


def _run(options: AgentOptions, config: Path | None, *, check: Check, json: Json) -> None:
    """Run jobs on this board, at the speed that its heater's controller allows."""
    from hypocaust.app.agent import run_agent
    from hypocaust.app.lifetime import run_until_signal
    from hypocaust.board.sandbox import Sandbox

    if config and Sandbox.of(options).reveals(config):
        raise BadInput(f"jobs could read {config}; move it out of `runtime` and `expose`")
    if check:
        return _check(options, json)
    if json:
        raise BadInput("--json goes with --check")

    async def until_dismissed() -> bool:
        await run_agent(options)
        return True

    if run_until_signal(until_dismissed()):
        raise SystemExit(POWER_OFF_STATUS)
    return None


def _check(options: AgentOptions, json: bool) -> None:
    from hypocaust.app.agent_check import check_board

    findings = []
    for each in check_board(options):
        findings.append(each)
        if not json:
            print(f"{each.result.upper():<9}{each.part}: {plain(each.detail)}", flush=True)
            print(f"{'':<9}{plain(each.mend)}\n" * bool(each.mend), end="")
    passed = all(each.result != "fail" for each in findings)
    if json:
        print_json({"passed": passed, "checks": findings})
    raise SystemExit(0 if passed else 1)


command = service_command(AgentOptions, _run)
