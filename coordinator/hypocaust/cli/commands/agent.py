"""`hypocaust agent`: run jobs on a compute board."""

from pathlib import Path

from hypocaust.base.errors import BadInput
from hypocaust.board.options import AgentOptions
from hypocaust.cli.service_command import service_command


def _run(options: AgentOptions, config: Path | None) -> None:
    """Run jobs on this board, at the speed that its heater's controller allows."""
    from hypocaust.app.agent import run_agent
    from hypocaust.app.lifetime import run_until_signal
    from hypocaust.board.sandbox import Sandbox

    if config and Sandbox.of(options).reveals(config):
        raise BadInput(f"jobs could read {config}; move it out of `runtime` and `expose`")
    run_until_signal(run_agent(options))


command = service_command(AgentOptions, _run)
