"""`hypocaust agent`: run jobs on a compute board."""

from pathlib import Path

from hypocaust.base.errors import BadInput
from hypocaust.board.options import AgentOptions
from hypocaust.cli.service_command import service_command

POWER_OFF_STATUS = 75  # the unit knows it


def _run(options: AgentOptions, config: Path | None) -> None:
    """Run jobs on this board, at the speed that its heater's controller allows."""
    from hypocaust.app.agent import run_agent
    from hypocaust.app.lifetime import run_until_signal
    from hypocaust.board.sandbox import Sandbox

    if config and Sandbox.of(options).reveals(config):
        raise BadInput(f"jobs could read {config}; move it out of `runtime` and `expose`")

    async def until_dismissed() -> bool:
        await run_agent(options)
        return True

    if run_until_signal(until_dismissed()):
        raise SystemExit(POWER_OFF_STATUS)


command = service_command(AgentOptions, _run)
